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
	return v.withEntries(func(entries *entries) (failure error) {
		scan := func(s stretch) bool {
			return entries.scan(s, q.Descending, func(entry *Entry) (taken bool) {
				taken, failure = filter.takes(entry)
				return failure == nil && (!taken || visit(entry))
			})
		}
		switch owner := filter.owner(); {
		case found:
			for _, position := range positions {
				if !scan(stretch{owner, position, position}) {
					break
				}
			}
		case owner != "":
			scan(stretch{owner, q.After + 1, v.position})
		default:
			if err := v.scanStretches(q.After+1, q.Descending, scan); err != nil {
				return err
			}
		}
		return failure
	})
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
