package index

import (
	"errors"
	"slices"
)

const (
	// Up to this many positions, reading an artifact's history costs less than searching it.
	shortHistory = 2000
	// Past this many rows, collecting them again for each page costs more than reading the history once.
	maxPartitionRows = 20_000
)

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

// partitionEvents returns, in the query's order, the positions that may hold an
// event of its one partition: its landings and waivers, every flagged version, and their
// deletes. It finds nothing for a query that is better served by reading history.
func (v View) partitionEvents(f *historyFilter) (positions []uint64, found bool, err error) {
	if f.selected == nil || !f.selected.searchable(f.After, v.position) {
		return nil, false, nil
	}
	a := f.selected.artifact
	collect := func(lower key, position func([]byte) uint64) error {
		return v.iterate(lower, lower.end(), func(it *iterator) error {
			for ok := it.First(); ok && len(positions) <= maxPartitionRows; ok = it.Next() {
				positions = append(positions, position(it.Key()))
			}
			return nil
		})
	}
	writtenAt := func(k []byte) uint64 { _, position := splitVersion(k); return position }
	err = errors.Join(
		collect(f.selected.plan.prefix(a.rowPrefix(tableLandings)), writtenAt),
		collect(f.selected.plan.prefix(a.rowPrefix(tableWaiver)), writtenAt),
		collect(newKey(tableFlagged).text(a.Name), trailingPosition),
	)
	if err != nil || len(positions) > maxPartitionRows {
		return nil, false, err
	}
	for _, position := range positions {
		deletion, err := v.Deletion(a, position)
		if err != nil {
			return nil, false, err
		}
		if deletion != nil {
			positions = append(positions, deletion.Position)
		}
	}
	positions = slices.DeleteFunc(positions, func(position uint64) bool { return position <= f.After || position > v.position })
	slices.Sort(positions)
	if positions = slices.Compact(positions); f.Descending {
		slices.Reverse(positions)
	}
	return positions, true, nil
}
