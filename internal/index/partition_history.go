package index

import (
	"errors"
	"slices"
)

// Up to this many positions, reading an artifact's history costs less than searching it.
const shortHistory = 2000

// searchable reports whether all that a selector takes after a position can be
// found from one partition's rows. Versions from under earlier keys cannot.
func (s *selector) searchable(after, last uint64) bool {
	for a := s.artifact; a != nil; a = a.previous {
		if a.space != s.artifact.space && len(a.Keys) > 0 {
			return false
		}
	}
	return s.plan.single() && last > after+shortHistory
}

// partitionEvents returns, in order, the positions that may hold an event of
// the selector's one partition: its landings, every flagged version, and their deletes.
func (v View) partitionEvents(s *selector) (positions []uint64, err error) {
	a := s.artifact
	collect := func(lower key, position func([]byte) uint64) error {
		return v.iterate(lower, lower.end(), func(it *iterator) error {
			for ok := it.First(); ok; ok = it.Next() {
				positions = append(positions, position(it.Key()))
			}
			return nil
		})
	}
	err = errors.Join(
		collect(s.plan.prefix(a.rowPrefix(tableLive)), func(k []byte) uint64 { _, written := splitVersion(k); return written }),
		collect(newKey(tableFlagged).text(a.Name), trailingPosition),
	)
	if err != nil {
		return nil, err
	}
	for _, position := range positions {
		deletion, err := v.Deletion(a, position)
		if err != nil {
			return nil, err
		}
		if deletion != nil {
			positions = append(positions, deletion.Position)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions), nil
}

func (v View) scanPartition(e *entries, s *selector, q HistoryQuery, visit func(*Entry) bool) error {
	positions, err := v.partitionEvents(s)
	if q.Descending {
		slices.Reverse(positions)
	}
	for _, position := range positions {
		if position > q.After && position <= v.position && !e.scan(stretch{s.artifact.Name, position, position}, false, visit) {
			break
		}
	}
	return err
}
