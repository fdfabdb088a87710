package triggers

import (
	"fmt"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// DeletedInput is why a run that would read a deleted version is cancelled.
func DeletedInput(artifact, version string) string {
	return fmt.Sprintf("its input, version %s of %s, was deleted", version, artifact)
}

// deleted cancels the waiting runs that would read the deleted version, and
// runs what is still ready without it.
func (s *Scene) deleted(head Moment, event *events.Event) (Decisions, error) {
	doomed, err := s.waitingOn(head, event.Removed)
	if err != nil {
		return Decisions{}, err
	}
	var decisions []Decision
	cancelled := map[uint64]bool{}
	for _, run := range doomed {
		cancelled[run.Created] = true
		decisions = append(decisions, Decision{Cancel: run.ID, Reason: DeletedInput(event.Artifact, event.Removed.ID)})
	}
	if event.Unfixes {
		return decided(decisions...), nil
	}
	served := map[string]bool{}
	if event.WasLatest {
		caused, err := s.landed(event)
		if err != nil {
			return Decisions{}, err
		}
		for caused.Left() > 0 {
			decision := caused.Next()
			served[events.ViewKey("", decision.Create.Partitions[0])] = true
			decisions = append(decisions, decision)
		}
	}
	for _, run := range doomed {
		left, err := s.leftWithoutRun(head, run, cancelled, served)
		if err != nil {
			return Decisions{}, err
		}
		if left != nil {
			successor := newRun(s.Trigger, event, run.ID, left...)
			successor.Backfill = run.Backfill
			decisions = append(decisions, Decision{Create: successor, OnRepublish: events.RunEach})
		}
	}
	return decided(decisions...), nil
}

// waitingOn returns the waiting runs that have a version among their inputs.
func (s *Scene) waitingOn(head Moment, version *events.Version) (runs []*events.Run, err error) {
	outputs, err := s.Outputs(version.Artifact, version.Partitions)
	found := map[uint64]bool{}
	for i := 0; i < len(outputs) && err == nil; i++ {
		err = s.earlierRuns(head, outputs[i], func(past PastRun) (bool, error) {
			// A partition's runs go in order, so none waits behind one that has started.
			if past.Position < version.Position || past.State != events.Waiting && notWithdrawn(past) {
				return false, nil
			}
			if past.State != events.Waiting || found[past.Created] {
				return true, nil
			}
			if pinned, err := s.pins(head, past, outputs[i], version); !pinned {
				return true, err
			}
			run, err := head.Run(past.Created)
			found[past.Created], runs = true, append(runs, run)
			return true, err
		})
	}
	slices.Reverse(runs)
	return runs, err
}

// pins reports whether a run reads a version for one of its partitions.
func (s *Scene) pins(head Moment, past PastRun, output partition.Key, version *events.Version) (pinned bool, err error) {
	cause := head.At(past.Position, past.Time)
	err = cause.Artifact(version.Artifact).Probe(func(live func(partition.Key) uint64) error {
		pinned = live(version.Partitions) == version.Position
		return nil
	})
	if !pinned || err != nil {
		return false, err
	}
	then, err := s.compiler.SceneOf(cause, s.Name)
	if err != nil {
		return false, err
	}
	return then.Reads(output, version.Artifact, version.Partitions)
}

// leftWithoutRun returns those of a cancelled run's partitions that are ready,
// and have no other run on their latest inputs. It adds them to served.
func (s *Scene) leftWithoutRun(head Moment, run *events.Run, cancelled map[uint64]bool, served map[string]bool) (left []partition.Key, err error) {
	outputs, err := s.Partitions(run)
	if err != nil {
		return nil, err
	}
	for _, output := range outputs {
		name := events.ViewKey("", output)
		if served[name] {
			continue
		}
		served[name] = true
		if ready, err := s.ready(output); err != nil {
			return nil, err
		} else if !ready {
			continue
		}
		last, err := s.lastRun(head, output, func(past PastRun) bool { return !cancelled[past.Created] && past.State != events.Superseded })
		if err != nil {
			return nil, err
		}
		if covered, err := s.upToDate(head, last, output); err != nil {
			return nil, err
		} else if !covered {
			left = append(left, output)
		}
	}
	return left, nil
}
