package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// landingToWorker times from a publish's acknowledgement until a worker holds
// its run, while publishes arrive at a steady rate.
func landingToWorker(s *server) {
	heading("Landing to worker", "Publishes a second", "That make a run", "p50 / p99")
	for _, pace := range [][2]int{{50, 1}, {1000, 10}, {1000, 1}} {
		rate, every := pace[0], pace[1]
		name := fmt.Sprint("steady-", time.Now().UnixNano())
		s.post("/v1/events", `{"type":"trigger.set","trigger":%q,"inputs":[{"artifact":%[1]q}],"concurrency":64}`, name)
		awaitQuiet(10 * time.Second)
		count := rate * int(duration.Seconds()) * *runs
		var landed, held sync.Map // position → time
		var all sync.WaitGroup
		const publishers, workers = 8, 8
		claims := make(chan struct{}, count)
		for range count / every {
			claims <- struct{}{}
		}
		close(claims)
		for range workers {
			all.Go(func() { work(s, name, claims, &held) })
		}
		started := time.Now()
		for first := range publishers {
			all.Go(func() {
				c := dial(s.url)
				defer c.close()
				for i := first; i < count; i += publishers {
					time.Sleep(time.Until(started.Add(time.Duration(i) * time.Second / time.Duration(rate))))
					if i%every == 0 {
						notePosition(c.post("/v1/events", appendPublish(nil, name, i/side, i%side)), &landed)
					} else {
						c.post("/v1/events", appendPublish(nil, name+"-unread", i/side, i%side))
					}
				}
			})
		}
		all.Wait()
		var delays []time.Duration
		for position, at := range landed.Range {
			claimed, _ := held.Load(position)
			delays = append(delays, max(0, claimed.(time.Time).Sub(at.(time.Time))))
		}
		printRow(perSecond(float64(count)/time.Since(started).Seconds()), fmt.Sprint(100/every, "%"), result{p50: quantile(delays, 0.5), p99: quantile(delays, 0.99)}.latency())
	}
}

func work(s *server, trigger string, claims <-chan struct{}, held *sync.Map) {
	c := dial(s.url)
	defer c.close()
	for range claims {
		id := notePosition(c.post("/v1/triggers/"+trigger+"/claim?wait=30s", nil), held)
		c.post("/v1/runs/"+id+"/finish", []byte(`{"attempt":1,"ok":true}`))
	}
}

// notePosition records when a verdict or a run arrived, and returns a run's id.
func notePosition(answer []byte, times *sync.Map) string {
	now := time.Now()
	var read struct {
		ID       string `json:"id"`
		Position uint64 `json:"position"`
	}
	check(json.Unmarshal(answer, &read))
	times.Store(read.Position, now)
	return read.ID
}
