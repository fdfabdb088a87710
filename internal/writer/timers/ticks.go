package timers

import (
	"errors"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// bindTicking returns a trigger that follows the clock. For any other it stops the timer, and returns nil.
func (s *step) bindTicking(n name) (b *triggers.Binding, err error) {
	if trigger := s.view.FindTrigger(n.trigger); trigger != nil && triggers.Ticks(trigger) {
		if b, err = s.reader.Bind(n.trigger); err != nil || b.Clock() != nil {
			return b, err
		}
	}
	s.stop(n)
	return nil, nil
}

// firstUnserved is the time after which the first window that a trigger has had no tick for ends.
func (s *step) firstUnserved(b *triggers.Binding) (time.Time, error) {
	last, err := s.view.LastTick(b.Trigger)
	if err != nil || b.On == events.OnEnded {
		return latest(last, b.EndedSince), err
	}
	// A chain has a tick only where it needs one, so the checkpoint speaks for the rest.
	created, err := s.view.TimeAt(b.Created)
	return latest(last, b.Clock().WindowAt(latest(created, s.served)).End), err
}

// scheduleTicks sets a trigger's timer for its first window that has not been served.
func (s *step) scheduleTicks(n name) error {
	b, err := s.bindTicking(n)
	if b == nil {
		return err
	}
	from, err := s.firstUnserved(b)
	if err == nil {
		s.setTick(n, b, from, time.Time{})
	}
	return err
}

func (s *step) setTick(n name, b *triggers.Binding, from, notBefore time.Time) {
	for next := range b.Clock().WindowsAfter(from) {
		if b.On == events.OnEnded {
			s.set(n, next.Window.Start, next.Window.End)
		} else {
			s.set(n, next.Window.Start, latest(next.Window.Start, notBefore))
		}
		s.named[n].position = b.Position
		return
	}
	s.stop(n)
}

// serveTicks adds a tick for the next window that has ended or, for a chain, one for all that have begun.
func (s *step) serveTicks(t *timer) error {
	b, err := s.bindTicking(t.name)
	if b == nil {
		return err
	}
	if b.Position != t.position {
		return s.scheduleTicks(t.name) // The view shows a change that has yet to be observed.
	}
	now := s.view.Now()
	tick := &events.Event{Type: events.KindTriggerTick, Detail: events.Detail{Trigger: b.Name, Cause: b.Position}}
	if b.On == events.OnEnded {
		for window := range b.Clock().WindowsAfter(t.from) {
			if !window.Window.End.After(now) {
				tick.Window, t.from, s.events = window.Window, window.Window.End, append(s.events, tick)
			}
			break
		}
		s.setTick(t.name, b, t.from, time.Time{})
		return nil
	}
	tick.Window = partition.Window{Start: t.from, End: b.Clock().WindowAt(now).End}
	needs, err := b.NeedsTick(tick.Window)
	if errors.Is(err, index.ErrRead) {
		return err
	}
	// Where the trigger is at fault, its tick makes the failed run that says so.
	if needs || err != nil {
		s.events = append(s.events, tick)
	}
	s.setTick(t.name, b, tick.Window.End, now.Add(partition.MinTimedWindow))
	return nil
}
