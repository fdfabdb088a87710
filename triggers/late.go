package triggers

import (
	"cmp"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// A late event is a cause twice over: it runs a trigger on lateness, and it ends
// the wait of an input that waits only until its deadline.

// lateWindows is the span of the windows that a late event speaks for, with those logged together before it.
func lateWindows(event *events.Event) partition.Window {
	return partition.Window{Start: cmp.Or(event.Deadline.From, event.Window.Start), End: event.Window.End}
}

// waitsUntilDue reports whether a trigger waits for an artifact only until its deadlines.
func waitsUntilDue(trigger *events.Trigger, artifact string) bool {
	for _, input := range trigger.Inputs {
		if input.Artifact == artifact && input.WaitUntil == events.UntilDue {
			return true
		}
	}
	return false
}

// missedDeadline decides what a late event runs.
func (b *Binding) missedDeadline(head index.View, event *events.Event) (decisions, error) {
	late, reader := b.at.FindArtifact(event.Artifact), At(b.at)
	definition, err := late.Definition()
	if err != nil || definition.DueKey() < 0 {
		return decisions{}, err
	}
	space, err := reader.Expected(late, partition.Beginning(definition.DueKey(), lateWindows(event)))
	if err != nil {
		return decisions{}, err
	}
	if b.On == events.OnLate {
		return b.runForLate(reader, event, space.Narrow(b.where))
	}
	outputs, err := b.releasedBy(head, reader, late, space)
	if err != nil {
		return decisions{}, err
	}
	return b.runsFor(head, event, outputs)
}

// runForLate makes one run of the gaps in a space. It lists as many as a run can hold, and counts them all.
func (b *Binding) runForLate(reader *Reader, event *events.Event, space *partition.Space) (decisions, error) {
	var late []partition.Key
	bytes := 0
	err := reader.Gaps(b.output.stored, space, nil, func(key partition.Key) bool {
		if bytes += events.KeyBytes(key); bytes <= events.MaxRunKeyBytes {
			late = append(late, key.Clone())
		}
		return bytes < events.MaxRunKeyBytes && len(late) < events.MaxRunPartitions
	})
	if len(late) == 0 || err != nil {
		return decisions{}, err
	}
	run := newRun(b.Trigger, event, "late", late...)
	run.LateCount, err = reader.CountGaps(b.output.stored, space)
	return decided(Decision{Create: run, OnRepublish: events.RunEach}), err
}

// releasedBy returns the partitions that read a gap in a space, are ready without it, and have not run so yet.
func (b *Binding) releasedBy(head index.View, reader *Reader, late *index.Artifact, space *partition.Space) (ready []partition.Key, failure error) {
	seen := partitionSet{}
	err := reader.Gaps(late, space, nil, func(gap partition.Key) bool {
		var outputs []partition.Key
		outputs, failure = b.outputs(late.Name, gap)
		for n := 0; n < len(outputs) && failure == nil; n++ {
			if seen.has(outputs[n]) {
				continue
			}
			var runs bool
			if runs, failure = b.reads(outputs[n], late.Name, gap); runs {
				seen.add(outputs[n])
				runs, failure = b.readyOnNewInputs(head, outputs[n])
			}
			if runs {
				ready = append(ready, outputs[n])
			}
		}
		return failure == nil
	})
	return ready, cmp.Or(err, failure)
}

// readyOnNewInputs reports whether a partition is ready, and its last run read something else.
func (b *Binding) readyOnNewInputs(head index.View, output partition.Key) (bool, error) {
	if ready, err := b.ready(output); !ready {
		return false, err
	}
	last, err := b.lastRun(head, output, notWithdrawn)
	if err != nil {
		return false, err
	}
	current, err := b.upToDate(head, last, output)
	return !current && err == nil, err
}

// gapBeforeDue is [Binding.gapIn] for an input that waits until due and lacks
// something. Only what is not late yet holds the output up, if anything has landed.
func (b *Binding) gapBeforeDue(i int, output partition.Key, space *partition.Space) (*gap, error) {
	key := b.definitions[i].DueKey()
	awaited := b.notLateYet(i, space)
	var missing partition.Key
	var err error
	if key == 0 && (len(b.definitions[i].Dims()) == 1 || !b.definitions[i].Dims()[1].IsTime()) {
		missing = b.firstMissing(i, output, awaited)
	} else {
		// What is remembered of a search holds only for a space that grows, and this one shrinks.
		_, missing = (&search{settled: b.orPromised(i, b.probers[i].Settled)}).advance(awaited, progress{})
	}
	if missing == nil {
		missing, err = b.firstOwed(i, awaited)
	}
	if missing != nil || err != nil {
		return &gap{i, missing}, err
	}
	if fed, err := b.anyLanded(i, space); !fed {
		return &gap{input: i}, err
	}
	return nil, nil
}

// notLateYet returns the part of a space of input i whose deadline has not passed.
func (b *Binding) notLateYet(i int, space *partition.Space) *partition.Space {
	key := b.definitions[i].DueKey()
	return space.Narrow(partition.Beginning(key, partition.Window{Start: b.definitions[i].Dims()[key].DueBefore(b.at.Now()), End: partition.MaxTime}))
}

// stopsWaiting reports whether input i waits only until due. It waits as any other while its artifact has no due.
func (b *Binding) stopsWaiting(i int) bool {
	return b.Inputs[i].WaitUntil == events.UntilDue && b.definitions[i].DueKey() >= 0
}

// Missing visits the partitions of input i that a run has stopped waiting for, once each, until visit returns false.
func (in *Inputs) Missing(i int, visit func(partition.Key) bool) error {
	b, seen := in.binding, partitionSet{}
	for more, n := b.Output != "" && b.stopsWaiting(i), 0; more && n < len(in.partitions); n++ {
		space, err := b.inputSpace(i, in.partitions[n])
		if err == nil {
			err = At(b.sources[i].view).Gaps(b.sources[i].stored, space, nil, func(key partition.Key) bool {
				if seen.has(key) {
					return true
				}
				if len(in.partitions) > 1 {
					seen.add(key)
				}
				more = visit(key.Clone())
				return more
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkTiming refuses a trigger whose artifacts lack the deadlines or the windows that it goes by.
func checkTiming(at index.View, trigger *events.Trigger) error {
	for _, input := range trigger.Inputs {
		a, needs := at.FindArtifact(input.Artifact), "wait_until"
		if trigger.On == events.OnLate {
			needs = "on: late"
		} else if input.WaitUntil == "" {
			continue
		}
		if a == nil || a.Due() == "" {
			return events.Conflict("trigger %s: %s needs a due on a time key of %s; declare one first, as in date=day,due=7h", trigger.Name, needs, input.Artifact)
		}
	}
	output := at.FindArtifact(trigger.Output)
	if trigger.On != events.OnEnded || output == nil {
		return nil
	}
	timeKeys := 0
	for _, spec := range output.Keys {
		if spec.Kind == partition.Interval && spec.Seconds < partition.MinTimedWindow.Seconds() {
			return events.Conflict("trigger %s: on: ended needs windows of at least %s", trigger.Name, partition.MinTimedWindow)
		}
		if spec.Kind.IsTime() {
			timeKeys++
		}
	}
	if timeKeys != 1 {
		return events.Conflict("trigger %s: on: ended needs an output with one time key, and %s has %d", trigger.Name, output.Name, timeKeys)
	}
	return nil
}
