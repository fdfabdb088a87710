package ledger

import (
	"context"
	"errors"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// TriggerLookup finds the triggers that requests are about, to judge who may send them.
type TriggerLookup struct {
	view func() (index.View, error)
}

// Triggers returns a lookup of the present, which reads nothing until it is asked.
func (l *Ledger) Triggers(ctx context.Context) TriggerLookup {
	return TriggerLookup{func() (index.View, error) { return l.Read(ctx) }}
}

// TriggersIn returns a lookup of one moment.
func TriggersIn(view index.View) TriggerLookup {
	return TriggerLookup{func() (index.View, error) { return view, nil }}
}

// OfName returns a trigger, or nil.
func (t TriggerLookup) OfName(name string) (*events.Trigger, error) {
	view, err := t.view()
	if err != nil {
		return nil, err
	}
	return view.FindTrigger(name), nil
}

// OfRun returns a run's trigger as it was at the run's cause, or nil.
func (t TriggerLookup) OfRun(id string) (*events.Trigger, error) {
	view, err := t.view()
	if err != nil {
		return nil, err
	}
	run, err := view.FindRun(id)
	if errors.Is(err, events.ErrUnknown) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return view.Rewind(run.Position, view.Now()).FindTrigger(run.Trigger), nil
}
