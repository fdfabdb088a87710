package triggers

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// evaluator judges events, which it must be given in order for each trigger. The zero evaluator is ready.
type evaluator struct {
	compiler compiler
	memory   memory
}

// evaluate returns what an event means for one of the triggers that it concerns.
// Unless the event is a publish, head must show every decision before it.
//
// A trigger that is at fault gets a failed run that says why. The only error is
// [index.ErrRead], after which the event must be evaluated again.
func (e *evaluator) evaluate(head index.View, trigger *events.Trigger, event *events.Event) (decisions, error) {
	result, err := e.decide(head, trigger, event)
	if err == nil || errors.Is(err, index.ErrRead) {
		return result, err
	}
	if event.Type == events.KindBackfillStart {
		return failedPlan(event, err.Error()), nil
	}
	run := newRun(trigger, event, "failure")
	run.State, run.Error = events.Failed, fmt.Sprintf("the %s at position %d could not be evaluated: %v", event.Type, event.Position, err)
	return decided(Decision{Create: run}), nil
}

func failedPlan(start *events.Event, cause string) decisions {
	plan := *start.Backfill
	plan.State, plan.Error = events.BackfillFailed, cause
	return decided(Decision{Plan: &plan})
}

func (e *evaluator) decide(head index.View, trigger *events.Trigger, event *events.Event) (result decisions, err error) {
	// A fault in one trigger's evaluation must not stop the others at every start.
	defer func() {
		if value := recover(); value != nil {
			result, err = decisions{}, fmt.Errorf("internal error: %v", value)
		}
	}()
	if event.Type == events.KindBackfillStart {
		return e.backfill(head, trigger, event)
	}
	e.memory.observe(trigger, event)
	position := event.Position
	if event.Unfixes {
		position = cmp.Or(event.Batch, position) - 1 // This delete took away the keys by which its runs are found.
	}
	b, err := e.compiler.bind(head.Rewind(position, event.Time), trigger)
	if err != nil {
		return decisions{}, err
	}
	b.memory, b.at, b.before = &e.memory, head.Rewind(event.Position, event.Time), event.Position
	err = b.probing(func() error {
		waivers, err := b.passOnWaivers(event)
		if err == nil {
			result, err = b.runsCausedBy(head, event)
		}
		result = result.after(waivers)
		return err
	})
	return result, err
}

func (b *Binding) runsCausedBy(head index.View, event *events.Event) (decisions, error) {
	switch event.Type {
	case events.KindPublish:
		if event.Quiet {
			return decisions{}, nil
		}
		return b.landed(head, event)
	case events.KindDelete:
		return b.deleted(head, event)
	case events.KindWaive, events.KindUnwaive:
		outputs, err := b.waiverChanged(event)
		if err != nil {
			return decisions{}, err
		}
		return b.runsFor(head, event, outputs)
	case events.KindLate:
		return b.missedDeadline(head, event)
	case events.KindTriggerTick:
		return b.ticked(head, event)
	case events.KindTriggerSet:
		return decisions{}, nil
	default:
		return b.keysChanged(head, event)
	}
}

// landed runs each ready partition that reads the one that the event changed.
func (b *Binding) landed(head index.View, event *events.Event) (decisions, error) {
	outputs, err := b.readyReaders(event)
	if err != nil {
		return decisions{}, err
	}
	return b.runsFor(head, event, outputs)
}

// readyReaders returns the ready partitions that read the one that an event changed.
func (b *Binding) readyReaders(event *events.Event) (ready []partition.Key, err error) {
	changed := event.Partitions
	if event.Removed != nil {
		changed = event.Removed.Partitions
	}
	if b.Output == "" {
		if b.passes(changed) && b.probers[0].Live(changed) != 0 {
			ready = append(ready, changed)
		}
		return ready, nil
	}
	spaces, err := b.readerSpaces(event.Artifact, changed)
	for i := 0; i < len(spaces) && err == nil; i++ {
		err = b.eachReady(spaces[i], func(output partition.Key) error {
			reads, err := b.reads(output, event.Artifact, changed)
			if reads && !anyContains(spaces[:i], output) {
				ready = append(ready, output.Clone())
			}
			return err
		})
	}
	return ready, err
}
