// Package pipeline answers, from the index, the questions that span triggers,
// runs and versions: what a run reads, what is stale, and what came from what.
//
// Nothing of this is stored. A run keeps its partitions and position, and its
// inputs are read again as of that position.
package pipeline

import (
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// Moment is a view as triggers read it. It keeps what it has worked out, and so
// is not safe for concurrent use.
type Moment struct {
	view     index.View
	compiler triggers.Compiler
	// changes is each artifact's last change.
	changes map[string]uint64
	// whole is the last run of which a version inherited every input; stale says, of such runs, which are.
	whole *Inputs
	stale map[uint64]bool
}

// At returns the moment that a view shows.
func At(view index.View) *Moment { return &Moment{view: view} }

// Scene returns the named trigger at this moment, or an [events.Problem].
func (m *Moment) Scene(name string) (*triggers.Scene, error) {
	trigger, err := m.view.Trigger(name)
	if err != nil {
		return nil, err
	}
	return m.compiler.Scene(m, trigger)
}

// Position implements [triggers.Moment].
func (m *Moment) Position() uint64 { return m.view.Position() }

// Now implements [triggers.Moment].
func (m *Moment) Now() time.Time { return m.view.Now() }

// At implements [triggers.Moment].
func (m *Moment) At(position uint64, now time.Time) triggers.Moment {
	return At(m.view.Rewind(position, now))
}

// Trigger implements [triggers.Moment].
func (m *Moment) Trigger(name string) *events.Trigger { return m.view.FindTrigger(name) }

// Triggers implements [triggers.Moment].
func (m *Moment) Triggers() []*events.Trigger { return m.view.AllTriggers() }

// Readers implements [triggers.Moment].
func (m *Moment) Readers(artifact string) []*events.Trigger { return m.view.Readers(artifact) }

// Run implements [triggers.Moment].
func (m *Moment) Run(created uint64) (*events.Run, error) { return m.view.RunAt(created) }

// Backfill implements [triggers.Moment].
func (m *Moment) Backfill(id string) (*events.Backfill, error) { return m.view.Backfill(id) }

// Runs implements [triggers.Moment].
func (m *Moment) Runs(trigger *events.Trigger, key partition.Key, visit func(triggers.PastRun) bool) error {
	q := index.RunQuery{Scope: index.PartitionRuns(trigger.Name, trigger.Output, key), Descending: true}
	return m.view.Runs(q, func(e index.RunEntry) bool {
		return visit(triggers.PastRun{State: e.State, Position: e.Position, Created: e.Created, Changed: e.Changed, Time: e.Time})
	})
}

// Artifact implements [triggers.Moment].
func (m *Moment) Artifact(name string) triggers.Artifact {
	a := m.view.FindArtifact(name)
	if a == nil {
		return nil
	}
	return &artifact{m.view.World(a), m.view, a}
}

type artifact struct {
	partition.World
	view   index.View
	stored *index.Artifact
}

func (a *artifact) Keys() events.Schema { return a.stored.Schema }

func (a *artifact) Definition() (*partition.Definition, error) { return a.stored.Definition() }

func (a *artifact) Probe(use func(func(partition.Key) uint64) error) error {
	return a.view.WithProber(a.stored, func(p *index.Prober) error { return use(p.Live) })
}

func (a *artifact) Landed(filter partition.Filter, after partition.Key, visit func(partition.Key, uint64) bool) error {
	return a.view.LandedAfter(a.stored, filter, after, visit)
}

func (a *artifact) Latest(filter partition.Filter, visit func(*events.Version) bool) error {
	return a.view.Partitions(a.stored, filter, nil, false, func(_ []byte, version *events.Version) bool { return visit(version.Clone()) })
}

func (a *artifact) Version(position uint64) (*events.Version, error) {
	return a.view.VersionAt(a.stored, position)
}
