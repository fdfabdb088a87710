package triggers

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/oklog/ulid/v2"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// newRun is the run that an event causes. name tells it from the event's other runs of that trigger.
func newRun(trigger *events.Trigger, cause *events.Event, name string, partitions ...partition.Key) *events.Run {
	run := &events.Run{
		ID: runID(trigger.Name, cause, name), Trigger: trigger.Name, State: events.Waiting, Attempts: trigger.Attempts,
		Cause: cause.Type, Position: cause.Position, Time: cause.Time, Output: trigger.Output, Partitions: partitions,
	}
	for i, key := range partitions {
		window, _ := key.Window()
		if i == 0 || window.Start.Before(run.Window.Start) {
			run.Window.Start = window.Start
		}
		if window.End.After(run.Window.End) {
			run.Window.End = window.End
		}
	}
	return run
}

// runID is a ULID whose random part is a hash, so the same cause gives the same id.
func runID(trigger string, cause *events.Event, name string) string {
	text := binary.BigEndian.AppendUint64(make([]byte, 0, 128), cause.Position)
	sum := sha256.Sum256(append(append(append(text, trigger...), ' '), name...))
	var id ulid.ULID
	_ = id.SetTime(ulid.Timestamp(cause.Time)) // fails only past the year 10889
	copy(id[6:], sum[:])
	return id.String()
}

// runsFor decides on a run for each partition that the trigger's on_republish lets run.
func (b *Binding) runsFor(head index.View, cause *events.Event, outputs []partition.Key) (decisions, error) {
	wanted := outputs[:0]
	for _, output := range outputs {
		// A run that no event could hold would stop the consumer for good.
		if events.KeyBytes(output) > events.MaxRunKeyBytes {
			return decisions{}, fmt.Errorf("a partition's values are past the limit of %s for one run", events.FormatBytes(events.MaxRunKeyBytes))
		}
		if b.OnRepublish == events.IgnoreRepublish {
			// This goes by the runs as they were at the cause, so that evaluating it again gives the same answer.
			if last, err := b.lastRun(head, output, notWithdrawn); err != nil {
				return decisions{}, err
			} else if last.State != "" {
				continue
			}
		}
		wanted = append(wanted, output)
	}
	return decisions{count: len(wanted), take: func(i int) Decision {
		output := wanted[i]
		wanted[i] = nil
		return Decision{Create: newRun(b.Trigger, cause, events.ViewKey("", output), output), OnRepublish: b.OnRepublish}
	}}, nil
}

// runsOf visits the trigger's runs for one partition, newest first.
func (b *Binding) runsOf(view index.View, output partition.Key, visit func(index.RunEntry) bool) error {
	return view.Runs(index.RunQuery{Scope: index.PartitionRuns(b.Name, b.Output, output), Descending: true}, visit)
}

// earlierRuns visits, newest first, a partition's runs whose causes came before
// this position, in the state that they had at it. One that was recorded later
// counts as waiting, so the answer does not depend on how far the consumer lags.
func (b *Binding) earlierRuns(head index.View, output partition.Key, visit func(index.RunEntry) (bool, error)) error {
	var failure error
	position := b.at.Position()
	err := b.runsOf(head, output, func(past index.RunEntry) (more bool) {
		switch {
		case past.Position >= b.before:
			return true
		case past.Created > position:
			past.State = events.Waiting
		case past.Changed > position:
			var run *events.Run
			if run, failure = b.at.RunAt(past.Created); failure != nil {
				return false
			}
			past.State = run.State
		}
		more, failure = visit(past)
		return more && failure == nil
	})
	return cmp.Or(err, failure)
}

// lastRun returns the newest of the earlier runs that counts. Its State is empty if none does.
func (b *Binding) lastRun(head index.View, output partition.Key, counts func(index.RunEntry) bool) (last index.RunEntry, err error) {
	err = b.earlierRuns(head, output, func(past index.RunEntry) (bool, error) {
		if counts(past) {
			last = past
		}
		return last.State == "", nil
	})
	return last, err
}

// notWithdrawn takes the runs that have been, or will be, attempted.
func notWithdrawn(past index.RunEntry) bool {
	return past.State != events.Superseded && past.State != events.Cancelled
}

// upToDate reports whether a run, if there is one, read for output just what a new one would.
func (b *Binding) upToDate(head index.View, past index.RunEntry, output partition.Key) (bool, error) {
	if past.State == "" {
		return false, nil
	}
	then, err := b.compiler.bindByName(head.Rewind(past.Position, past.Time), b.Name)
	if err != nil {
		return false, err
	}
	return b.sameInputs(then, output)
}
