package triggers_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func reportLatency(b *testing.B, what string, took []time.Duration) {
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, what+"-p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, what+"-p99-ms")
}

// BenchmarkLandingToWorker times from a publish's acknowledgement until a waiting worker holds the run.
func BenchmarkLandingToWorker(b *testing.B) {
	s := server{ledgertest.Start(b), b}
	s.daily("", "raw", "clean")
	var took []time.Duration
	for n := 0; b.Loop(); n++ {
		var run *events.Run
		held := make(chan time.Time)
		go func() {
			run = s.claim("clean")
			held <- time.Now()
		}()
		time.Sleep(2 * time.Millisecond) // the worker is waiting, and the ledger idle
		s.publish("raw", days("2026-08-01", 28)[n%28])
		acknowledged := time.Now()
		took = append(took, (<-held).Sub(acknowledged))
		s.finish(run, true)
	}
	reportLatency(b, "claim", took)
}

// BenchmarkPublishBesideTriggers publishes from 16 clients to an artifact that no trigger reads.
func BenchmarkPublishBesideTriggers(b *testing.B) {
	for _, count := range []int{0, 10_000} {
		b.Run(fmt.Sprint(count, " triggers"), func(b *testing.B) {
			s := server{ledgertest.Start(b), b}
			requests := make([]string, count)
			for i := range requests {
				requests[i] = fmt.Sprintf(`{"type":"trigger.set","trigger":"t%d","inputs":[{"artifact":"a%d"}]}`, i, i)
			}
			s.batch(requests)
			s.settle()
			b.ResetTimer()
			var clients sync.WaitGroup
			for client := range 16 {
				clients.Go(func() {
					for n := client; n < b.N; n += 16 {
						if _, err := s.Ledger.SubmitOne(b.Context(), "bench", &events.Publish{Artifact: "raw"}, false); err != nil {
							b.Error(err)
						}
					}
				})
			}
			clients.Wait()
		})
	}
}

const (
	bySecond = `{"at":{"kind":"interval","seconds":1,"start":"2026-01-01"}}`
	// The first 100,000 of them.
	manySeconds = `"where":{"at":{"from":"2026-01-01T00:00:00","to":"2026-01-02T03:46:39"}}`
)

func seconds(count int) []string {
	return series("at=", "2006-01-02T15:04:05", "2026-01-01T00:00:00", time.Second, count)
}

// BenchmarkRollup fills one output's inputs. The time for each should not grow with their number.
func BenchmarkRollup(b *testing.B) {
	orders := []func([]string){
		func([]string) {},
		slices.Reverse[[]string],
		func(keys []string) {
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		},
	}
	for _, size := range []int{10_000, 100_000} {
		for i, order := range []string{"ascending", "descending", "shuffled"} {
			b.Run(fmt.Sprint(size, " ", order), func(b *testing.B) {
				keys := seconds(size)
				orders[i](keys)
				s := start(b)
				for n := 0; b.Loop(); n++ {
					parts, whole := fmt.Sprint("parts", n), fmt.Sprint("whole", n)
					s.declare(parts, bySecond)
					s.declare(whole, fmt.Sprintf(`{"at":{"kind":"interval","seconds":%d,"start":"2026-01-01"}}`, size))
					s.set(whole, fmt.Sprintf(`"output":%q,"inputs":[{"artifact":%q}]`, whole, parts))
					s.publishAll(parts, keys)
					equal(b, "runs", len(s.runs(whole)), 1)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/input")
			})
		}
	}
}

// BenchmarkBackfill plans 100,000 partitions while a client goes on publishing.
func BenchmarkBackfill(b *testing.B) {
	s := server{ledgertest.Start(b), b}
	s.declare("raw", bySecond)
	s.publishAll("raw", seconds(100_000))
	s.set("other", `"inputs":[{"artifact":"other"}]`)
	var took, untilClaimed []time.Duration
	for n := 0; b.Loop(); n++ {
		name := fmt.Sprint("clean", n)
		s.declare(name, bySecond)
		s.set(name, fmt.Sprintf(`"output":%q,"inputs":[{"artifact":"raw"}]`, name))
		planned := make(chan events.Backfill, 1)
		go func() { planned <- s.backfill(fmt.Sprintf(`"trigger":%q,%s`, name, manySeconds)) }()
		for len(planned) == 0 {
			began := time.Now()
			s.publish("other", "")
			took = append(took, time.Since(began))
			run := s.claim("other")
			untilClaimed = append(untilClaimed, time.Since(began))
			s.finish(run, true)
			time.Sleep(5 * time.Millisecond)
		}
		equal(b, "runs", (<-planned).Runs, 100_000)
	}
	reportLatency(b, "publish", took)
	reportLatency(b, "run", untilClaimed)
}

// BenchmarkClaim claims and finishes runs with 100,000 waiting.
func BenchmarkClaim(b *testing.B) {
	s := start(b)
	s.declare("clean", bySecond)
	s.set("load", `"output":"clean","inputs":[]`)
	s.backfill(`"trigger":"load",` + manySeconds)
	for b.Loop() {
		s.finish(s.claim("load"), true)
	}
}

var staleAmong = flag.Int("stale-among", 100_000, "how many partitions BenchmarkStale builds")

// BenchmarkStale finds one stale partition among many.
func BenchmarkStale(b *testing.B) {
	s := start(b)
	keys := seconds(*staleAmong)
	for _, name := range []string{"raw", "clean", "child"} {
		s.declare(name, bySecond)
	}
	var requests []string
	for i, key := range keys {
		requests = append(requests, publication("raw", key, fmt.Sprintf(`"version":"v%d"`, i)),
			publication("child", key, parent(events.Verdict{Artifact: "raw", Version: fmt.Sprint("v", i)})))
	}
	s.batch(requests)
	s.set("clean", `"output":"clean","inputs":[{"artifact":"raw"}]`)
	for part := range slices.Chunk(keys, events.MaxRunPartitions) {
		s.buildAll("clean", part, func() {})
	}
	s.publish("raw", keys[0])
	list := func(artifact string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				server{s.Server, b}.hasStale(artifact, artifact+" "+keys[0])
			}
		}
	}
	b.Run("built by runs", list("clean"))
	b.Run("coverage", func(b *testing.B) {
		for b.Loop() {
			equal(b, "stale", get[events.Coverage](server{s.Server, b}, "/v1/artifacts/clean/coverage").Stale, 1)
		}
	})
	b.Run("with parents", list("child"))
	s.Post(`{"type":"declare","amend":true,"artifact":"raw","keys":` + strings.Replace(bySecond, `"start"`, `"end":"2026-12-01","start"`, 1) + `}`)
	b.Run("after a change of keys", list("clean"))
}
