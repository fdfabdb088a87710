package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// startBystander returns once a bystander has begun. It is a process of its own, since in this one it
// would wait for the goroutines that make the noise. The function returns its cells of the table.
func startBystander(s *server) (report func() string) {
	p := start(exec.Command(must(os.Executable()), "-time", duration.String(), "-stand-by", s.url))
	p.announced("beside")
	return func() string {
		p.output.Scan()
		check(p.Wait())
		return p.output.Text()
	}
}

// standBy publishes every 20 ms, and works the runs that this causes. A publish
// is timed from when it was due, so a stall counts against all that it delays.
func standBy(url string) {
	const pace, workers, giveUp = 20 * time.Millisecond, 4, 10 * time.Second
	var landed, held sync.Map // position → time
	var failures, open atomic.Int64
	ctx, stop := context.WithTimeout(context.Background(), *duration+giveUp)
	u := newHolder(ctx, &server{url: url}, "bystander")
	fmt.Println("beside", url)
	var working, publishing sync.WaitGroup
	for range workers {
		working.Go(func() {
			for ctx.Err() == nil {
				status, answer := u.do("POST", "/v1/triggers/bystander/claim?wait=30s", "")
				if status == http.StatusOK {
					status, _ = u.do("POST", "/v1/runs/"+notePosition(answer, &held)+"/finish", `{"attempt":1,"ok":true}`)
					open.Add(-1)
				}
				if !succeeded(status) && ctx.Err() == nil {
					failures.Add(1)
					time.Sleep(pace)
				}
			}
		})
	}
	took := make([]time.Duration, *duration/pace)
	for i, started := 0, time.Now(); i < len(took); i++ {
		due := started.Add(time.Duration(i) * pace)
		time.Sleep(time.Until(due))
		publishing.Go(func() {
			status, answer := u.do("POST", "/v1/events", string(appendPublish(nil, "bystander", i/side, i%side)))
			if took[i] = time.Since(due); succeeded(status) {
				notePosition(answer, &landed)
				open.Add(1)
			} else {
				failures.Add(1)
			}
		})
	}
	for publishing.Wait(); open.Load() > 0 && ctx.Err() == nil; {
		time.Sleep(pace)
	}
	stop()
	working.Wait()
	fmt.Println(result{p50: quantile(took, 0.5), p99: quantile(took, 0.99)}.latency(), "|", worstWait(&landed, &held), "|", failures.Load())
}

func worstWait(landed, held *sync.Map) string {
	waits := []time.Duration{0}
	for position, at := range landed.Range {
		claimed, ok := held.Load(position)
		if !ok {
			return "a run never started"
		}
		waits = append(waits, claimed.(time.Time).Sub(at.(time.Time)))
	}
	return brief(slices.Max(waits))
}
