// Package timers decides which events the passing of time calls for: late and
// caught_up for deadlines, and ticks for triggers that follow the clock.
//
// A deadline is judged by the ledger as it stood at that moment, so the outcome
// does not depend on who looks, or when. The index says what has been logged
// already, and so a new term can look again and repeat nothing. A checkpoint
// now and then bounds how far back it has to look.
package timers

import (
	"container/heap"
	"errors"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// Timers holds the next deadline of each artifact and the next tick of each trigger, for one term.
// [Timers.Observe] may be called at any time; the other methods are for one goroutine.
type Timers struct {
	// Windows is how many windows one step looks at, and Checkpoint how many it takes to call for a checkpoint.
	Windows, Checkpoint int

	inbox inbox
	queue queue
	named map[name]*timer
	// recheck holds the late windows that may have caught up.
	recheck []*lateWindow
	loaded  bool
	// served is the time up to which every timer has been served, and unsaved counts the windows since the last checkpoint.
	served  time.Time
	unsaved int
}

// name is an artifact's, or a trigger's.
type name struct{ artifact, trigger string }

type timer struct {
	name
	at time.Time
	// from is the start of the first window that has yet to be served.
	from time.Time
	// position is where the trigger that the timer is for was set.
	position uint64
	index    int
}

// New returns timers that load themselves in their first step.
func New() *Timers {
	return &Timers{Windows: 512, Checkpoint: 10_000, named: map[name]*timer{}, inbox: inbox{late: map[string]map[int64]*lateWindow{}}}
}

// Alarm is when the next step will have something to do, unless [Timers.Observe] finds something sooner.
func (t *Timers) Alarm() (at time.Time, ever bool) {
	if len(t.recheck) > 0 || t.inbox.pending() {
		return time.Time{}, true
	}
	if len(t.queue) == 0 {
		return time.Time{}, false
	}
	return t.queue[0].at, true
}

// step is one call of [Timers.Step].
type step struct {
	*Timers
	view   index.View
	reader *triggers.Reader
	// left counts down the windows that the step may still look at.
	left   int
	events []*events.Event
	// logIsAhead is set after a clock that was far ahead. The times of events then do not say what had landed by a deadline.
	logIsAhead bool
}

// Step does a bounded share of what is due by now, and returns the events to log.
// They must be logged before the next step; after any failure the timers are spent.
//
// head gives the newest view, which must hold every event that is older than now.
func (t *Timers) Step(head func() index.View, now time.Time) ([]*events.Event, error) {
	// The view is taken second, so that it shows whatever has been observed.
	changed := t.inbox.take()
	view := head()
	view = view.Rewind(view.Position(), now)
	last, err := view.TimeAt(view.Position())
	if err != nil {
		return nil, err
	}
	s := &step{Timers: t, view: view, reader: triggers.At(view), left: t.Windows, logIsAhead: last.Sub(now) > time.Minute}
	if err := s.follow(changed); err != nil {
		return nil, err
	}
	for s.left > 0 && len(t.queue) > 0 && !t.queue[0].at.After(now) {
		serve, next := s.serveDeadlines, t.queue[0]
		if next.trigger != "" {
			serve = s.serveTicks
		}
		s.left--
		if err := s.unlessBroken(next.name, serve(next)); err != nil {
			return nil, err
		}
	}
	s.checkpoint()
	// Windows that catch up have a share of their own, so that neither sort of work starves the other.
	count := min(len(t.recheck), t.Windows)
	for _, window := range t.recheck[:count] {
		if err := s.checkCaughtUp(window); errors.Is(err, index.ErrRead) {
			return nil, err
		}
	}
	t.recheck = slices.Delete(t.recheck, 0, count)
	return s.events, nil
}

// follow sets the timers of whatever has changed or, at first, of everything.
func (s *step) follow(changed changes) (err error) {
	if !s.loaded {
		if s.served, err = s.view.TimersThrough(); err != nil {
			return err
		}
		artifacts, err := s.view.AllArtifacts()
		if err != nil {
			return err
		}
		for _, a := range artifacts {
			changed.names = append(changed.names, name{artifact: a.Name})
		}
		for _, trigger := range s.view.AllTriggers() {
			changed.names = append(changed.names, name{trigger: trigger.Name})
		}
	}
	for _, n := range changed.names {
		if n.trigger != "" {
			err = s.unlessBroken(n, s.scheduleTicks(n))
		} else {
			err = s.unlessBroken(n, s.scheduleDeadlines(n))
		}
		for i, writers := 0, s.view.Writers(n.artifact); i < len(writers) && err == nil && s.loaded; i++ {
			writer := name{trigger: writers[i].Name}
			err = s.unlessBroken(writer, s.scheduleTicks(writer))
		}
		if err != nil {
			return err
		}
	}
	s.loaded = true
	for _, window := range changed.windows {
		s.checkSoon(window)
	}
	for _, window := range s.inbox.lateUnder(s.view, changed.sets) {
		s.checkSoon(window)
	}
	return nil
}

// unlessBroken returns only a failure to read. Any other error is that of one
// artifact or trigger, whose timer stops until it is changed.
func (s *step) unlessBroken(n name, err error) error {
	if err == nil || errors.Is(err, index.ErrRead) {
		return err
	}
	s.stop(n)
	return nil
}

// checkpoint notes how far the timers have been served, and logs that once looking again would be much work.
func (s *step) checkpoint() {
	through := s.view.Now()
	if len(s.queue) > 0 && !s.queue[0].at.After(through) {
		through = s.queue[0].at.Add(-time.Microsecond)
	}
	if s.unsaved += s.Windows - s.left; !through.After(s.served) {
		return
	}
	if s.served = through; s.unsaved >= s.Checkpoint {
		s.events, s.unsaved = append(s.events, &events.Event{Type: events.KindTimersCheckpoint, Detail: events.Detail{Through: through}}), 0
	}
}

func (t *Timers) set(n name, from, at time.Time) {
	if known := t.named[n]; known != nil {
		known.from, known.at = from, at
		heap.Fix(&t.queue, known.index)
		return
	}
	t.named[n] = &timer{name: n, from: from, at: at}
	heap.Push(&t.queue, t.named[n])
}

func (t *Timers) stop(n name) {
	if known := t.named[n]; known != nil {
		heap.Remove(&t.queue, known.index)
		delete(t.named, n)
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// queue is a heap of timers, the soonest first.
type queue []*timer

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].at.Before(q[j].at) }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(item any) {
	item.(*timer).index = len(*q)
	*q = append(*q, item.(*timer))
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
