package index

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func TestPackingKeepsALiveVersionWhole(t *testing.T) {
	day := func(year int) partition.Window {
		start := time.Date(year, 8, 2, 0, 0, 0, 0, time.UTC)
		return partition.Window{Start: start, End: start.Add(25 * time.Hour)}
	}
	full := events.Version{
		Artifact: "a", ID: "v1", URI: "s3://x", Digest: "sha256:0", Description: "Zürich\x00", Attrs: map[string]string{"rows": "7", "none": ""},
		Parents: []events.Ref{{Artifact: "b", Version: "v0"}, {Artifact: "c", Version: "v9"}}, Run: "run", Attempt: 2,
		Position: 1 << 40, Time: time.UnixMicro(1785628800000001).UTC(), Actor: "nats:etl",
	}
	full.SetKey(partition.Key{{Name: "from", Text: "1969-08-02", Window: day(1969)}, {Name: "to", Text: "2026-08-02", Window: day(2026)}, {Name: "tag", Text: "a,b"}})
	notLive := map[string]bool{"Window": true, "Flagged": true, "Reason": true, "Deleted": true}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() && !notLive[field.Name] {
			t.Fatalf("give %s a value here, and pack it", field.Name)
		}
	}
	bare := events.Version{Artifact: "a", ID: "v2", Partitions: full.Partitions, Windows: full.Windows, Position: 1, Time: full.Time, Actor: "x"}

	keys := partition.Schema{"from": {Kind: partition.Day}, "to": {Kind: partition.Day}, "tag": {Kind: partition.String}}
	a := succeed(nil, "a", artifactRow{Schema: events.Schema{Keys: keys}}, 1)
	var reused events.Version
	for _, version := range []*events.Version{&full, &bare} {
		if got, want := a.unpack(appendPacked(binary.AppendUvarint(nil, version.Position), version), &reused).AppendJSON(nil), version.AppendJSON(nil); !bytes.Equal(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
