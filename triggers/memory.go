package triggers

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// The search for a missing input remembers what it has found landed, so that
// filling a large space takes linear time in any order, and a window that slides
// by one reads only what it has gained. Outputs that differ only in their time,
// or in keys that the input lacks, read from one series of the input, and share
// what is known of it. A slice is a series' partitions in one window. A waived
// partition counts as landed here.

const (
	// Fewer partitions than this are as quickly read again.
	worthRemembering = 32
	// memorySize bounds the spans and slices that are remembered for all triggers together.
	memorySize = 200_000
)

// memory holds what has been found landed. That stays true until a delete
// leaves a gap or the keys change. A nil memory holds nothing.
type memory struct {
	triggers map[uint64]map[seriesName]*series // by the position that set the trigger
	size     int
}

type seriesName struct {
	input  int
	values string
}

// series is what is known to have landed of one series.
type series struct {
	// complete holds, in order, the spans of time in which everything has landed.
	complete []partition.Window
	// slices holds the progress through each large slice, by the start of its window.
	slices map[int64]progress
}

// progress says that a slice has landed from its beginning to last, which makes found partitions.
type progress struct {
	last  partition.Key
	found int64
}

// observe forgets whatever an event may make untrue.
func (m *memory) observe(trigger *events.Trigger, event *events.Event) {
	switch {
	case event.Type == events.KindPublish, event.Type == events.KindWaive, event.Type == events.KindLate, event.Type == events.KindTriggerTick:
	case event.Type == events.KindDelete && (!event.WasLatest || event.Restored != nil):
	case event.Type == events.KindKeysAdd && event.From.IsZero() && event.Spans == nil:
		// These keys take nothing from a slice, and its count shows whether they have added to it.
		for _, known := range m.triggers[trigger.Position] {
			known.complete = nil
		}
	default:
		m.forget(trigger)
	}
}

func (m *memory) forget(trigger *events.Trigger) { delete(m.triggers, trigger.Position) }

func (b *Binding) seriesName(i int, output partition.Key) seriesName {
	return seriesName{i, events.ViewKey("", b.edges[i].Series(output))}
}

// recall returns what is known of the series that an output reads from input i.
func (b *Binding) recall(i int, output partition.Key) (known series) {
	if b.memory != nil && len(b.memory.triggers[b.Position]) > 0 {
		if kept := b.memory.triggers[b.Position][b.seriesName(i, output)]; kept != nil {
			return *kept
		}
	}
	return known
}

// remember keeps what is known of a series, which has grown by some spans and slices.
func (b *Binding) remember(i int, output partition.Key, known series, grown int) {
	m := b.memory
	if m == nil {
		return
	}
	if m.size += max(grown, 0); m.triggers == nil || m.size > memorySize {
		m.triggers, m.size = map[uint64]map[seriesName]*series{}, 0
	}
	if m.triggers[b.Position] == nil {
		m.triggers[b.Position] = map[seriesName]*series{}
	}
	m.triggers[b.Position][b.seriesName(i, output)] = &known
}

// firstMissing returns the first partition of an output's space in input i
// that has neither a live version nor a waiver, or nil.
func (b *Binding) firstMissing(i int, output partition.Key, space *partition.Space) partition.Key {
	known := b.recall(i, output)
	before := len(known.complete) + len(known.slices)
	s := search{settled: b.orPromised(i, b.probers[i].Settled), series: known}
	var missing partition.Key
	if dims := b.definitions[i].Dims(); len(dims) > 0 && dims[0].IsTime() && (len(dims) == 1 || !dims[1].IsTime()) {
		missing = s.overTime(space)
	} else {
		// With no time key, or a second one, the clock alone may add to what was complete.
		missing = s.inSlice(space, 0)
	}
	if after := len(s.complete) + len(s.slices); after > 0 {
		b.remember(i, output, s.series, after-before)
	}
	return missing
}

// search looks for a partition without a live version, and adds to a series what it finds on the way.
type search struct {
	series
	settled func(partition.Key) bool
}

func (s *search) overTime(space *partition.Space) (missing partition.Key) {
	// Everything in the space has landed up to reached.
	var reached time.Time
	read := 0
	for resume := true; resume && missing == nil; {
		unknown := space
		if len(s.complete) > 0 || !reached.IsZero() {
			unknown = space.Narrow(partition.Filter{{Spans: outside(s.complete, reached)}})
		}
		var window partition.Window
		inWindow := 0
		resume = false
		for key := range unknown.Keys(nil) {
			if !key[0].Window.Start.Equal(window.Start) || inWindow == 0 {
				window, inWindow = key[0].Window, 0
			}
			if read, inWindow = read+1, inWindow+1; inWindow == worthRemembering {
				missing, resume = s.inSlice(space.Narrow(partition.Filter{{Spans: []partition.Window{window}}}), window.Start.UnixMicro()), true
			} else if !s.settled(key) {
				missing = key.Clone()
			}
			if reached = window.End; missing != nil {
				reached = window.Start
			}
			if resume || missing != nil {
				break
			}
		}
	}
	if read >= worthRemembering || read > 0 && len(s.complete) > 0 {
		s.complete = withSpan(s.complete, partition.Window{Start: space.Filter()[0].Spans[0].Start, End: reached})
	}
	return missing
}

// inSlice goes on from where the last search of a slice stopped.
func (s *search) inSlice(space *partition.Space, start int64) partition.Key {
	from := s.slices[start]
	reached, missing := s.advance(space, from)
	if missing == nil && from.found > 0 && reached.found != space.Count() {
		// Time, or a new key, has added partitions before the place that was remembered.
		reached, missing = s.advance(space, progress{})
	}
	if reached.found >= worthRemembering || from.found > 0 {
		if s.slices == nil {
			s.slices = map[int64]progress{}
		}
		s.slices[start] = reached
	}
	return missing
}

func (s *search) advance(space *partition.Space, from progress) (reached progress, missing partition.Key) {
	reached = progress{append(partition.Key(nil), from.last...), from.found}
	for key := range space.Keys(from.last) {
		if !s.settled(key) {
			return reached, append(partition.Key{}, key...)
		}
		reached.last, reached.found = append(reached.last[:0], key...), reached.found+1
	}
	return reached, nil
}

// outside returns all the time from a point on that some sorted spans leave free.
func outside(spans []partition.Window, from time.Time) []partition.Window {
	free := make([]partition.Window, 0, len(spans)+1)
	for _, span := range spans {
		if span.Start.After(from) {
			free = append(free, partition.Window{Start: from, End: span.Start})
		}
		if span.End.After(from) {
			from = span.End
		}
	}
	return append(free, partition.Window{Start: from, End: partition.MaxTime})
}

// withSpan adds a span to sorted ones, joined with those that it touches. It
// keeps only so many, since each search steps over them all.
func withSpan(spans []partition.Window, added partition.Window) []partition.Window {
	const mostSpans = 64
	if !added.End.After(added.Start) {
		return spans
	}
	spans = slices.DeleteFunc(slices.Clone(spans), func(span partition.Window) bool {
		if span.End.Before(added.Start) || span.Start.After(added.End) {
			return false
		}
		if span.Start.Before(added.Start) {
			added.Start = span.Start
		}
		if span.End.After(added.End) {
			added.End = span.End
		}
		return true
	})
	if len(spans) == mostSpans {
		spans = spans[1:]
	}
	at, _ := slices.BinarySearchFunc(spans, added, func(a, b partition.Window) int { return a.Start.Compare(b.Start) })
	return slices.Insert(spans, at, added)
}
