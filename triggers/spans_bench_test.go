package triggers_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

var benchMembers = flag.Int("members", 200_000, "the size of the set in BenchmarkPublishWithSpans")

// BenchmarkPublishWithSpans fills one day of a set whose members have 1,000
// different spans, half of which leave that day out. The time for each publish,
// which includes the trigger's work, should be what it is without spans.
func BenchmarkPublishWithSpans(b *testing.B) {
	day := time.Date(2025, 8, 1, 0, 0, 0, 0, time.UTC)
	for _, gathered := range []bool{false, true} {
		for _, dated := range []bool{false, true} {
			b.Run(fmt.Sprintf("gathered=%t/spans=%t", gathered, dated), func(b *testing.B) {
				s, random := start(b), rand.New(rand.NewPCG(1, 2))
				members, publishes := make([]partition.Member, *benchMembers), []string(nil)
				for i := range members {
					members[i].Key = fmt.Sprintf("device-%06d", i)
					shift := random.IntN(1000)
					if dated {
						members[i].Spans = partition.Spans{{From: day.AddDate(0, 0, shift-999), Until: day.AddDate(0, 0, shift-499)}}
					}
					if !dated || shift >= 500 {
						publishes = append(publishes, "day=2025-08-01 device="+members[i].Key)
					}
				}
				for part := range slices.Chunk(members, 500) {
					s.Post(string(must.Get(events.EncodeRequest(&events.KeysAdd{Set: "devices", Members: part}))))
				}
				random.Shuffle(len(publishes), func(i, j int) { publishes[i], publishes[j] = publishes[j], publishes[i] })
				for n := 0; b.Loop(); n++ {
					readings, totals := fmt.Sprint("readings", n), fmt.Sprint("totals", n)
					s.declare(readings, "{"+fourDays+","+devices+"}")
					if gathered {
						s.declare(totals, "{"+fourDays+"}")
						s.set(totals, fmt.Sprintf(`"output":%q,"inputs":[{"artifact":%q}]`, totals, readings))
					}
					if s.publishAll(readings, publishes); gathered {
						equal(b, "runs", len(s.runs(totals)), 1)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(publishes)), "µs/publish")
			})
		}
	}
}
