package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

var timedArtifacts = flag.Int("artifacts", 10_000, "artifacts with a deadline, of 100 partitions each, that deadlines declares")

const (
	daysLanded = 100
	whySteps   = 5
)

// deadlines times the timers, status, the metrics and why. Each artifact has landed every day but yesterday.
func deadlines() {
	check(os.RemoveAll(filepath.Join(workspace, "deadlines")))
	s := startLedger("deadlines")
	defer s.stop(syscall.SIGTERM)
	c := dial(s.url)
	defer c.close()
	count, today := *timedArtifacts, time.Now().UTC().Truncate(24*time.Hour)
	date := func(daysAgo int) string { return today.AddDate(0, 0, -daysAgo).Format(time.DateOnly) }
	declare := func(due func(n int) time.Time) {
		sendInBatches(c, count, func(n int) string {
			return fmt.Sprintf(`{"type":"declare","amend":true,"artifact":"feed%d","keys":{"date":{"kind":"day","start":%q,"due":"%.0fs"}}}`,
				n, date(daysLanded+1), due(n).Sub(today).Seconds())
		})
	}
	log.Println("landing", count*daysLanded, "partitions")
	declare(func(int) time.Time { return today.AddDate(0, 0, 2) })
	sendInBatches(c, count*daysLanded, func(n int) string {
		return fmt.Sprintf(`{"type":"publish","artifact":"feed%d","partitions":{"date":%q}}`, n/daysLanded, date(daysLanded+1-n%daysLanded))
	})
	declareSteps(c, date(daysLanded))
	s.catchUp()
	awaitQuiet(10 * time.Second)

	heading(fmt.Sprintf("%s artifacts with deadlines", perSecond(float64(count))), "What", "Figure")
	// A tenth of the deadlines pass over five seconds, and then all the others at once.
	first := time.Now().Add(6 * time.Second).Truncate(time.Second)
	together := first.Add(6 * time.Second)
	declare(func(n int) time.Time {
		if n < count/10 {
			return first.Add(time.Duration(n%5) * time.Second)
		}
		return together
	})
	if time.Now().After(first) {
		panic("the deadlines passed while they were being set")
	}
	printRow("the first `status` after those declarations, which counts everything", brief(timeOf(func() { c.get("/v1/status") })))
	seen := position(s)
	printRow(fmt.Sprintf("`late` is readable, with %d deadlines a second", count/50), "worst "+brief(awaitLate(c, &seen, count/10)))
	printRow(fmt.Sprintf("`late` is readable, with %d deadlines at once", count-count/10), "worst "+brief(awaitLate(c, &seen, count-count/10)))
	s.catchUp()
	for _, read := range [][2]string{
		{"`status`, with every artifact late", "/v1/status"},
		{"`/metrics`", "/metrics"},
		{fmt.Sprintf("`why` over %d steps, to 24 late hours", whySteps), fmt.Sprintf("/v1/artifacts/step%d/why?p.date=-3d", whySteps)},
	} {
		times := make([]time.Duration, 11)
		for i := range times {
			// Between two reads, a hundredth of the artifacts change.
			sendInBatches(c, count/100, func(n int) string {
				return fmt.Sprintf(`{"type":"publish","artifact":"feed%d","partitions":{"date":%q}}`, (i*count/100+n)%count, date(2))
			})
			times[i] = timeOf(func() { c.get(read[1]) })
		}
		slices.Sort(times)
		printRow(read[0], fmt.Sprintf("median %s, worst %s", brief(times[len(times)/2]), brief(times[len(times)-1])))
	}
	awaitQuiet(10 * time.Second)
	// In a few of these seconds the server hands back the memory of the load.
	busy := make([]float64, 15)
	var total float64
	for i := range busy {
		before := s.processorTime()
		time.Sleep(time.Second)
		busy[i] = 100 * (s.processorTime() - before).Seconds()
		total += busy[i]
	}
	slices.Sort(busy)
	printRow("an idle server, just after the load", fmt.Sprintf("%.2f%% of a core in the median second, %.2f%% over %d s", busy[len(busy)/2], total/float64(len(busy)), len(busy)))
}

func sendInBatches(c *client, count int, request func(n int) string) {
	var batch bytes.Buffer
	for n := range count {
		if batch.WriteString(request(n) + "\n"); (n+1)%batchSize == 0 || n+1 == count {
			c.post("/v1/events/batch", batch.Bytes())
			batch.Reset()
		}
	}
}

// declareSteps makes a line of daily artifacts, whose hourly source has never landed.
func declareSteps(c *client, start string) {
	post := func(format string, args ...any) { c.post("/v1/events", fmt.Appendf(nil, format, args...)) }
	post(`{"type":"declare","artifact":"step0","keys":{"date":{"kind":"hour","start":"%sT00","due":"2d"}}}`, start)
	for n := 1; n <= whySteps; n++ {
		post(`{"type":"declare","artifact":"step%d","keys":{"date":{"kind":"day","start":%q}}}`, n, start)
		post(`{"type":"trigger.set","trigger":"step%d","output":"step%[1]d","inputs":[{"artifact":"step%d"}]}`, n, n-1)
	}
}

// awaitLate reads some more late events of the feeds, and returns the longest time from a deadline until its event was read.
func awaitLate(c *client, after *int, count int) (worst time.Duration) {
	for ; count > 0; time.Sleep(20 * time.Millisecond) {
		var page struct {
			Items []struct {
				Position int    `json:"position"`
				Artifact string `json:"artifact"`
				Deadline struct {
					Due time.Time `json:"due"`
				} `json:"deadline"`
			} `json:"items"`
		}
		answer, read := c.get(fmt.Sprintf("/v1/events?type=late&after=%d&limit=%d", *after, min(count, 10_000))), time.Now()
		check(json.Unmarshal(answer, &page))
		for _, event := range page.Items {
			if *after = event.Position; strings.HasPrefix(event.Artifact, "feed") {
				count, worst = count-1, max(worst, read.Sub(event.Deadline.Due))
			}
		}
	}
	return worst
}

func timeOf(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

// processorTime adds up what the scheduler has counted for each thread.
func (p *process) processorTime() (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Process.Pid))) {
		total += time.Duration(must(strconv.ParseInt(strings.Fields(string(must(os.ReadFile(path))))[0], 10, 64)))
	}
	return total
}
