package triggers

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// A chain is a trigger whose output reads its own earlier windows.
//
// Live, each landing of the output causes the next window's run. A backfill
// makes all its runs at once instead, and the queue starts them window by
// window. What such a run reads does not exist when it is made, so its inputs
// are pinned at its first claim, and its landing causes no run by itself.

// chainKey is the index of the time key along which a chain runs.
func (b *Binding) chainKey() int {
	return max(b.edges[b.ownInput()].EarlierKey(), 0)
}

// chainGoesOn reports whether a cause runs one of a chain's ready partitions.
// byBackfill is set where the cause is a landing that the chain's own backfill made.
func (b *Binding) chainGoesOn(head index.View, cause *events.Event, byBackfill bool, output partition.Key) (bool, error) {
	if output[b.chainKey()].Window.Start.After(cause.Time) {
		return false, nil
	}
	if !byBackfill {
		return true, nil
	}
	last, err := b.lastRun(head, output, func(past index.RunEntry) bool {
		return past.State != events.Superseded && (past.State != events.Cancelled || !past.Unpinned())
	})
	if last.Unpinned() || err != nil {
		return false, err // That run will read this landing.
	}
	if last.State == events.Waiting {
		return true, nil
	}
	return b.hasLiveCause(output, max(b.Created, last.Position))
}

