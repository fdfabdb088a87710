package triggers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Decisions is a list whose items are made as they are taken: it may stand for a million runs.
type Decisions struct {
	count, taken int
	make         func(i int) Decision
}

func decided(all ...Decision) Decisions {
	return Decisions{count: len(all), make: func(i int) Decision { return all[i] }}
}

// Left is how many have yet to be taken.
func (d *Decisions) Left() int { return d.count - d.taken }

// Next takes one.
func (d *Decisions) Next() Decision {
	d.taken++
	return d.make(d.taken - 1)
}

// Evaluator judges events, which it must be given in order for each trigger. The zero Evaluator is ready.
type Evaluator struct {
	compiler Compiler
	memory   memory
}

// Concerned returns the triggers for which an event may be a cause.
func Concerned(head Moment, event *events.Event) []*events.Trigger {
	at := head.At(event.Position, event.Time)
	switch event.Type {
	case events.KindPublish:
		if !event.Flagged && !event.Quiet {
			return at.Readers(event.Artifact)
		}
	case events.KindDelete:
		if !event.Removed.Flagged {
			return at.Readers(event.Artifact)
		}
	case events.KindDeclare:
		return slices.DeleteFunc(at.Readers(event.Artifact), func(t *events.Trigger) bool { return t.Output == "" })
	case events.KindKeysAdd, events.KindKeysRemove:
		concerned := slices.DeleteFunc(at.Triggers(), func(t *events.Trigger) bool { return !readsSet(at, t, event.Set) })
		slices.SortFunc(concerned, func(a, b *events.Trigger) int { return strings.Compare(a.Name, b.Name) })
		return concerned
	case events.KindBackfillStart:
		if trigger := at.Trigger(event.Trigger); trigger != nil {
			return []*events.Trigger{trigger}
		}
	}
	return nil
}

// Evaluate returns what an event means for one of the triggers that it
// concerns. Unless the event is a publish, head must show every decision
// before it. A trigger that cannot be evaluated gets a failed run that says why.
func (e *Evaluator) Evaluate(head Moment, trigger *events.Trigger, event *events.Event) Decisions {
	decisions, err := e.evaluate(head, trigger, event)
	if err == nil {
		return decisions
	}
	if event.Type == events.KindBackfillStart {
		plan := *event.Backfill
		plan.State, plan.Error = events.BackfillFailed, err.Error()
		return decided(Decision{Plan: &plan})
	}
	run := newRun(trigger, event, "failure")
	run.State, run.Error = events.Failed, fmt.Sprintf("the %s at position %d could not be evaluated: %v", event.Type, event.Position, err)
	return decided(Decision{Create: run})
}

func (e *Evaluator) evaluate(head Moment, trigger *events.Trigger, event *events.Event) (decisions Decisions, err error) {
	defer func() {
		if value := recover(); value != nil {
			decisions, err = Decisions{}, fmt.Errorf("internal error: %v", value)
		}
	}()
	position := event.Position
	switch event.Type {
	case events.KindBackfillStart:
		return e.backfill(head, trigger, event)
	case events.KindDelete:
		if event.WasLatest && event.Restored == nil {
			e.memory.forget(trigger)
		}
		if event.Unfixes {
			position-- // the keys by which to find its runs have just gone
		}
	case events.KindDeclare, events.KindKeysAdd, events.KindKeysRemove:
		// Keys that have always been expected take nothing from any space.
		if event.Type != events.KindKeysAdd || !event.From.IsZero() {
			e.memory.forget(trigger)
		}
	}
	s, err := e.compiler.Scene(head.At(position, event.Time), trigger)
	if err != nil {
		return Decisions{}, err
	}
	s.memory, s.at = &e.memory, head.At(event.Position, event.Time)
	err = s.probing(func() (err error) {
		switch event.Type {
		case events.KindPublish:
			decisions, err = s.landed(event)
		case events.KindDelete:
			decisions, err = s.deleted(head, event)
		default:
			decisions, err = s.keysChanged(head, event)
		}
		return err
	})
	return decisions, err
}

// landed runs each ready partition that reads the one that the event changed.
func (s *Scene) landed(event *events.Event) (Decisions, error) {
	changed := event.Partitions
	if event.Removed != nil {
		changed = event.Removed.Partitions
	}
	outputs, err := s.Outputs(event.Artifact, changed)
	if err != nil {
		return Decisions{}, err
	}
	var chosen []partition.Key
	for _, output := range outputs {
		due, err := s.ready(output)
		if due {
			due, err = s.Reads(output, event.Artifact, changed)
		}
		if err != nil {
			return Decisions{}, err
		}
		if due {
			chosen = append(chosen, output)
		}
	}
	return s.runsFor(event, chosen)
}
