package index

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// HistoryQuery narrows the history. Its zero value takes every event.
type HistoryQuery struct {
	Artifact string
	// Selection, with Artifact, takes the publishes and deletes of some partitions.
	Selection partition.Selection
	// RelativeTo, if set, is what relative times in the selection count from, in place of the view's clock.
	RelativeTo time.Time
	Trigger    string
	Actor      string
	Types      []events.Kind
	// Names, if set, takes only the events of the artifacts and sets that it accepts.
	Names func(string) bool
	// After and Before bound the positions, exclusively. A Before of 0 means the end.
	After, Before uint64
	Descending    bool
}

// historyFilter judges entries by all of a query but its owner and its positions.
type historyFilter struct {
	HistoryQuery
	selected *selector // nil without a selection
}

func (v View) newHistoryFilter(q HistoryQuery) (*historyFilter, error) {
	filter := &historyFilter{HistoryQuery: q}
	if len(q.Selection) == 0 {
		return filter, nil
	}
	a, err := v.Artifact(q.Artifact)
	if err == nil {
		filter.selected, err = v.Rewind(v.position, cmp.Or(q.RelativeTo, v.now)).newSelector(a, q.Selection)
	}
	return filter, err
}

// owner is the one history that the query reads, or "" for all of them.
func (f *historyFilter) owner() string {
	if f.Artifact == "" && f.Trigger != "" {
		return triggerOwner(f.Trigger)
	}
	return f.Artifact
}

func (f *historyFilter) takes(entry *Entry) (bool, error) {
	switch {
	case f.Actor != "" && !isActor(entry.actor, f.Actor), f.Types != nil && !slices.Contains(f.Types, entry.Type):
		return false, nil
	case f.Names != nil && !entry.belongsTo(f.Names):
		return false, nil
	case f.selected != nil:
		return f.selected.takes(entry)
	default:
		return true, nil
	}
}

// History visits committed events in order, until visit returns false.
func (v View) History(q HistoryQuery, visit func(*Entry) bool) error {
	filter, err := v.newHistoryFilter(q)
	if err != nil {
		return err
	}
	if q.Before > 0 {
		v.position = min(v.position, q.Before-1)
	}
	positions, found, err := v.partitionEvents(filter)
	if err != nil {
		return err
	}
	return v.withEntries(func(entries *entries) error {
		s := &historySearch{historyFilter: filter, entries: entries, visit: visit}
		if !found {
			return v.withBlockFinder(q, func(blocks *blockFinder) error { return s.scanBlocks(v, blocks) })
		}
		for _, position := range positions {
			if !s.scan(stretch{filter.owner(), position, position}, func(*Entry) bool { return true }) {
				break
			}
		}
		return s.failure
	})
}

// historySearch passes the entries that a filter takes to visit.
type historySearch struct {
	*historyFilter
	entries *entries
	visit   func(*Entry) bool
	failure error
}

// scan reports whether it reached the stretch's end. It asks goOn after each entry that it does not take.
func (s *historySearch) scan(within stretch, goOn func(*Entry) bool) bool {
	return s.entries.scan(within, s.Descending, func(entry *Entry) (taken bool) {
		if taken, s.failure = s.takes(entry); taken {
			return s.failure == nil && s.visit(entry)
		}
		return s.failure == nil && goOn(entry)
	})
}

// scanBlocks reads the history, and begins again further on whenever it finds itself in a block without a mark.
func (s *historySearch) scanBlocks(v View, blocks *blockFinder) (err error) {
	first, marked := s.After+1, uint64(maxPosition)
	for skipping := true; skipping && err == nil; {
		skipping = false
		goOn := func(entry *Entry) bool {
			block, found := entry.Position/positionsPerBlock, true
			if block != marked {
				marked, found = blocks.next(block)
			}
			skipping = found && marked != block
			return found && !skipping
		}
		if owner := s.owner(); owner != "" {
			s.scan(stretch{owner, first, v.position}, goOn)
		} else {
			err = v.scanStretches(first, s.Descending, func(within stretch) bool { return s.scan(within, goOn) })
		}
		if s.Descending {
			v.position = (marked+1)*positionsPerBlock - 1
		} else {
			first = marked * positionsPerBlock
		}
	}
	return cmp.Or(err, s.failure)
}

// Event returns the committed event at a position.
func (v View) Event(position uint64) (event *events.Event, err error) {
	var failure error
	err = v.History(HistoryQuery{After: position - 1}, func(entry *Entry) bool {
		event, failure = entry.Event()
		return false
	})
	if err == nil && event == nil {
		err = fmt.Errorf("index: no event at position %d: %w", position, failure)
	}
	return event, err
}

// scanStretches visits the stretches that cover first to the view's position.
func (v View) scanStretches(first uint64, descending bool, visit func(stretch) bool) error {
	if first > v.position {
		return nil
	}
	return v.withCommits(func(it *iterator) error {
		start, step := first, it.Next
		if descending {
			start, step = v.position, it.Prev
		}
		var stretches []stretch
		for ok := it.SeekGE(newKey(tableCommit).position(start)); ok; ok = step() {
			commit := readCommit(it)
			if commit.first > v.position || commit.head.Position < first {
				break
			}
			if stretches = commit.stretches(stretches[:0]); descending {
				slices.Reverse(stretches)
			}
			for _, s := range stretches {
				s.first, s.last = max(s.first, first), min(s.last, v.position)
				if s.first <= s.last && !visit(s) {
					return nil
				}
			}
		}
		return nil
	})
}

// entries reads the event table through one iterator.
type entries struct {
	it     *iterator
	target key
	entry  Entry
}

func (v View) withEntries(use func(*entries) error) error {
	return v.iterate(newKey(tableEvent), newKey(tableEvent).end(), func(it *iterator) error {
		return use(&entries{it: it, target: newKey(tableEvent)})
	})
}

// scan visits one owner's events within a stretch, and reports whether it reached the end.
func (e *entries) scan(s stretch, descending bool, visit func(*Entry) bool) bool {
	e.target = e.target[:1].text(s.owner)
	owner := len(e.target)
	var ok bool
	step := e.it.Next
	if descending {
		ok, step = e.it.SeekLT(e.target.position(s.last+1)), e.it.Prev
	} else {
		ok = e.it.SeekGE(e.target.position(s.first))
	}
	for ; ok && bytes.HasPrefix(e.it.Key(), e.target[:owner]); ok = step() {
		position := trailingPosition(e.it.Key())
		if position < s.first || position > s.last {
			break
		}
		if e.entry = readEntry(s.owner, position, e.it.Value()); !visit(&e.entry) {
			return false
		}
		if s.first == s.last {
			break
		}
	}
	return true
}

// isActor reports whether an event's actor is the one asked for. A name alone stands for it over any transport.
func isActor(actor []byte, wanted string) bool {
	_, name, _ := bytes.Cut(actor, []byte(":"))
	return string(actor) == wanted || string(name) == wanted
}
