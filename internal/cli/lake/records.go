package lake

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/partledger/partledger/internal/cli/textfile"
)

// record is one folder or row.
type record struct {
	line   int    // in a file
	folder string // below a location
	uri    string
	fields []field
}

type field struct {
	name, value string
	nested      bool // the value is a JSON object or array
}

// recordList keeps records in a spool, so that each takes eight bytes of memory.
type recordList struct {
	textfile.Spool
	ends    []int64
	scratch []byte
}

func (l *recordList) len() int { return len(l.ends) }

func (l *recordList) add(r record) error {
	data := binary.AppendUvarint(l.scratch[:0], uint64(r.line))
	text := func(text string) { data = append(binary.AppendUvarint(data, uint64(len(text))), text...) }
	text(r.folder)
	text(r.uri)
	for _, f := range r.fields {
		text(f.name)
		text(f.value)
		if data = append(data, 0); f.nested {
			data[len(data)-1] = 1
		}
	}
	_, err := l.Write(data)
	l.ends, l.scratch = append(l.ends, l.Size()), data
	return err
}

func (l *recordList) at(i int) (*record, error) {
	var start int64
	if i > 0 {
		start = l.ends[i-1]
	}
	size := int(l.ends[i] - start)
	l.scratch = slices.Grow(l.scratch[:0], size)[:size]
	if _, err := l.ReadAt(l.scratch, start); err != nil {
		return nil, err
	}
	data, read := string(l.scratch), 0
	number := func() int {
		value, width := binary.Uvarint(l.scratch[read:])
		read += width
		return int(value)
	}
	text := func() string {
		length := number()
		read += length
		return data[read-length : read]
	}
	r := &record{line: number(), folder: text(), uri: text()}
	for read < size {
		r.fields = append(r.fields, field{name: text(), value: text(), nested: number() == 1})
	}
	return r, nil
}

func (l *recordList) each(visit func(*record) error) error {
	for i := range l.len() {
		r, err := l.at(i)
		if err == nil {
			err = visit(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fingerprint stands for a text of any length in a map. It is too wide for two to clash by chance.
type fingerprint [3]uint32

var fingerprintSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func fingerprintOf(text string) fingerprint {
	a, b := maphash.String(fingerprintSeeds[0], text), maphash.String(fingerprintSeeds[1], text)
	return fingerprint{uint32(a), uint32(a >> 32), uint32(b)}
}
