package pipeline

import (
	"cmp"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// Inputs is what one run reads.
type Inputs struct {
	moment     *Moment
	scene      *triggers.Scene
	partitions []partition.Key
	// created is the run's position, where these are all its inputs.
	created uint64
}

// InputsOf returns what a run reads. One that records a trigger's failure reads nothing.
func (m *Moment) InputsOf(run *events.Run) (in *Inputs, err error) {
	in = &Inputs{moment: m, created: run.Created}
	if len(run.Partitions) == 0 {
		return in, nil
	}
	if in.scene, err = m.compiler.SceneOf(m.At(run.Position, run.Time), run.Trigger); err != nil {
		return nil, err
	}
	in.partitions, err = in.scene.Partitions(run)
	return in, err
}

// List is the run's trigger's inputs, as they were at its cause.
func (in *Inputs) List() []events.Input {
	if in.scene == nil {
		return nil
	}
	return in.scene.Inputs
}

// Versions visits the versions of input i, from past the one at position after.
func (in *Inputs) Versions(i int, after uint64, visit func(*events.Version) bool) (failure error) {
	err := in.scene.Pinned(i, in.partitions, after, func(position uint64) bool {
		var version *events.Version
		version, failure = in.moment.view.Pinned(index.Pin{Artifact: in.List()[i].Artifact, Position: position})
		return failure == nil && visit(version)
	})
	return cmp.Or(err, failure)
}

// DeletedInput returns a version that a run reads and that has been deleted since, or nil.
func (m *Moment) DeletedInput(run *events.Run) (*events.Version, error) {
	hasLost := func(input events.Input) bool { return m.view.FindArtifact(input.Artifact).LastDelete() > run.Position }
	if !slices.ContainsFunc(m.At(run.Position, run.Time).Trigger(run.Trigger).Inputs, hasLost) {
		return nil, nil
	}
	in, err := m.InputsOf(run)
	if err != nil {
		return nil, err
	}
	for i, input := range in.List() {
		if !hasLost(input) {
			continue
		}
		var positions []uint64
		err := in.scene.Pinned(i, in.partitions, 0, func(position uint64) bool {
			positions = append(positions, position)
			return true
		})
		if err != nil {
			return nil, err
		}
		a := m.view.FindArtifact(input.Artifact)
		if deleted, err := m.view.FirstDeleted(a, positions); err != nil {
			return nil, err
		} else if deleted > 0 {
			return m.view.VersionAt(a, deleted)
		}
	}
	return nil, nil
}

// inherits returns the run that a version cites, and its trigger as it then
// was. That is nil if the run's inputs are not the version's lineage.
func (m *Moment) inherits(version *events.Version) (*events.Trigger, index.RunEntry, error) {
	if version.Run == "" {
		return nil, index.RunEntry{}, nil
	}
	entry, err := m.view.FindRun(version.Run)
	if err != nil {
		return nil, entry, err
	}
	trigger := m.view.Rewind(entry.Position, entry.Time).FindTrigger(entry.Trigger)
	if trigger.Output != "" && trigger.Output != version.Artifact {
		return nil, entry, nil
	}
	return trigger, entry, nil
}

// inherited returns what a version has from its run: the inputs of its own
// partition if that is one of the run's, and else all of them.
func (m *Moment) inherited(version *events.Version, trigger *events.Trigger, entry index.RunEntry) (*Inputs, error) {
	own, err := m.view.InScope(index.PartitionRuns(trigger.Name, trigger.Output, version.Partitions), entry.Created)
	if err != nil {
		return nil, err
	}
	if own {
		scene, err := m.compiler.Scene(m.At(entry.Position, entry.Time), trigger)
		if err != nil {
			return nil, err
		}
		// Without an output, the version may be of any artifact, whose keys only look the same.
		if key, other := scene.Definition().Parse(version.Partitions); other == nil {
			return &Inputs{moment: m, scene: scene, partitions: []partition.Key{key}}, nil
		}
	}
	if m.whole == nil || m.whole.created != entry.Created {
		run, err := m.view.LoadRun(entry)
		if err != nil {
			return nil, err
		}
		if m.whole, err = m.InputsOf(run); err != nil {
			return nil, err
		}
	}
	return m.whole, nil
}
