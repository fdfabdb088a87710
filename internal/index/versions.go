package index

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// VersionQuery narrows an artifact's versions.
type VersionQuery struct {
	Selection   partition.Selection
	OnlyLive    bool
	OnlyFlagged bool
	WithDeleted bool
	// Before is the position after the newest one wanted; 0 means the end.
	Before uint64
	// Expected is about how many the caller will take. It steers the search.
	Expected int
}

// Versions visits versions as JSON, newest first, until visit returns false.
func (v View) Versions(a *Artifact, q VersionQuery, visit func(position uint64, version []byte) bool) error {
	selected, err := v.newSelector(a, q.Selection)
	if err != nil {
		return err
	}
	s := &versionSearch{view: v, selector: selected, query: q, visit: visit, before: v.position + 1}
	if q.Before > 0 {
		s.before = min(s.before, q.Before)
	}
	return v.withEntries(func(entries *entries) error {
		s.entries = entries
		return errors.Join(s.run(), s.failure)
	})
}

// versionSearch has two ways to go. Reading the artifact's history backwards
// suits a selection that takes much of it; collecting positions from the
// selected partitions suits one that takes little. It tries the first for a
// while, then turns to the second.
type versionSearch struct {
	*selector
	view    View
	query   VersionQuery
	visit   func(uint64, []byte) bool
	entries *entries

	before  uint64 // every position from here on has been dealt with
	buffer  []byte
	stopped bool
	failure error
}

func (s *versionSearch) run() error {
	if !s.query.OnlyFlagged && (s.plan.all || !s.plan.single()) {
		budget := 2000 + 20*s.query.Expected
		history := stretch{s.artifact.Name, 1, s.before - 1}
		finished := s.entries.scan(history, true, func(entry *Entry) bool {
			budget--
			return s.offer(entry) && (s.plan.all || budget > 0)
		})
		if finished {
			return nil
		}
	}
	for count := s.query.Expected + 1; !s.stopped; count *= 4 {
		positions, err := s.candidates(count)
		if err != nil {
			return err
		}
		for _, position := range positions {
			if !s.entries.scan(stretch{s.artifact.Name, position, position}, false, s.offer) {
				return nil
			}
		}
		s.stopped = len(positions) < count
	}
	return nil
}

// offer passes an entry on if the query takes it, and reports whether to go on.
func (s *versionSearch) offer(entry *Entry) bool {
	s.before = entry.Position
	version, err := s.render(entry)
	s.failure = err
	s.stopped = err != nil || version != nil && !s.visit(entry.Position, version)
	return !s.stopped
}

// render returns the entry's version as JSON, or nil if the query does not take it.
func (s *versionSearch) render(entry *Entry) ([]byte, error) {
	if entry.Type != events.KindPublish {
		return nil, nil
	}
	if taken, err := s.takes(entry); !taken {
		return nil, err
	}
	deletion, err := s.view.Deletion(s.artifact, entry.Position)
	if err != nil || deletion != nil && !s.query.WithDeleted {
		return nil, err
	}
	if entry.plain && deletion == nil && entry.Position >= s.artifact.space && !s.query.OnlyFlagged {
		s.buffer = append(append(s.buffer[:0], '{'), entry.members()...)
		return s.buffer, nil
	}
	event, err := entry.Event()
	if err != nil {
		return nil, err
	}
	if err := s.view.annotate(s.artifact, &event.Version); err != nil {
		return nil, err
	}
	if event.Flagged && s.query.OnlyLive || !event.Flagged && s.query.OnlyFlagged {
		return nil, nil
	}
	s.buffer = event.Version.AppendJSON(s.buffer[:0])
	return s.buffer, nil
}

// candidates returns up to count of the newest positions that may be wanted, newest first.
func (s *versionSearch) candidates(count int) ([]uint64, error) {
	newest := &newestPositions{count: count}
	if !s.query.OnlyLive {
		flagged := newKey(tableFlagged).text(s.artifact.Name)
		err := s.view.iterate(flagged, flagged.fork().position(s.before), func(it *iterator) error {
			for ok := it.Last(); ok && len(newest.positions) < count; ok = it.Prev() {
				newest.add(trailingPosition(it.Key()))
			}
			return nil
		})
		if err != nil || s.query.OnlyFlagged {
			return newest.sorted(), err
		}
	}
	earlier := s.view.Rewind(s.before-1, s.view.now)
	var current []byte
	err := earlier.walk(s.artifact.rowPrefix(tableLandings), s.plan, nil, false, func(_ []byte, r *rows) bool {
		// A row that names its own position is a landing; the others are deletes.
		current = append(current[:0], r.it.Key()...)
		prefix, _ := splitVersion(current)
		moved := false
		for taken, ok := 0, true; ok && taken < count; ok, moved = r.it.Next(), true {
			row, written := splitVersion(r.it.Key())
			if written < newest.floor || !bytes.Equal(row, prefix) {
				break
			}
			if readNumber(r.it.Value()) == written {
				newest.add(written)
				taken++
			}
		}
		return !moved || r.it.SeekGE(current)
	})
	return newest.sorted(), err
}

// newestPositions keeps the highest count of the positions added.
type newestPositions struct {
	count     int
	positions []uint64
	floor     uint64 // nothing lower can make the cut
}

func (n *newestPositions) add(position uint64) {
	if n.positions = append(n.positions, position); len(n.positions) >= 2*n.count {
		if kept := n.sorted(); len(kept) == n.count {
			n.floor = kept[n.count-1]
		}
	}
}

func (n *newestPositions) sorted() []uint64 {
	slices.SortFunc(n.positions, func(a, b uint64) int { return cmp.Compare(b, a) })
	n.positions = slices.Compact(n.positions)
	n.positions = n.positions[:min(len(n.positions), n.count)]
	return n.positions
}
