package events

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
)

func TestACommitOfAnyFormatIsRebuiltFromItsEvents(t *testing.T) {
	event := []byte(`{"type":"publish","artifact":"a","version":"v","partitions":{},"position":1,"time":"2026-08-02T00:00:00Z","actor":"http:a","flagged":false}`)
	for format := 1; format <= Format; format++ {
		data := fmt.Appendf(nil, `{"format":%d,"ledger":"L","prev":"","cursor":0,"events":[%s]}`, format, event)
		original, err := Head{}.Next(data)
		if err != nil {
			t.Fatal(err)
		}
		if rebuilt, err := (Head{}).Rebuild(original.Head, [][]byte{event}); err != nil || !bytes.Equal(rebuilt.Data, data) {
			t.Errorf("format %d: %v", format, err)
		}
		if _, err := (Head{}).Rebuild(original.Head, [][]byte{bytes.Replace(event, []byte(`"v"`), []byte(`"w"`), 1)}); !errors.Is(err, ErrChain) {
			t.Errorf("format %d: a changed event gave %v", format, err)
		}
	}
}
