package triggers

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// deleted cancels the waiting runs that would read the deleted version, and
// runs what is still ready without it. A quiet delete only replaces the runs that it cancels.
func (b *Binding) deleted(head index.View, event *events.Event) (decisions, error) {
	waiting, err := b.waitingOn(head, event.Removed)
	if err != nil {
		return decisions{}, err
	}
	var all []Decision
	cancelled := map[uint64]bool{}
	for _, run := range waiting {
		cancelled[run.Created] = true
		all = append(all, Decision{Cancel: run.ID, Reason: DeletedInput(event.Artifact, event.Removed.ID)})
	}
	if event.Unfixes || event.Expired {
		return decided(all...), nil
	}
	served := map[string]bool{}
	if event.WasLatest && !event.Quiet {
		caused, err := b.landed(head, event)
		if err != nil {
			return decisions{}, err
		}
		for i := range caused.count {
			decision := caused.take(i)
			served[events.ViewKey("", decision.Create.Partitions[0])] = true
			all = append(all, decision)
		}
	}
	for _, run := range waiting {
		left, err := b.leftWithoutRun(head, run, cancelled, served)
		if err != nil {
			return decisions{}, err
		}
		if left != nil {
			successor := newRun(b.Trigger, event, run.ID, left...)
			successor.Backfill, successor.ChainStep = run.Backfill, run.ChainStep
			all = append(all, Decision{Create: successor, OnRepublish: events.RunEach})
		}
	}
	return decided(all...), nil
}

// waitingOn returns the waiting runs that have a version among their inputs.
func (b *Binding) waitingOn(head index.View, version *events.Version) (runs []*events.Run, err error) {
	outputs, err := b.outputs(version.Artifact, version.Partitions)
	found := map[uint64]bool{}
	for i := 0; i < len(outputs) && err == nil; i++ {
		err = b.earlierRuns(head, outputs[i], func(past index.RunEntry) (bool, error) {
			if past.Unpinned() {
				return true, nil
			}
			// A partition's runs go in order, so none waits behind one that has started.
			if past.Position < version.Position || past.State != events.Waiting && notWithdrawn(past) {
				return false, nil
			}
			if past.State != events.Waiting || found[past.Created] {
				return true, nil
			}
			if pinned, err := b.pins(head, past, outputs[i], version); !pinned {
				return true, err
			}
			run, err := head.RunAt(past.Created)
			found[past.Created], runs = true, append(runs, run)
			return true, err
		})
	}
	slices.Reverse(runs)
	return runs, err
}

// pins reports whether a run reads a version for one of its partitions.
func (b *Binding) pins(head index.View, past index.RunEntry, output partition.Key, version *events.Version) (bool, error) {
	then, err := b.compiler.bindByName(head.Rewind(past.Position, past.Time), b.Name)
	if err != nil {
		return false, err
	}
	return then.readsVersion([]partition.Key{output}, version)
}

// leftWithoutRun returns those of a cancelled run's partitions that are ready,
// and have no other run on their latest inputs. It adds them to served.
func (b *Binding) leftWithoutRun(head index.View, run *events.Run, cancelled map[uint64]bool, served map[string]bool) (left []partition.Key, err error) {
	outputs, err := b.partitionsOf(run)
	if err != nil {
		return nil, err
	}
	for _, output := range outputs {
		name := events.ViewKey("", output)
		if served[name] {
			continue
		}
		served[name] = true
		if ready, err := b.ready(output); err != nil {
			return nil, err
		} else if !ready {
			continue
		}
		last, err := b.lastRun(head, output, func(past index.RunEntry) bool { return !cancelled[past.Created] && past.State != events.Superseded })
		if err != nil {
			return nil, err
		}
		if covered, err := b.upToDate(head, last, output); err != nil {
			return nil, err
		} else if !covered {
			left = append(left, output)
		}
	}
	return left, nil
}