// hasLiveCause reports whether a partition reads a landing past a position that would have run it, had it been ready.
func (b *Binding) hasLiveCause(output partition.Key, after uint64) (found bool, failure error) {
	for i, source := range b.sources {
		err := b.pinned(i, []partition.Key{output}, 0, func(position uint64) bool {
			if position <= after {
				return true
			}
			var landing *events.Event
			var byBackfill bool
			if landing, failure = b.at.EventOf(source.stored, position); failure == nil {
				byBackfill, failure = b.landedByBackfill(landing)
				found = !landing.Quiet && !byBackfill
			}
			return !found && failure == nil
		})
		if err = cmp.Or(err, failure); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// landedByBackfill reports whether an event is a landing of a chain's output that a run of
// its backfill made. One that cites no run is put down to the partition's last run to start.
func (b *Binding) landedByBackfill(event *events.Event) (chained bool, err error) {
	if event.Type != events.KindPublish || event.Artifact != b.Output {
		return false, nil
	}
	if event.Run != "" {
		cited, err := b.at.FindRun(event.Run)
		return cited.Chained && cited.Trigger == b.Name, err
	}
	before := b.at.Rewind(event.Position-1, event.Time)
	var last index.RunEntry
	err = b.runsOf(before, event.Partitions, func(run index.RunEntry) bool {
		last = run
		return run.Attempt == 0
	})
	switch {
	case err != nil || !last.Chained || last.Attempt == 0 || last.State == events.Failed:
		return false, err
	case last.State.Open():
		return true, nil
	}
	// A job may outlive its run, and publish once that has been cancelled or has succeeded.
	previous, err := before.LivePosition(b.output.stored, event.Partitions)
	return previous <= last.Position && event.Time.Sub(last.Time).Seconds() < events.DefaultHandoverSeconds, err
}

// Pin is the moment as of which a run is to read its inputs. It is zero for a run that keeps its own.
type Pin struct {
	Position uint64
	Time     time.Time
	// Revision is the trigger's at that moment.
	Revision string
	// Obstacle, if set, says why the run cannot start.
	Obstacle string
}

// PinNow decides what a chain's run reads, as it is first claimed. The view's
// versions are for a run of a backfill, and for any that has waited behind one.
func (r *Reader) PinNow(run *events.Run) (pin Pin, err error) {
	if run.ChainStep == 0 {
		if behind, err := r.followsNewerInputs(run); !behind {
			return Pin{}, err
		}
	}
	b, err := r.Bind(run.Trigger)
	if err == nil && b.Output != run.Output {
		return Pin{Obstacle: "its trigger now has another output"}, nil
	}
	var outputs []partition.Key
	if err == nil {
		outputs, err = b.partitionsOf(run)
	}
	if err == nil {
		pin = Pin{Position: r.view.Position(), Time: r.view.Now(), Revision: b.Revision}
		pin.Obstacle, err = b.obstacleInChain(run, outputs)
	}
	if err != nil && !errors.Is(err, index.ErrRead) {
		return Pin{Obstacle: "its inputs cannot be found: " + err.Error()}, nil
	}
	return pin, err
}

// followsNewerInputs reports whether a run has waited behind one that read its inputs later than this one's cause.
func (r *Reader) followsNewerInputs(run *events.Run) (behind bool, failure error) {
	for i := 0; i < len(run.Partitions) && !behind && failure == nil; i++ {
		earlier := index.RunQuery{Scope: index.PartitionRuns(run.Trigger, run.Output, run.Partitions[i]), After: run.Created, Descending: true}
		err := r.view.Runs(earlier, func(past index.RunEntry) bool {
			behind, failure = past.Position > run.Position, r.view.Step()
			return !behind && failure == nil && (past.Attempt == 0 || past.State == events.Cancelled)
		})
		failure = cmp.Or(failure, err)
	}
	return behind, failure
}

// obstacleInChain says why a run cannot start on the versions that the binding sees, or returns "".
func (b *Binding) obstacleInChain(run *events.Run, outputs []partition.Key) (obstacle string, err error) {
	b.promised = partitionSet{}
	for _, output := range outputs {
		b.promised.add(output)
	}
	var began uint64
	if run.ChainStep > 0 {
		backfill, err := b.at.Backfill(run.Backfill)
		if err != nil {
			return "", err
		}
		began = backfill.Position
	}
	err = b.probing(func() error {
		for _, output := range outputs {
			if run.ChainStep > 0 {
				err := b.ownInputs(output, func(i int, key partition.Key) (more bool, err error) {
					if !b.promised.has(key) && b.probers[i].Waived(key) == 0 {
						obstacle, err = b.unbuiltBy(run.Backfill, began, key, b.probers[i].Live(key))
					}
					return obstacle == "", err
				})
				if obstacle != "" || err != nil {
					return err
				}
			}
			if ready, err := b.ready(output); !ready {
				obstacle = fmt.Sprintf("an input of %s is no longer there", output)
				return err
			}
		}
		return nil
	})
	return obstacle, err
}

// unbuiltBy says that a backfill, which began at a position, has a run for a
// partition that has not built it, or returns "". live is the partition's latest version.
func (b *Binding) unbuiltBy(backfill string, began uint64, key partition.Key, live uint64) (obstacle string, failure error) {
	err := b.runsOf(b.at, key, func(past index.RunEntry) bool {
		own := false
		if failure = b.at.Step(); failure == nil && past.Chained {
			own, failure = b.at.InScope(index.BackfillRuns(backfill), past.Created)
		}
		if own && (past.Unpinned() || live <= past.Position) {
			obstacle = fmt.Sprintf("it reads %s, which its backfill has not built", key)
		}
		return !own && failure == nil && past.Created > began
	})
	return obstacle, cmp.Or(err, failure)
}

// ownInputs visits the partitions of the output that one of them reads, each with the number of its input.
func (b *Binding) ownInputs(output partition.Key, visit func(input int, key partition.Key) (more bool, err error)) error {
	for i, input := range b.Inputs {
		if input.Artifact != b.Output {
			continue
		}
		space, err := b.inputSpace(i, output)
		if err != nil {
			return err
		}
		for key := range space.Keys(nil) {
			if err := b.at.Step(); err != nil {
				return err
			}
			if more, err := visit(i, key); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

// orPromised has a test of input i take the promised partitions of the output for landed.
func (b *Binding) orPromised(i int, settled func(partition.Key) bool) func(partition.Key) bool {
	if len(b.promised) == 0 || b.Inputs[i].Artifact != b.Output {
		return settled
	}
	return func(key partition.Key) bool { return b.promised.has(key) || settled(key) }
}

type partitionSet map[string]struct{}

func (s partitionSet) add(key partition.Key) { s[events.ViewKey("", key)] = struct{}{} }

func (s partitionSet) has(key partition.Key) bool {
	_, found := s[events.ViewKey("", key)]
	return found
}

// readOutputAt has a chain read its own windows from a later view. A run of
// several windows builds each on the one that it has just published.
func (b *Binding) readOutputAt(view index.View) {
	for i, input := range b.Inputs {
		if input.Artifact == b.Output {
			b.sources[i] = artifactIn(view, b.sources[i].stored)
		}
	}
}
