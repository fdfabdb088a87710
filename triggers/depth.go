package triggers

import (
	"fmt"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// A job can publish what causes its own run again, directly or through other
// triggers, and no check of the triggers can foresee that. So each run counts
// the runs of its partition that have led to it, one causing the next.

// depthsAfter returns what gives the depth of each run that an event causes.
func (b *Binding) depthsAfter(cause *events.Event) (func(output partition.Key) (int, error), error) {
	none := func(partition.Key) (int, error) { return 0, nil }
	if cause.Type != events.KindPublish {
		return none, nil
	}
	if cause.Run == "" {
		counts, err := b.at.RunCounts(index.TriggerRuns(b.Name))
		if counts.Of(events.Running) == 0 || err != nil {
			return none, err
		}
		return b.depthOfUncited, nil
	}
	cited, err := b.at.FindRun(cause.Run)
	if err != nil {
		return nil, err
	}
	its := b.at.Rewind(cited.Position, cited.Time).FindTrigger(cited.Trigger)
	return func(output partition.Key) (int, error) {
		if same, err := b.at.InScope(index.PartitionRuns(its.Name, its.Output, output), cited.Created); !same {
			return 0, err
		}
		// A job that causes two runs each time would make far too many before any of them was deep.
		newest, err := b.newestRun(output)
		if its.Name == b.Name && newest.Attempt == 0 {
			return max(cited.Depth, newest.Depth) + 1, err
		}
		return cited.Depth + 1, err
	}, nil
}

// depthOfUncited takes a landing that cites no run for the work of the partition's
// newest run, if that is running. Another producer breaks such a series as soon
// as it publishes twice during one run, or once between two.
func (b *Binding) depthOfUncited(output partition.Key) (int, error) {
	newest, err := b.newestRun(output)
	if newest.State != events.Running {
		return 0, err
	}
	return newest.Depth + 1, err
}

// newestRun returns the last run that a partition had at the binding's position. Its State is empty if it had none.
func (b *Binding) newestRun(output partition.Key) (newest index.RunEntry, err error) {
	err = b.runsOf(b.at, output, func(run index.RunEntry) bool {
		newest = run
		return false
	})
	return newest, err
}

// setDepth gives a new run its depth, and fails it at the limit.
func setDepth(run *events.Run, depth int, cause *events.Event) {
	if run.Depth = depth; depth >= events.MaxRunDepth {
		run.State = events.Failed
		run.Error = fmt.Sprintf("stopped at the limit of %d runs of this partition that each caused the next: does a job publish %s, which causes this run?",
			events.MaxRunDepth, cause.Artifact)
	}
}
