package writer

import (
	"context"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// longestSleep bounds how long a change of the clock can go unnoticed while a timer is set.
const longestSleep = 10 * time.Second

// KeepTime logs what deadlines and the ends of windows call for, until ctx or the term
// ends. It reads outside the writer's turn, and is idle while no timer is due.
func (w *Writer) KeepTime(ctx context.Context) error {
	var outcomes []*events.Event
	for {
		// Every event after this turn is at least as late as its clock, so what is older has been decided.
		var now time.Time
		err := w.Do(ctx, func(g *Group) error {
			now = g.clock.Time.UTC().Truncate(time.Microsecond)
			return g.RecordTimers(outcomes)
		})
		if err == nil {
			err = w.config.Index.WaitFor(ctx, w.Acknowledged())
		}
		if err == nil {
			outcomes, err = w.timers.Step(func() index.View { return w.config.Index.Current().WithContext(ctx) }, now)
		}
		if err == nil && len(outcomes) == 0 {
			err = w.awaitTimer(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (w *Writer) awaitTimer(ctx context.Context) error {
	for {
		var alarm <-chan time.Time
		if at, ever := w.timers.Alarm(); ever {
			wait := at.Sub(w.config.Clock().Time)
			if wait <= 0 {
				return nil
			}
			alarm = time.After(min(wait, longestSleep))
		}
		select {
		case <-alarm:
		case <-w.timersChanged:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// RecordTimers emits what the timers have decided, unless its subject has been replaced since.
func (g *Group) RecordTimers(outcomes []*events.Event) error {
	return g.asLedger(func() error {
		for _, event := range outcomes {
			// An outcome's Cause is a position at which its trigger, or its artifact's keys, were those that it was decided for.
			decidedAt, view := event.Cause, g.View()
			if event.Trigger != "" {
				then, now := view.Rewind(decidedAt, g.Now).FindTrigger(event.Trigger), view.FindTrigger(event.Trigger)
				if triggers.Removed(view, event.Trigger, decidedAt) || now.On != then.On || now.Output != then.Output {
					continue
				}
			} else if a := view.FindArtifact(event.Artifact); a != nil && (a.Retired || a.Replaced > decidedAt) {
				continue
			}
			event.Cause = 0
			if err := g.Emit(event); err != nil {
				return err
			}
		}
		return nil
	})
}
