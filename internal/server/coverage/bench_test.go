package coverage_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// BenchmarkMillion asks over HTTP about artifacts of a million defined
// partitions: two in which all but the last have landed, and one that is empty.
func BenchmarkMillion(b *testing.B) {
	const million = 1_000_000
	s := ledgertest.Start(b)
	c := s.Client()
	start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	shards := make([]string, 1000)
	for i := range shards {
		shards[i] = fmt.Sprint("shard-", i)
	}
	grid := partition.Schema{
		"date":  {Kind: partition.Day, Start: "2020-01-01", End: start.AddDate(0, 0, 1000).Format(time.DateOnly)},
		"shard": {Kind: partition.Static, Keys: shards},
	}
	minutes := partition.Schema{"at": {
		Kind: partition.Cron, Cron: "* * * * *", Timezone: "Europe/Paris",
		Start: start.Format(time.RFC3339), End: start.Add(million * time.Minute).Format(time.RFC3339),
	}}
	for _, artifact := range []struct {
		name   string
		keys   partition.Schema
		landed int
	}{{"empty", grid, 0}, {"days_by_shards", grid, million - 1}, {"minutes", minutes, million - 1}} {
		b.Run(artifact.name, func(b *testing.B) {
			fill(b, c, artifact.name, artifact.keys, artifact.landed)
			for _, question := range []string{"missing", "coverage"} {
				b.Run(question, func(b *testing.B) {
					for b.Loop() {
						if status, body := s.Do(http.MethodGet, "/v1/artifacts/"+artifact.name+"/"+question, ""); status != http.StatusOK {
							b.Fatal(body)
						}
					}
				})
			}
		})
	}
}

// fill declares an artifact and publishes its first partitions.
func fill(b *testing.B, c *client.Client, name string, keys partition.Schema, count int) {
	must.Get(c.Declare(b.Context(), name, keys))
	space := must.Get(must.Get(partition.Compile(keys)).Defined(nil, partition.At(time.Now())))
	for verdict, err := range c.SendAll(b.Context(), func(yield func(events.Request) bool) {
		sent := 0
		for key := range space.Keys(nil) {
			if sent++; sent > count || !yield(&events.Publish{Artifact: name, Partitions: key.Values()}) {
				return
			}
		}
	}) {
		if err != nil || verdict.Status != events.Landed {
			b.Fatal(verdict, err)
		}
	}
}
