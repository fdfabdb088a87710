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
}

// InputsOf returns what a run reads. One that records a trigger's failure reads nothing.
func (m *Moment) InputsOf(run *events.Run) (in *Inputs, err error) {
	in = &Inputs{moment: m}
	if len(run.Partitions) == 0 {
		return in, nil
	}
	if in.scene, err = m.compiler.SceneOf(m, run); err != nil {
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

// citedRun is a run's inputs, as the versions that cite it inherit them.
type citedRun struct {
	*Inputs
	places map[string]int
	// stale, once known, is for versions that inherit all of them.
	stale *bool
}

const citedRunsKept = 256

// inherits returns the trigger of the run that a version cites, or nil if
// that run's inputs are not the version's lineage.
func (m *Moment) inherits(version *events.Version) (*events.Trigger, index.RunEntry, error) {
	if version.Run == "" {
		return nil, index.RunEntry{}, nil
	}
	created, err := m.view.RunCreation(version.Run)
	if created == 0 {
		return nil, index.RunEntry{}, err
	}
	entry, err := m.view.RunEntry(created)
	if err != nil {
		return nil, entry, err
	}
	trigger := m.view.Rewind(entry.Position, m.Now()).FindTrigger(entry.Trigger)
	if trigger.Output != "" && trigger.Output != version.Artifact {
		return nil, entry, nil
	}
	return trigger, entry, nil
}

func (m *Moment) cite(entry index.RunEntry) (*citedRun, error) {
	if cited := m.cited[entry.Created]; cited != nil {
		return cited, nil
	}
	run, err := m.view.LoadRun(entry)
	if err != nil {
		return nil, err
	}
	cited := &citedRun{places: make(map[string]int, len(run.Partitions))}
	if cited.Inputs, err = m.InputsOf(run); err != nil {
		return nil, err
	}
	for n, key := range run.Partitions {
		cited.places[events.ViewKey("", key)] = n
	}
	if m.cited == nil || len(m.cited) == citedRunsKept {
		m.cited = map[uint64]*citedRun{}
	}
	m.cited[entry.Created] = cited
	return cited, nil
}

// partitionsFor returns the run's partitions whose inputs a version inherits:
// its own if that is one of them, and else all.
func (c *citedRun) partitionsFor(version *events.Version) []partition.Key {
	if n, own := c.places[events.ViewKey("", version.Partitions)]; own && c.partitions[n].Equal(version.Partitions) {
		return c.partitions[n : n+1]
	}
	return c.partitions
}
