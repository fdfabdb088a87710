package triggers

import "github.com/partledger/partledger/events"

// Decision is one thing to record. One of its first four fields is set.
type Decision struct {
	// Create is a new run, to be dropped if its id is taken.
	Create *events.Run
	// Cancel is the id of a run to cancel for Reason, if it is still waiting.
	Cancel string
	// Plan is a backfill whose runs have all been decided.
	Plan *events.Backfill
	// Waiver is a waive or unwaive of a partition of the trigger's output.
	Waiver *events.Event

	// OnRepublish is left to the recorder where it concerns runs that the
	// evaluation could not see: those that have started or been recorded since.
	OnRepublish events.OnRepublish
	Reason      string
	// MayRepeat is set where another event of an atomic batch may have caused the same run.
	MayRepeat bool
}

// weight is about how much of a commit the decision takes, in partitions.
func (d Decision) weight() int {
	if d.Create == nil {
		return 1
	}
	return max(len(d.Create.Partitions), 1)
}

// decisions is a list whose items are made as they are taken, since it may stand for a million runs.
type decisions struct {
	count int
	// take makes item i, once.
	take func(i int) Decision
}

func decided(all ...Decision) decisions {
	return decisions{len(all), func(i int) Decision { return all[i] }}
}

// after returns the list with some decisions before it.
func (d decisions) after(first []Decision) decisions {
	return decisions{len(first) + d.count, func(i int) Decision {
		if i < len(first) {
			return first[i]
		}
		return d.take(i - len(first))
	}}
}
