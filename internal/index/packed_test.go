package index

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func TestPackingKeepsAnyTextWholeAndHalvesAUsualVersion(t *testing.T) {
	day := time.Date(2026, 8, 2, 0, 0, 0, 0, time.UTC)
	version := events.Version{Artifact: "raw_events", ID: events.NewID(), URI: "s3://lake/x", Position: 7, Time: day, Actor: "nats:etl"}
	version.SetKey(partition.Key{{Name: "date", Text: "2026-08-02", Window: partition.Window{Start: day, End: day.AddDate(0, 0, 1)}}, {Name: "region", Text: "us"}})
	shared := newTemplate("raw_events", newLayout(partition.Schema{"date": {Kind: partition.Day}, "region": {Kind: partition.String}}, nil))
	usual := version.AppendJSON(nil)[1:]
	if packed := shared.pack(nil, usual); len(packed) > len(usual)/2 {
		t.Errorf("%d bytes were packed into %d: %q", len(usual), len(packed), packed)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text []byte
		for range random.IntN(6) {
			from := random.IntN(len(usual))
			text = append(text, usual[from:from+random.IntN(len(usual)-from+1)]...)
		}
		if got := shared.unpack(nil, shared.pack(nil, text)); !bytes.Equal(got, text) {
			t.Fatalf("got  %s\nwant %s", got, text)
		}
	}
}
