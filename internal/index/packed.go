package index

import (
	"bytes"
	"encoding/binary"

	"github.com/go-json-experiment/json/jsontext"
)

// A partition's row holds its latest version packed: its JSON without the stretches
// that an artifact's versions share. At about half the size, a million rows stay in
// the cache and are cheaper to compact, and a page is still made by copying alone.

// template lists those stretches in order. Any text can be packed, whichever of them it has.
type template [][]byte

// newTemplate must depend on nothing that can change while an artifact keeps its rows.
func newTemplate(artifact string, l layout) template {
	quoted := func(text string) string {
		q, _ := jsontext.AppendQuote(nil, text) // Names are valid UTF-8.
		return string(q)
	}
	shared, before := []string{`"artifact":` + quoted(artifact) + `,"version":"`}, `","partitions":{`
	for _, column := range l {
		shared, before = append(shared, before+quoted(column.name)+`:"`), `",`
	}
	var t template
	for _, stretch := range append(shared, `"},"window":{"start":"`, `:00:00Z","end":"`, `:00:00Z"},"uri":"`, `,"position":`, `,"time":"`, `Z","actor":"`, `","flagged":false}`) {
		t = append(t, []byte(stretch))
	}
	return t
}

// pack writes, for each stretch, one more than the length of what comes before it and then that, or 0 if it is absent.
func (t template) pack(dst, text []byte) []byte {
	for _, stretch := range t {
		before, after, found := bytes.Cut(text, stretch)
		if !found {
			dst = append(dst, 0)
			continue
		}
		dst, text = append(binary.AppendUvarint(dst, uint64(len(before))+1), before...), after
	}
	return append(dst, text...)
}

func (t template) unpack(dst []byte, packed fields) []byte {
	for _, stretch := range t {
		if length := packed.number(); length > 0 {
			dst, packed = append(append(dst, packed[:length-1]...), stretch...), packed[length-1:]
		}
	}
	return append(dst, packed...)
}
