package triggers

import (
	"cmp"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Inputs is what one run reads.
type Inputs struct {
	view       index.View
	binding    *Binding
	partitions []partition.Key
	// created is the run's position, where these are all its inputs.
	created uint64
}

// InputsOf returns what a run reads. One that records a trigger's failure reads nothing.
func (r *Reader) InputsOf(run *events.Run) (in *Inputs, err error) {
	in = &Inputs{view: r.view, created: run.Created}
	if len(run.Partitions) == 0 {
		return in, nil
	}
	if in.binding, err = r.compiler.bindByName(r.view.Rewind(run.Position, run.Time), run.Trigger); err != nil {
		return nil, err
	}
	in.partitions, err = in.binding.partitionsOf(run)
	return in, err
}

// List is the run's trigger's inputs, as they were at its cause.
func (in *Inputs) List() []events.Input {
	if in.binding == nil {
		return nil
	}
	return in.binding.Inputs
}

// Versions visits the versions of input i, from past the one at position after.
func (in *Inputs) Versions(i int, after uint64, visit func(*events.Version) bool) (failure error) {
	err := in.binding.pinned(i, in.partitions, after, func(position uint64) bool {
		var version *events.Version
		version, failure = in.view.Pinned(index.Pin{Artifact: in.List()[i].Artifact, Position: position})
		return failure == nil && visit(version)
	})
	return cmp.Or(err, failure)
}

// inherits returns the run that a version cites, and its trigger as it then
// was. That is nil if the run's inputs are not the version's lineage.
func (r *Reader) inherits(version *events.Version) (*events.Trigger, index.RunEntry, error) {
	if version.Run == "" {
		return nil, index.RunEntry{}, nil
	}
	entry, err := r.view.FindRun(version.Run)
	if err != nil {
		return nil, entry, err
	}
	trigger := r.view.Rewind(entry.Position, entry.Time).FindTrigger(entry.Trigger)
	// A run on lateness reads nothing, and may publish the very partitions that it is about.
	if trigger.Output != "" && trigger.Output != version.Artifact || trigger.On == events.OnLate {
		return nil, entry, nil
	}
	return trigger, entry, nil
}

// inherited returns what a version has from its run: the inputs of its own
// partition if that is one of the run's, and else all of them.
func (r *Reader) inherited(version *events.Version, trigger *events.Trigger, entry index.RunEntry) (*Inputs, error) {
	own, err := r.view.InScope(index.PartitionRuns(trigger.Name, trigger.Output, version.Partitions), entry.Created)
	if err != nil {
		return nil, err
	}
	if own {
		binding, err := r.compiler.bind(r.view.Rewind(entry.Position, entry.Time), trigger)
		if err != nil {
			return nil, err
		}
		// Without an output, the version may be of any artifact, whose keys only look the same.
		if key, other := binding.Definition().Parse(version.Partitions); other == nil {
			if entry.Chained && entry.Several {
				binding.readOutputAt(r.view.Rewind(version.Position-1, version.Time))
			}
			return &Inputs{view: r.view, binding: binding, partitions: []partition.Key{key}}, nil
		}
	}
	if r.whole == nil || r.whole.created != entry.Created {
		run, err := r.view.LoadRun(entry)
		if err != nil {
			return nil, err
		}
		if r.whole, err = r.InputsOf(run); err != nil {
			return nil, err
		}
	}
	return r.whole, nil
}
