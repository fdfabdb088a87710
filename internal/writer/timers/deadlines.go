package timers

import (
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// lateWindow is a window that has had its late event, and not yet its caught_up.
type lateWindow struct {
	artifact string
	start    int64
	// touched is set while the window is in the inbox, whose mutex guards it.
	touched bool

	queued bool
	// gap is where the last check stopped, under the keys of checked.
	gap     partition.Key
	checked *index.Artifact
}

// dueKey returns an artifact's key that has a due, and its place. It is nil if there is none, or the artifact is retired.
func dueKey(a *index.Artifact) (dim *partition.Dimension, place int, err error) {
	if a.Due() == "" || a.Retired {
		return nil, 0, nil
	}
	definition, err := a.Definition()
	if err != nil {
		return nil, 0, err
	}
	return definition.Dims()[definition.DueKey()], definition.DueKey(), nil
}

// scheduleDeadlines sets an artifact's timer for its first deadline that has not been served.
func (s *step) scheduleDeadlines(n name) error {
	a := s.view.FindArtifact(n.artifact)
	dim, _, err := dueKey(a)
	if err != nil || !a.Declared {
		return err
	}
	// A window that was late may still catch up after its key has lost its due.
	starts, err := s.view.LateWindows(a)
	for _, start := range starts {
		s.inbox.watchAgain(a.Name, start.UnixMicro())
	}
	if dim == nil || err != nil {
		s.stop(n)
		return err
	}
	since, err := s.view.DueSince(a)
	if err == nil {
		s.setDeadline(n, dim, dim.DueBefore(latest(since, s.served)))
	}
	return err
}

func (s *step) setDeadline(n name, dim *partition.Dimension, from time.Time) {
	for next := range dim.WindowsAfter(from) {
		s.set(n, next.Window.Start, dim.Due(next.Window))
		return
	}
	s.stop(n)
}

// serveDeadlines judges those of an artifact's deadlines that have passed.
func (s *step) serveDeadlines(t *timer) error {
	a := s.view.FindArtifact(t.artifact)
	dim, place, err := dueKey(a)
	if dim == nil {
		s.stop(t.name)
		return err
	}
	since, err := s.view.DueSince(a)
	if err != nil {
		return err
	}
	from, first := t.from, len(s.events)
	for window := range dim.WindowsAfter(from) {
		due := dim.Due(window.Window)
		if due.After(s.view.Now()) || s.left <= 0 && from.After(t.from) {
			break
		}
		if from.After(t.from) {
			s.left--
		}
		// The view may show an amendment that has yet to be observed.
		if from = window.Window.End; !due.After(since) {
			continue
		}
		if err := s.judge(a, place, window, due); err != nil {
			return err
		}
	}
	if late := s.events[first:]; len(late) > 1 {
		for _, event := range late[:len(late)-1] {
			event.Deadline.More = true
		}
		late[len(late)-1].Deadline.From = late[0].Window.Start
	}
	s.setDeadline(t.name, dim, from)
	return nil
}

// judge adds a window's late event if something was missing at its deadline, unless it has had one.
func (s *step) judge(a *index.Artifact, place int, window partition.Coord, due time.Time) error {
	position, err := s.view.PositionAt(due.Add(-time.Microsecond))
	if err != nil {
		return err
	}
	if s.logIsAhead {
		position = s.view.Position()
	}
	then := s.view.Rewind(position, due)
	reader, was := triggers.At(then), then.FindArtifact(a.Name)
	expected, err := reader.Expected(was, partition.Beginning(place, window.Window))
	if err != nil {
		return err
	}
	s.unsaved += int(min(expected.Count(), 1<<30) / partitionsPerWindow)
	count, err := reader.CountGaps(was, expected)
	if count == 0 || err != nil {
		return err
	}
	if _, logged, err := s.view.LateEvent(a, window.Window.Start); logged || err != nil {
		return err
	}
	s.events = append(s.events, s.lateness(events.KindLate, a.Name, window, events.Deadline{Due: due, Count: count}))
	return nil
}

// partitionsPerWindow is how many partitions take about as long to count as one more window does.
const partitionsPerWindow = 100

func (s *step) lateness(kind events.Kind, artifact string, window partition.Coord, deadline events.Deadline) *events.Event {
	event := &events.Event{Type: kind, Version: events.Version{Artifact: artifact}, Detail: events.Detail{Deadline: &deadline, Cause: s.view.Position()}}
	event.SetKey(partition.Key{window})
	return event
}

func (s *step) checkSoon(window *lateWindow) {
	if !window.queued {
		window.queued, s.recheck = true, append(s.recheck, window)
	}
}

// checkCaughtUp adds a late window's caught_up event, if nothing of it is missing any more.
// A window that has expired, or is no longer defined, never catches up.
func (s *step) checkCaughtUp(window *lateWindow) error {
	window.queued = false
	a := s.view.FindArtifact(window.artifact)
	position, _, err := s.view.LateEvent(a, time.UnixMicro(window.start))
	if position == 0 || a.Retired {
		s.inbox.forget(window)
		return err
	}
	late, err := s.view.EventOf(a, position)
	if err != nil {
		return err
	}
	definition, err := a.Definition()
	if err != nil {
		return err
	}
	place := definition.Index(late.Partitions[0].Name)
	expected, err := s.reader.Expected(a, partition.Beginning(place, late.Window))
	if err != nil || expected.WithOptional().Empty() {
		return err
	}
	if gap, err := s.gapIn(window, a, expected); gap || err != nil {
		return err
	}
	s.inbox.forget(window)
	s.events = append(s.events, s.lateness(events.KindCaughtUp, a.Name, late.Partitions[0], events.Deadline{Due: late.Deadline.Due, Count: late.Deadline.Count}))
	return nil
}

// gapIn goes on from the window's last gap, so that a large window that fills in any order is read about twice.
func (s *step) gapIn(window *lateWindow, a *index.Artifact, expected *partition.Space) (found bool, err error) {
	last := window.gap
	if window.gap = nil; last != nil && window.checked == a {
		if window.gap, err = s.reader.FirstGap(a, expected.Narrow(last.Filter()), nil); window.gap == nil && err == nil {
			window.gap, err = s.reader.FirstGap(a, expected, last)
		}
	}
	if window.checked = a; window.gap == nil && err == nil {
		window.gap, err = s.reader.FirstGap(a, expected, nil)
	}
	return window.gap != nil, err
}
