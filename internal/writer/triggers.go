package writer

import (
	"bytes"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// setTrigger leaves a replaced trigger paused if it was, and its open runs as they are.
func (g *Group) setTrigger(request *events.TriggerSet) (events.Verdict, error) {
	view := g.View()
	trigger := &events.Trigger{TriggerSpec: request.WithDefaults(), Position: view.Position() + 1, Created: view.Position() + 1}
	if trigger.On == events.OnEnded {
		trigger.EndedSince = g.Now
	}
	if old := view.FindTrigger(trigger.Name); old != nil {
		if same, err := sameSpec(old.TriggerSpec, trigger.TriggerSpec); same || err != nil {
			return events.Verdict{Status: events.Unchanged, Position: old.Position}, err
		}
		trigger.Paused, trigger.Created = old.Paused, old.Created
		if old.On == trigger.On && old.Output == trigger.Output {
			trigger.EndedSince = old.EndedSince
		}
	}
	trigger.NumericRanges = triggers.NeedsNumericRanges(view, trigger)
	err := triggers.Check(view, trigger)
	if err == nil {
		err = checkOnce(g, request, func(view index.View) error { return triggers.CheckFanOut(view, trigger) })
	}
	if err != nil {
		return events.Verdict{}, err
	}
	return g.accept(triggerEvent(events.KindTriggerSet, trigger))
}

func sameSpec(a, b events.TriggerSpec) (bool, error) {
	first, err := events.EncodeRequest(&events.TriggerSet{TriggerSpec: a})
	if err != nil {
		return false, err
	}
	second, err := events.EncodeRequest(&events.TriggerSet{TriggerSpec: b})
	return bytes.Equal(first, second), err
}

func triggerEvent(kind events.Kind, trigger *events.Trigger) *events.Event {
	return &events.Event{Type: kind, Detail: events.Detail{Trigger: trigger.Name, Definition: trigger}}
}

func (g *Group) removeTrigger(name string) (events.Verdict, error) {
	trigger, err := g.View().Trigger(name)
	if err != nil {
		return events.Verdict{}, err
	}
	return g.acceptAndCancel(triggerEvent(events.KindTriggerRemove, trigger))
}

// pauseTrigger pauses or resumes.
func (g *Group) pauseTrigger(kind events.Kind, name string) (events.Verdict, error) {
	trigger, err := g.View().Trigger(name)
	if err != nil {
		return events.Verdict{}, err
	}
	next := *trigger
	if next.Paused = kind == events.KindTriggerPause; next.Paused == trigger.Paused {
		return events.Verdict{Status: events.Unchanged, Position: g.View().TriggerChanged(name)}, nil
	}
	return g.accept(triggerEvent(kind, &next))
}

// startBackfill records the wish. The consumer plans it when it gets there.
func (g *Group) startBackfill(request *events.BackfillStart) (events.Verdict, error) {
	if request.DryRun {
		return events.Verdict{}, events.Malformed("backfill.start: dry_run has no verdict to give; post it to /v1/backfills")
	}
	view := g.View()
	backfill := &events.Backfill{ID: events.NewID(), BackfillSpec: request.WithDefaults(), State: events.BackfillPlanning, Position: view.Position() + 1}
	err := checkOnce(g, request, func(view index.View) error {
		binding, err := triggers.At(view).Bind(request.Trigger)
		if err != nil {
			return err
		}
		return binding.CheckBackfill(backfill.BackfillSpec)
	})
	var trigger *events.Trigger
	if err == nil {
		trigger, err = view.Trigger(request.Trigger)
	}
	if err != nil {
		return events.Verdict{}, err
	}
	backfill.Chain = trigger.ReadsItself()
	return g.accept(backfillEvent(events.KindBackfillStart, backfill))
}

func (g *Group) cancelBackfill(id string) (events.Verdict, error) {
	backfill, err := g.View().BackfillProgress(id)
	if err != nil {
		return events.Verdict{}, err
	}
	switch backfill.State {
	case events.BackfillCancelled:
		return events.Verdict{Status: events.Unchanged, Backfill: id}, nil
	case events.BackfillDone, events.BackfillFailed:
		return events.Verdict{}, events.Conflict("backfill %s has ended already, as %s", id, backfill.State)
	}
	backfill.State, backfill.Progress = events.BackfillCancelled, nil
	return g.acceptAndCancel(backfillEvent(events.KindBackfillCancel, backfill))
}

func backfillEvent(kind events.Kind, backfill *events.Backfill) *events.Event {
	return &events.Event{Type: kind, Detail: events.Detail{Trigger: backfill.Trigger, Backfill: backfill}}
}

// acceptAndCancel accepts an event that withdraws runs, and cancels the first of
// them with it. None of the others can start, and [Writer.Tend] cancels them.
func (g *Group) acceptAndCancel(event *events.Event) (events.Verdict, error) {
	verdict, err := g.accept(event)
	if err == nil && g.queue != nil && !g.tentative {
		err = g.cancelWithdrawn()
	}
	return verdict, err
}
