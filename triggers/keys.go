package triggers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// keysChanged runs the partitions that a change of keys has completed. Those
// that it has only just defined are left to a backfill. It cancels the waiting
// runs of those that it takes away, whose outputs could only be flagged.
func (b *Binding) keysChanged(head index.View, event *events.Event) (decisions, error) {
	before, err := b.preceding(event)
	if before == nil {
		return decisions{}, err
	}
	before.memory = new(memory)
	changed, err := before.changedBy(event, b.at)
	if err != nil {
		return decisions{}, err
	}
	counts, err := head.RunCounts(index.TriggerRuns(b.Name))
	if err != nil {
		return decisions{}, err
	}
	var chosen []partition.Key
	var cancelled []Decision
	filters := before.affectedBy(changed)
	for i, filter := range filters {
		err := b.eachFormer(before, filter, func(output partition.Key, kept bool) (err error) {
			if slices.ContainsFunc(filters[:i], func(earlier partition.Filter) bool { return earlier.Contains(output) }) {
				return nil
			}
			if !kept {
				if counts.Of(events.Waiting) > 0 {
					cancelled, err = b.appendCancellations(cancelled, head, output)
				}
				return err
			}
			due, err := b.completed(head, before, changed, output)
			if due {
				chosen = append(chosen, output.Clone())
			}
			return err
		})
		if err != nil {
			return decisions{}, err
		}
	}
	runs, err := b.runsFor(head, event, chosen)
	return runs.after(cancelled), err
}

// appendCancellations cancels the waiting runs that have one partition and no other.
func (b *Binding) appendCancellations(all []Decision, head index.View, output partition.Key) ([]Decision, error) {
	err := b.earlierRuns(head, output, func(past index.RunEntry) (bool, error) {
		if past.State != events.Waiting {
			return true, nil
		}
		run, err := head.RunAt(past.Created)
		if err == nil && len(run.Partitions) == 1 {
			all = append(all, Decision{Cancel: run.ID, Reason: "its partition is no longer expected"})
		}
		return true, err
	})
	return all, err
}

// eachFormer visits the outputs within a filter that were defined before, and says whether each still is.
func (b *Binding) eachFormer(before *Binding, filter partition.Filter, visit func(output partition.Key, kept bool) error) error {
	// A span in the filter must not move the beginning of a time key that declares none.
	values := slices.Clone(filter)
	for i := range values {
		values[i].Spans = nil
	}
	waiting, err := before.Definition().Defined(values, outputWorld{before.output, before})
	if err != nil {
		return err
	}
	defined, err := b.Definition().Defined(values, outputWorld{b.output, b})
	if err != nil {
		return err
	}
	waiting, defined = waiting.Narrow(filter).WithOptional(), defined.WithOptional()
	if count := waiting.Count(); count > events.MaxBackfill {
		return fmt.Errorf("it may complete any of %d partitions of %s, past the limit of %s; run those that it did with a backfill",
			count, b.Output, events.FormatCount(events.MaxBackfill))
	}
	return before.probing(func() error {
		for output := range waiting.Keys(nil) {
			err := b.at.Step()
			if err == nil {
				err = visit(output, defined.Contains(output))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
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

// inputChange takes the partitions of one input that a change of keys may have made expected, or no longer expected.
type inputChange struct {
	input  int
	filter partition.Filter
	// ofMembers is set where the input has the same windows as it had.
	ofMembers bool
}

// changedBy returns what an event has changed of the inputs. The binding is from before it, and the view from after.
func (b *Binding) changedBy(event *events.Event, after index.View) (changed []inputChange, err error) {
	for i, input := range b.Inputs {
		old := b.definitions[i]
		for n, dim := range old.Dims() {
			if event.Set == "" || dim.Spec().Set != event.Set {
				continue
			}
			change := inputChange{i, old.Only(n, partition.Match{Values: event.Keys}), true}
			if newcomers, err := b.areNewcomers(event, change, after); err != nil {
				return nil, err
			} else if !newcomers {
				changed = append(changed, change)
			}
		}
		if input.Artifact != event.Artifact {
			continue
		}
		now, err := after.FindArtifact(input.Artifact).Definition()
		if err != nil {
			return nil, err
		}
		for _, filter := range old.Differences(now) {
			changed = append(changed, inputChange{i, filter, !filter.TakesAll() && old.SameWindows(now, filter)})
		}
	}
	return changed, nil
}

// areNewcomers reports whether an event's keys were not in their set, and have
// nothing live in an input. Such keys only give outputs more to wait for.
func (b *Binding) areNewcomers(event *events.Event, change inputChange, after index.View) (bool, error) {
	members, err := b.at.SetMembers(event.Set)
	if err != nil || slices.ContainsFunc(event.Keys, members.Has) {
		return false, err
	}
	none := true
	err = after.Landed(b.sources[change.input].stored, change.filter, func(partition.Key, uint64) bool {
		none = false
		return false
	})
	return none, err
}

// affectedBy returns filters that take the outputs which may read what has changed.
func (b *Binding) affectedBy(changed []inputChange) (filters []partition.Filter) {
	for _, change := range changed {
		filter := b.edges[change.input].Reached(change.filter)
		if filter.TakesAll() {
			return []partition.Filter{nil}
		}
		filters = append(filters, filter)
	}
	return filters
}

// completed reports whether a partition has become ready, on inputs that are news to the trigger.
func (b *Binding) completed(head index.View, before *Binding, changed []inputChange, output partition.Key) (bool, error) {
	if waited, err := before.waitsFor(changed, output); !waited {
		return false, err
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

// waitsFor reports whether a partition may lack an input among those that have
// changed, or has an input that maps to nothing. No other can be completed by
// the change, and this reads only the inputs under the changed members.
func (b *Binding) waitsFor(changed []inputChange, output partition.Key) (bool, error) {
	for _, change := range changed {
		i := change.input
		if b.Inputs[i].Optional {
			continue
		}
		space, err := b.inputSpace(i, output)
		if err != nil || space.Empty() || !change.ofMembers {
			return err == nil, err
		}
		s := search{settled: b.probers[i].Settled}
		if _, missing := s.advance(space.Narrow(change.filter), progress{}); missing != nil {
			return true, nil
		}
		if owed, err := b.firstOwed(i, space.Narrow(change.filter)); owed != nil || err != nil {
			return err == nil, err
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
