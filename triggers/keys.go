package triggers

import (
	"cmp"
	"fmt"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// keysChanged runs the partitions that a change of keys has completed. Those
// that it has only just defined are left to a backfill.
func (b *Binding) keysChanged(head index.View, event *events.Event) (decisions, error) {
	before, err := b.preceding(event)
	if before == nil {
		return decisions{}, err
	}
	before.memory = new(memory)
	filter := b.affectedBy(event)
	waiting, err := before.Definition().Defined(filter, outputWorld{before.output, before})
	if err != nil {
		return decisions{}, err
	}
	defined, err := b.Definition().Defined(filter, outputWorld{b.output, b})
	if err != nil {
		return decisions{}, err
	}
	waiting, defined = waiting.WithOptional(), defined.WithOptional()
	if count := waiting.Count(); count > events.MaxBackfill {
		return decisions{}, fmt.Errorf("it may complete any of %d partitions of %s, past the limit of %s; run those that it did with a backfill",
			count, b.Output, events.FormatCount(events.MaxBackfill))
	}
	var chosen []partition.Key
	err = before.probing(func() error {
		for output := range waiting.Keys(nil) {
			if err := b.at.Step(); err != nil {
				return err
			}
			if !defined.Contains(output) {
				continue
			}
			if due, err := b.completed(head, before, event, output); err != nil {
				return err
			} else if due {
				chosen = append(chosen, output.Clone())
			}
		}
		return nil
	})
	if err != nil {
		return decisions{}, err
	}
	return b.runsFor(head, event, chosen)
}

// preceding returns the trigger as it was before an event, or before the event's
// atomic batch. It is nil where none of today's partitions can have been waiting.
func (b *Binding) preceding(event *events.Event) (*Binding, error) {
	at := b.at.Rewind(cmp.Or(event.Batch, event.Position)-1, b.at.Now())
	trigger := at.FindTrigger(b.Name)
	if trigger == nil || trigger.Output != b.Output {
		return nil, nil
	}
	before, err := b.compiler.bind(at, trigger)
	if events.IsProblem(err) {
		return nil, nil // The change has mended a broken trigger.
	}
	if err != nil || !b.output.stored.SameRows(before.output.stored) {
		return nil, err
	}
	return before, nil
}

// affectedBy narrows the outputs to the changed members of a set, where every
// input pairs that set with the same key of the output.
func (b *Binding) affectedBy(event *events.Event) partition.Filter {
	if event.Set == "" {
		return nil
	}
	paired := -1
	for i, input := range b.Inputs {
		for _, dim := range b.definitions[i].Dims() {
			if dim.Spec().Set != event.Set {
				continue
			}
			n := b.Definition().Index(dim.Name())
			if n < 0 || paired >= 0 && n != paired || input.Mapping != nil && input.Mapping.Kind != partition.MapIdentity {
				return nil
			}
			paired = n
		}
	}
	filter := make(partition.Filter, len(b.Definition().Dims()))
	filter[paired].Values = event.Keys
	return filter
}

// completed reports whether a partition has become ready, on inputs that are news to the trigger.
func (b *Binding) completed(head index.View, before *Binding, event *events.Event, output partition.Key) (bool, error) {
	if event.Set != "" {
		if waited, err := before.waitsForMembers(event, output); !waited {
			return false, err
		}
	}
	if ready, err := b.ready(output); !ready {
		return false, err
	}
	if was, err := before.ready(output); was || err != nil {
		return false, err
	}
	last, err := b.lastRun(head, output, notWithdrawn)
	if err != nil {
		return false, err
	}
	var known bool
	if last.State != "" {
		known, err = b.upToDate(head, last, output)
	} else {
		known, err = b.wasThePast(before.Trigger, output)
	}
	return !known, err
}

// waitsForMembers reports whether a partition lacks an input under one of the
// keys that an event changes, or has an input that maps to nothing. No other
// can be completed by it, and this reads only the inputs under those keys.
func (b *Binding) waitsForMembers(event *events.Event, output partition.Key) (bool, error) {
	for i, input := range b.Inputs {
		dims := b.definitions[i].Dims()
		for n, dim := range dims {
			if input.Optional || dim.Spec().Set != event.Set {
				continue
			}
			space, err := b.edges[i].Inputs(output, b.sources[i])
			if err != nil || space.Empty() {
				return err == nil, err
			}
			changed := make(partition.Filter, len(dims))
			changed[n].Values = event.Keys
			s := search{live: b.probers[i].Live}
			if _, missing := s.advance(space.Narrow(changed), progress{}); missing != nil {
				return true, nil
			}
			if owed, err := b.firstOwed(i, space.Narrow(changed)); owed != nil || err != nil {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// wasThePast reports whether a partition was ready, on these same inputs, when
// the trigger was set. Adding a key and removing it must not run all history.
func (b *Binding) wasThePast(trigger *events.Trigger, output partition.Key) (past bool, err error) {
	set, err := b.at.BatchEnd(trigger.Position)
	if err != nil {
		return false, err
	}
	then, err := b.compiler.bind(b.at.Rewind(set, b.at.Now()), trigger)
	if err != nil {
		return false, err
	}
	err = then.probing(func() (err error) {
		if past, err = then.ready(output); past {
			past, err = b.sameInputs(then, output)
		}
		return err
	})
	return past, err
}
