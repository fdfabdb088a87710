package ledger

import (
	"context"

	"github.com/partledger/partledger/events"
)

// TriggerLookup finds the triggers that requests are about, to judge who may send them.
type TriggerLookup struct {
	ledger *Ledger
	ctx    context.Context
}

// Triggers returns a lookup that reads nothing until it is asked.
func (l *Ledger) Triggers(ctx context.Context) *TriggerLookup {
	return &TriggerLookup{ledger: l, ctx: ctx}
}

// OfName returns a trigger, or nil.
func (t *TriggerLookup) OfName(string) (*events.TriggerSpec, error) { return nil, nil }

// OfRun returns a run's trigger, or nil.
func (t *TriggerLookup) OfRun(string) (*events.TriggerSpec, error) { return nil, nil }
