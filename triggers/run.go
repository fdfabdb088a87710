package triggers

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// newRun is the run that an event causes. name tells it from the event's other runs of that trigger.
func newRun(trigger *events.Trigger, cause *events.Event, name string, partitions ...partition.Key) *events.Run {
	run := &events.Run{
		ID: runID(trigger.Name, cause, name), Trigger: trigger.Name, State: events.Waiting, Attempts: trigger.Attempts,
		Cause: cause.Type, Position: cause.Position, Time: cause.Time, Revision: trigger.Revision, Output: trigger.Output, Partitions: partitions,
		Chain: trigger.ReadsItself(),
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

// runsFor decides on a run for each of some ready partitions that a cause may run.
func (b *Binding) runsFor(head index.View, cause *events.Event, outputs []partition.Key) (decisions, error) {
	if len(outputs) == 0 {
		return decisions{}, nil
	}
	byBackfill, err := b.landedByBackfill(cause)
	if err != nil {
		return decisions{}, err
	}
	depthOf, err := b.depthsAfter(cause)
	if err != nil {
		return decisions{}, err
	}
	wanted, depths := outputs[:0], make([]int, 0, len(outputs))
	for _, output := range outputs {
		if runs, err := b.mayRun(head, cause, byBackfill, output); err != nil {
			return decisions{}, err
		} else if !runs {
			continue
		}
		depth, err := depthOf(output)
		if err != nil {
			return decisions{}, err
		}
		wanted, depths = append(wanted, output), append(depths, depth)
	}
	return decisions{count: len(wanted), take: func(i int) Decision {
		run := newRun(b.Trigger, cause, events.ViewKey("", wanted[i]), wanted[i])
		wanted[i] = nil
		if setDepth(run, depths[i], cause); b.DelaySeconds > 0 && run.State == events.Waiting {
			run.NotBefore = cause.Time.Add(time.Duration(b.DelaySeconds * float64(time.Second))).Truncate(time.Microsecond)
		}
		return Decision{Create: run, OnRepublish: b.OnRepublish}
	}}, nil
}

// mayRun applies the trigger's on_republish, and the rules of chains, to one ready partition.
func (b *Binding) mayRun(head index.View, cause *events.Event, byBackfill bool, output partition.Key) (bool, error) {
	// A run that no event could hold would stop the consumer for good.
	if events.KeyBytes(output) > events.MaxRunKeyBytes {
		return false, fmt.Errorf("a partition's values are past the limit of %s for one run", events.FormatBytes(events.MaxRunKeyBytes))
	}
	if b.ReadsItself() {
		if goesOn, err := b.chainGoesOn(head, cause, byBackfill, output); !goesOn || err != nil {
			return false, err
		}
	}
	if b.OnRepublish != events.IgnoreRepublish {
		return true, nil
	}
	// This goes by the runs as they were at the cause, so that evaluating it again gives the same answer.
	last, err := b.lastRun(head, output, notWithdrawn)
	return last.State == "" && err == nil, err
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
		case past.Cause >= b.before:
			return true
		case past.Created > position:
			if past.Changed > past.Created {
				past, failure = head.Rewind(past.Created, head.Now()).RunEntry(past.Created)
			}
			past.State = events.Waiting
		case past.Changed > position:
			past, failure = b.at.RunEntry(past.Created)
		}
		if failure != nil {
			return false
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
	if past.State == "" || past.Unpinned() {
		return past.State == events.Waiting, nil
	}
	then, err := b.compiler.bindByName(head.Rewind(past.Position, past.Time), b.Name)
	if err != nil {
		return false, err
	}
	return b.sameInputs(then, output)
}
