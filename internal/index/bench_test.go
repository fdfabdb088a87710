package index

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// BenchmarkApply applies random landings among a million partitions, in commits of 1,000.
func BenchmarkApply(b *testing.B) {
	ix, err := Open(b.TempDir(), slog.Default())
	if err != nil {
		b.Fatal(err)
	}
	schema := &events.Schema{Keys: partition.Schema{"date": {Kind: partition.Day}, "region": {Kind: partition.String}}}
	random := rand.New(rand.NewPCG(1, 1))
	for position := uint64(0); position < uint64(b.N); {
		group, now := make([]*events.Event, 1000), time.Now().UTC()
		for i := range group {
			position++
			day, region := time.Date(2023, 1, 1+random.IntN(1000), 0, 0, 0, 0, time.UTC), fmt.Sprintf("r%04d", random.IntN(1000))
			date := day.Format(time.DateOnly)
			event := &events.Event{Type: events.KindPublish, Version: events.Version{
				Artifact: "lake", ID: events.NewID(), URI: "s3://lake/date=" + date + "/region=" + region + "/part-0000.parquet",
				Position: position, Time: now, Actor: "http:anonymous",
			}}
			event.SetKey(partition.Key{{Name: "date", Text: date, Window: partition.Window{Start: day, End: day.AddDate(0, 0, 1)}}, {Name: "region", Text: region}})
			if position == 1 {
				event.Schema = schema
			}
			if event.Raw, err = event.AppendJSON(make([]byte, 0, 512)); err != nil {
				b.Fatal(err)
			}
			group[i] = event
		}
		if err := ix.Apply(ix.Head().Seal(group, 0)); err != nil {
			b.Fatal(err)
		}
	}
	if err := ix.Close(); err != nil {
		b.Fatal(err)
	}
}
