package events

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
)

const plainPublish = `{"type":"publish","artifact":"raw","version":"v1","partitions":{"date":"2026-08-02","region":"Zürich"},` +
	`"window":{"start":"2026-08-02T00:00:00Z","end":"2026-08-03T00:00:00Z"},"uri":"s3://a","digest":"md5:1","attrs":{"a":"","b":"c"},` +
	`"description":"d","run":"r","attempt":2,"position":10,"time":"2026-08-03T09:30:00.25Z","actor":"http:etl","flagged":false}`

var usualCommit = []byte(`{"format":1,"ledger":"L","prev":"","cursor":0,"events":[` + plainPublish +
	`,{"type":"keys.add","position":11,"time":"2026-08-03T09:30:01Z","actor":"a","set":"s","keys":["x"]}` +
	`,{"type":"publish","artifact":"a","version":"v","partitions":{"k":"\"","flagged":"x"},"position":12,"time":"2026-08-03T09:30:01Z","actor":"a","flagged":false}` +
	`,{"type":"publish","artifact":"a","version":"v","partitions":{},"position":13,"time":"2026-08-03T09:30:01Z","actor":"a","flagged":false,"quiet":true}]}`)

func expectSameDecoding(t *testing.T, data []byte) {
	quick := decodeUsualCommit(data)
	if quick == nil {
		return
	}
	if general, err := decodeAnyCommit(data); err != nil || !reflect.DeepEqual(quick, general) {
		t.Fatalf("%q: the general decoder differs: %v", data, err)
	}
}

func TestBothDecodersAgree(t *testing.T) {
	event, _ := DecodeEvent([]byte(plainPublish))
	if written, _ := event.AppendJSON(nil); new(Event).decodePlainPublish(written) != len(plainPublish) || decodeUsualCommit(usualCommit) == nil {
		t.Fatalf("what the encoder writes does not take the quick way: %s", written)
	}
	if general, _ := decodeAnyCommit([]byte(`{"format":1,"ledger":"L","events":[` + plainPublish + `]}`)); !reflect.DeepEqual(event, general.Events[0]) {
		t.Errorf("alone, the event is read as %+v", event)
	}
	if _, err := DecodeEvent([]byte(plainPublish + "}")); err == nil {
		t.Error("text after an event was passed over")
	}
	expectSameDecoding(t, usualCommit)
	for i := range usualCommit {
		expectSameDecoding(t, usualCommit[:i])
		expectSameDecoding(t, slices.Concat(usualCommit[:i], usualCommit[i+1:]))
		for other := range bytes.SplitSeq([]byte("0 9 \" \\ , } \t \xff z"), []byte(" ")) {
			expectSameDecoding(t, slices.Concat(usualCommit[:i], other, usualCommit[i:]))
			expectSameDecoding(t, slices.Concat(usualCommit[:i], other, usualCommit[i+1:]))
		}
	}
}

func TestBothDecodersOfAVersionAgree(t *testing.T) {
	whole := []byte("{" + plainPublish[len(`{"type":"publish",`):])
	if !new(Version).decodePlain(whole) {
		t.Fatal("a plain version does not take the quick way")
	}
	for i := range len(whole) + 1 {
		data := slices.Concat(whole[:i], whole[min(i+1, len(whole)):])
		var quick, general Version
		if quick.decodePlain(data) && (json.Unmarshal(data, &general) != nil || !reflect.DeepEqual(quick, general)) {
			t.Fatalf("%q: the general decoder differs", data)
		}
	}
}

func FuzzDecodeCommit(f *testing.F) {
	f.Add(usualCommit)
	f.Fuzz(expectSameDecoding)
}

func BenchmarkDecodePlainPublishes(b *testing.B) {
	data := []byte(`{"format":1,"ledger":"L","prev":"","cursor":0,"events":[` + plainPublish + string(bytes.Repeat([]byte(","+plainPublish), 99)) + "]}")
	for name, decode := range map[string]func([]byte) (*Commit, error){"usual": DecodeCommit, "general": decodeAnyCommit} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := decode(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
