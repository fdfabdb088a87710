package triggers

import (
	"maps"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// explainLanded says whether a latest version is stale, and if so what has changed.
func (q *inquiry) explainLanded(version *events.Version) error {
	stale, err := q.Stale(version)
	if q.why.State = events.StateLanded; !stale || err != nil {
		return err
	}
	q.why.State = events.StateStale
	for _, ref := range version.Parents {
		if err := q.explainParent(version, ref); err != nil {
			return err
		}
	}
	then, entry, err := q.inherits(version)
	if then == nil {
		return err
	}
	if q.revised(then) {
		q.add(events.RootCause{
			Artifact: version.Artifact, Partitions: q.why.Partitions, Reason: events.ReasonRevision,
			Trigger: then.Name, Run: version.Run, Read: then.Revision, Latest: q.view.FindTrigger(then.Name).Revision,
		})
	}
	read, err := q.inherited(version, then, entry)
	if err != nil || read.binding == nil {
		return err
	}
	return q.explainInputs(version, read, q.successor(then))
}

func (q *inquiry) explainParent(child *events.Version, ref events.Ref) error {
	if replaced, err := q.parentReplaced(child, ref); !replaced || err != nil {
		return err
	}
	pin, err := q.view.PinOf(ref)
	if err == nil {
		_, err = q.addChanged(pin, true, events.RootCause{})
	}
	return err
}

// explainInputs compares what a version's run read with what a run of a trigger would read now.
func (q *inquiry) explainInputs(version *events.Version, read *Inputs, trigger *events.Trigger) error {
	cause := events.RootCause{Trigger: trigger.Name, Run: version.Run}
	now, err := q.compiler.bind(q.view, trigger)
	if events.IsProblem(err) || err == nil && !now.output.stored.SameRows(read.binding.output.stored) {
		cause.Artifact, cause.Partitions, cause.Reason = version.Artifact, q.why.Partitions, events.ReasonInputChanged
		cause.Error = "the keys have changed so that its inputs cannot be named"
		q.add(cause)
		return nil
	}
	if err != nil {
		return err
	}
	// balance is 1 for a version that was read and would not be now, and -1 for the reverse.
	balance := map[uint64]int{}
	artifacts := map[uint64]string{}
	for sign, b := range map[int]*Binding{1: read.binding, -1: now} {
		for i, input := range b.Inputs {
			err := b.pinned(i, read.partitions, 0, func(position uint64) bool {
				if balance[position] += sign; balance[position] == 0 {
					delete(balance, position)
				}
				artifacts[position] = input.Artifact
				return true
			})
			if err != nil {
				return err
			}
		}
	}

	for _, position := range slices.Sorted(maps.Keys(balance)) {
		if more, err := q.addChanged(index.Pin{Artifact: artifacts[position], Position: position}, balance[position] > 0, cause); !more {
			return err
		}
	}
	return nil
}

// addChanged names the partition of a version that was read, or would be now. It reports whether there is room for more.
func (q *inquiry) addChanged(pin index.Pin, wasRead bool, cause events.RootCause) (more bool, err error) {
	version, err := q.view.Pinned(pin)
	if err != nil {
		return false, err
	}
	name := events.ViewKey(version.Artifact, version.Partitions)
	if q.seen[name] {
		if at := slices.IndexFunc(q.why.Causes, func(c events.RootCause) bool { return events.ViewKey(c.Artifact, c.Partitions) == name }); wasRead && at >= 0 {
			q.why.Causes[at].Read = version.ID
		}
		return true, nil
	}
	var latest *events.Version
	a := q.view.FindArtifact(pin.Artifact)
	if key, fits := keyIn(a, version.Partitions); fits {
		if latest, err = q.view.LatestOf(a, key); err != nil {
			return false, err
		}
	}
	if latest == nil && version.Deleted != nil && version.Deleted.Expired {
		return true, nil
	}
	cause.Artifact, cause.Partitions, cause.Reason = version.Artifact, version.Partitions, events.ReasonInputChanged
	if wasRead {
		cause.Read = version.ID
	}
	if latest != nil {
		cause.Latest = latest.ID
	}
	q.seen[name] = true
	return q.add(cause), nil
}
