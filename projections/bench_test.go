//go:build unix

package projections

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/test/brokertest"
)

// BenchmarkProject lands b.N new partitions in commits of 1,000, and then as
// many republishes at random, each with the views caught up. Try -benchtime 1000000x.
func BenchmarkProject(b *testing.B) {
	server := brokertest.Serve(b, broker.Config{})
	l := newLedger(b, brokertest.Connect(b, server))
	l.nc = brokertest.Connect(b, server)
	p := l.projector()
	l.run(p)
	random := rand.New(rand.NewPCG(1, 2))
	measure := func(name string, pick func(int) int) {
		began, spent := time.Now(), cpuTime()
		for done := 0; done < b.N; done += 1000 {
			l.append(publishes(min(1000, b.N-done), func(i int) int { return pick(done + i) })...)
			l.eventually("the views are near", func() bool { return p.Position(Latest)+25_000 > l.head.Position })
		}
		l.await(p)
		b.ReportMetric(float64(b.N)/time.Since(began).Seconds(), name+"/s")
		b.ReportMetric(float64((cpuTime()-spent).Microseconds())/float64(b.N), "cpu-µs/"+name)
	}
	measure("new", func(n int) int { return n })
	measure("republish", func(int) int { return random.IntN(b.N) })
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
