package index

import (
	"encoding/binary"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// A partition's row holds its latest version packed: the values without their
// names, at under half the size of the JSON. That lets a million rows stay in
// the cache, and makes them cheaper to compact.

// appendPacked continues a row that ends in the version's position.
func appendPacked(dst []byte, v *events.Version) []byte {
	dst = binary.AppendUvarint(dst, uint64(v.Time.UnixMicro()))
	for _, text := range [...]string{v.ID, v.URI, v.Digest, v.Description, v.Run, v.Actor} {
		dst = appendField(dst, text)
	}
	for i := range v.Partitions {
		coord := &v.Partitions[i]
		if dst = appendField(dst, coord.Text); !coord.Window.IsZero() {
			start := coord.Window.Start.UnixMicro()
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(start)), uint64(coord.Window.End.UnixMicro()-start))
		}
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(v.Attempt)), uint64(len(v.Parents)))
	for _, parent := range v.Parents {
		dst = appendField(appendField(dst, parent.Artifact), parent.Version)
	}
	for name, value := range v.Attrs {
		dst = appendField(appendField(dst, name), value)
	}
	return dst
}

// unpack reads a row, from its position on, into v, reusing its Partitions, and returns v.
func (a *Artifact) unpack(row []byte, v *events.Version) *events.Version {
	// Every text is cut from one copy of the row.
	whole, stored := string(row), fields(row)
	text := func() string {
		length := len(stored.field())
		end := len(whole) - len(stored)
		return whole[end-length : end]
	}
	instant := func(micros uint64) time.Time { return time.UnixMicro(int64(micros)).UTC() }

	coords := v.Partitions[:0]
	*v = events.Version{Artifact: a.Name, Position: stored.number()}
	v.Time = instant(stored.number())
	for _, field := range [...]*string{&v.ID, &v.URI, &v.Digest, &v.Description, &v.Run, &v.Actor} {
		*field = text()
	}
	for _, column := range a.layout {
		coord := partition.Coord{Name: column.name, Text: text()}
		if column.isTime {
			start := stored.number()
			coord.Window = partition.Window{Start: instant(start), End: instant(start + stored.number())}
		}
		coords = append(coords, coord)
	}
	v.SetKey(coords)
	v.Attempt = int(stored.number())
	for range stored.number() {
		v.Parents = append(v.Parents, events.Ref{Artifact: text(), Version: text()})
	}
	if len(stored) > 0 {
		v.Attrs = map[string]string{}
	}
	for len(stored) > 0 {
		name := text()
		v.Attrs[name] = text()
	}
	return v
}
