package triggers

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/partledger/partledger/events"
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

// runsFor decides on a run for each partition.
func (s *Scene) runsFor(cause *events.Event, outputs []partition.Key) (Decisions, error) {
	// A run that no event could hold would stop the consumer for good.
	if slices.ContainsFunc(outputs, func(output partition.Key) bool { return events.KeyBytes(output) > events.MaxRunKeyBytes }) {
		return Decisions{}, errors.New("a partition's values are past the limit of 768 KiB for one run")
	}
	return Decisions{count: len(outputs), make: func(i int) Decision {
		output := outputs[i]
		outputs[i] = nil
		return Decision{Create: newRun(s.Trigger, cause, events.ViewKey("", output), output), OnRepublish: s.OnRepublish}
	}}, nil
}

// earlierRuns visits, newest first, a partition's runs whose causes came before
// this moment, in the state that they had at it. One that was recorded later
// counts as waiting, so the answer does not depend on how far the consumer lags.
func (s *Scene) earlierRuns(head Moment, output partition.Key, visit func(PastRun) (bool, error)) error {
	var failure error
	position := s.at.Position()
	err := head.Runs(s.Trigger, output, func(past PastRun) (more bool) {
		switch {
		case past.Position >= position:
			return true
		case past.Created > position:
			past.State = events.Waiting
		case past.Changed > position:
			var run *events.Run
			if run, failure = s.at.Run(past.Created); failure != nil {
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
func (s *Scene) lastRun(head Moment, output partition.Key, counts func(PastRun) bool) (last PastRun, err error) {
	err = s.earlierRuns(head, output, func(past PastRun) (bool, error) {
		if counts(past) {
			last = past
		}
		return last.State == "", nil
	})
	return last, err
}

// notWithdrawn takes the runs that have been, or will be, attempted.
func notWithdrawn(past PastRun) bool {
	return past.State != events.Superseded && past.State != events.Cancelled
}

// upToDate reports whether a run, if there is one, read for output just what a new one would.
func (s *Scene) upToDate(head Moment, past PastRun, output partition.Key) (bool, error) {
	if past.State == "" {
		return false, nil
	}
	then, err := s.compiler.SceneOf(head.At(past.Position, past.Time), s.Name)
	if err != nil {
		return false, err
	}
	return s.sameInputs(then, output)
}
