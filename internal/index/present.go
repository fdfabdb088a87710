package index

import (
	"encoding/binary"
	"errors"

	"github.com/partledger/partledger/events"
)

// The tables of the present have one row for each partition, which every change
// overwrites, so reading them costs the same however long the history is. A row
// says when it was written. A view from before then turns to the history.

// present makes k a key of such a table: a versioned key that every view sees.
func (k key) present() key { return k.at(0) }

// setLatest gives the partition in tx.encoded its latest version, or none.
func (tx *Tx) setLatest(a *Artifact, version *events.Version) {
	if version == nil {
		tx.setLatestJSON(a, 0, nil)
	} else {
		tx.setLatestJSON(a, version.Position, version.AppendJSON(nil)[1:])
	}
}

// setLatestJSON takes the version's JSON without its opening brace.
func (tx *Tx) setLatestJSON(a *Artifact, position uint64, members []byte) {
	row := binary.AppendUvarint(tx.version[:0], tx.position)
	written := len(row)
	if position > 0 {
		row = binary.AppendUvarint(row, position)
	}
	k := append(tx.key(tableLandings).position(a.space), tx.encoded...)
	tx.set(k.at(tx.position), row[written:])
	k[0] = tableLive
	tx.set(k.present(), row)
	if position > 0 {
		row = a.template.pack(row, members)
	}
	k[0], tx.version = tablePartition, row
	tx.set(k.present(), row)
	if len(a.layout) > 1 {
		last := a.layout.offset(tx.encoded, len(a.layout)-1)
		k = append(tx.key(tableByLastKey).position(a.space), tx.encoded[last:]...)
		tx.set(append(k, tx.encoded[:last]...).present(), row)
		tx.fileByValue(a, position > 0)
	}
}

// latestReader reads an artifact's rows of the present as a view sees them.
// After a failure it finds nothing, and [View.withLatest] returns the error.
type latestReader struct {
	view     View
	artifact *Artifact
	// lastKey is the value that completes each partition, where rows come from tableByLastKey.
	lastKey key
	// Most views are of the present, and never open these.
	landings, entries *iterator
	target            key
	buffer            []byte
	failure           error
}

func (v View) withLatest(a *Artifact, use func(*latestReader) error) error {
	l := &latestReader{view: v, artifact: a}
	err := use(l)
	if failure := errors.Join(l.failure, l.landings.close(), l.entries.close()); failure != nil {
		return failure
	}
	return err
}

// seek reports whether an iterator of the history has a row at or after l.target.
// It opens the iterator if need be, over the keys that begin as the target does.
func (l *latestReader) seek(it **iterator, shared int) bool {
	if *it == nil && l.failure == nil {
		prefix := l.target[:shared].fork()
		*it, l.failure = l.view.open(prefix, prefix.end())
	}
	return l.failure == nil && (*it).SeekGE(l.target)
}

// position is that of a partition's latest version, or 0. An empty row is that of a partition that never landed.
func (l *latestReader) position(encoded, row []byte) uint64 {
	if stored := fields(row); stored.number() <= l.view.position {
		return stored.number()
	}
	l.target = append(append(append(l.target[:0], tableLandings).position(l.artifact.space), encoded...), l.lastKey...).at(l.view.position)
	if !l.seek(&l.landings, 1+positionWidth) || !samePrefix(l.landings.Key(), l.target) {
		return 0
	}
	return readNumber(l.landings.Value())
}

// json is a partition's latest version, or nil. The next call reuses it.
func (l *latestReader) json(encoded, row []byte) []byte {
	position, stored := l.position(encoded, row), fields(row)
	if position == 0 {
		return nil
	}
	l.buffer = append(l.buffer[:0], '{')
	if stored.number(); stored.number() == position {
		l.buffer = l.artifact.template.unpack(l.buffer, stored)
		return l.buffer
	}
	l.target = append(l.target[:0], tableEvent).text(l.artifact.Name).position(position)
	if !l.seek(&l.entries, len(l.target)-positionWidth) || trailingPosition(l.entries.Key()) != position {
		l.failure = errors.Join(l.failure, errNoEvent(l.artifact.Name, position))
		return nil
	}
	entry := readEntry(l.artifact.Name, position, l.entries.Value())
	if entry.plain {
		l.buffer = append(l.buffer, entry.members()...)
		return l.buffer
	}
	event, err := entry.Event()
	if l.failure = err; err != nil {
		return nil
	}
	return event.Version.AppendJSON(l.buffer[:0])
}

// decoding turns a visit of versions into one of their JSON.
func decoding(visit VisitVersion, failure *error) Visit {
	return func(mark, item []byte) bool {
		version, err := events.DecodeVersion(item)
		*failure = err
		return err == nil && visit(mark, version)
	}
}

// walkLive visits, as they are stored, the partitions of a plan that have a live version, with its position.
func (v View) walkLive(a *Artifact, p *plan, after []byte, visit func(encoded []byte, position uint64) bool) error {
	return v.withLatest(a, func(l *latestReader) error {
		return v.walk(a.rowPrefix(tableLive), p, after, false, func(encoded []byte, r *rows) bool {
			position := l.position(encoded, r.it.Value())
			return position == 0 || visit(encoded, position)
		})
	})
}

// latestAt returns the JSON of one encoded partition's latest version, or nil.
func (v View) latestAt(a *Artifact, encoded []byte) (version []byte, err error) {
	row, err := v.get(append(a.rowPrefix(tablePartition), encoded...).present())
	if row == nil {
		return nil, err
	}
	err = v.withLatest(a, func(l *latestReader) error {
		l.buffer = make([]byte, 0, 2*len(row)+128)
		version = l.json(encoded, row)
		return nil
	})
	return version, err
}
