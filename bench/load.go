package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// load is one row of a table: some clients, each making one call after another.
type load struct {
	name    string
	clients int
	// items is how many events or answers one call counts for.
	items  int
	writes bool
	call   func(*client, *rand.Rand)
}

type result struct {
	// rate is items a second, with the views caught up; acknowledged leaves that wait out.
	rate, acknowledged float64
	p50, p99           time.Duration
}

// run applies the load for the set time. Both sides get the same seeds.
func (l load) run(s *server, seed uint64) result {
	awaitQuiet(10 * time.Second)
	latencies := make([][]time.Duration, l.clients)
	var clients sync.WaitGroup
	started := time.Now()
	for i := range l.clients {
		clients.Go(func() {
			c, random := dial(s.url), rand.New(rand.NewPCG(seed, uint64(i)))
			defer c.close()
			for before := time.Now(); before.Sub(started) < *duration; {
				l.call(c, random)
				after := time.Now()
				latencies[i], before = append(latencies[i], after.Sub(before)), after
			}
		})
	}
	clients.Wait()
	acknowledged := time.Since(started)
	if l.writes {
		s.catchUp()
	}
	elapsed, all := time.Since(started), slices.Concat(latencies...)
	items := float64(len(all) * l.items)
	return result{items / elapsed.Seconds(), items / acknowledged.Seconds(), quantile(all, 0.5), quantile(all, 0.99)}
}

// measure runs the load on each server in turn, again and again, and returns each one's median run.
func (l load) measure(servers ...*server) []result {
	results := make([][]result, len(servers))
	for range *runs {
		seed := nextSeed()
		for i, s := range servers {
			results[i] = append(results[i], l.run(s, seed))
		}
	}
	medians := make([]result, len(servers))
	for i, runs := range results {
		slices.SortFunc(runs, func(a, b result) int { return cmp.Compare(a.rate, b.rate) })
		medians[i] = runs[len(runs)/2]
	}
	return medians
}

var lastSeed uint64

func nextSeed() uint64 { lastSeed++; return lastSeed }

func quantile(durations []time.Duration, q float64) time.Duration {
	slices.Sort(durations)
	return durations[int(q*float64(len(durations)-1)+0.5)]
}

func (r result) latency() string { return brief(r.p50) + " / " + brief(r.p99) }

// brief gives a duration to three figures.
func brief(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.3g s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", float64(d)/float64(time.Millisecond))
}

func perSecond(rate float64) string {
	if rate < 100 {
		return fmt.Sprintf("%.1f", rate)
	}
	text := fmt.Sprintf("%.0f", rate)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
