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
	row := binary.AppendUvarint(tx.version[:0], tx.position)
	written := len(row)
	if version != nil {
		row = binary.AppendUvarint(row, version.Position)
	}
	k := append(tx.key(tableLandings).position(a.space), tx.encoded...)
	tx.set(k.at(tx.position), row[written:])
	k[0] = tableLive
	tx.set(k.present(), row)
	if version != nil {
		row = appendPacked(row, version)
	}
	k[0], tx.version = tablePartition, row
	tx.set(k.present(), row)
	if len(a.layout) > 1 {
		last := a.layout.offset(tx.encoded, len(a.layout)-1)
		k = append(tx.key(tableByLastKey).position(a.space), tx.encoded[last:]...)
		tx.set(append(k, tx.encoded[:last]...).present(), row)
		tx.fileByValue(a, version != nil)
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
	version           events.Version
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

// seek reports whether an iterator of the history has a row at or after l.target, opening it if need be.
func (l *latestReader) seek(it **iterator, table key) bool {
	if *it == nil && l.failure == nil {
		*it, l.failure = l.view.open(table, table.end())
	}
	return l.failure == nil && (*it).SeekGE(l.target)
}

// position is that of a partition's latest version, or 0. An empty row is that of a partition that never landed.
func (l *latestReader) position(encoded, row []byte) uint64 {
	if stored := fields(row); stored.number() <= l.view.position {
		return stored.number()
	}
	l.target = append(append(append(l.target[:0], tableLandings).position(l.artifact.space), encoded...), l.lastKey...).at(l.view.position)
	if !l.seek(&l.landings, l.target[:1+positionWidth].fork()) || !samePrefix(l.landings.Key(), l.target) {
		return 0
	}
	return readNumber(l.landings.Value())
}

// latest is a partition's latest version, or nil. The next call reuses it.
func (l *latestReader) latest(encoded, row []byte) *events.Version {
	position, stored := l.position(encoded, row), fields(row)
	if position == 0 {
		return nil
	}
	if stored.number(); readNumber(stored) == position {
		return l.artifact.unpack(stored, &l.version)
	}
	l.target = append(l.target[:0], tableEvent).text(l.artifact.Name).position(position)
	if !l.seek(&l.entries, l.target[:len(l.target)-positionWidth].fork()) || trailingPosition(l.entries.Key()) != position {
		l.failure = errors.Join(l.failure, errNoEvent(l.artifact.Name, position))
		return nil
	}
	entry := readEntry(l.artifact.Name, position, l.entries.Value())
	event, err := entry.Event()
	if l.failure = err; err != nil {
		return nil
	}
	return &event.Version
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

// latestAt returns the latest version of one encoded partition, or nil.
func (v View) latestAt(a *Artifact, encoded []byte) (version *events.Version, err error) {
	row, err := v.get(append(a.rowPrefix(tablePartition), encoded...).present())
	if row == nil {
		return nil, err
	}
	err = v.withLatest(a, func(l *latestReader) error {
		version = l.latest(encoded, row)
		return nil
	})
	return version, err
}
