// Package status says what needs a person now, as a list and as metrics.
//
// A [Monitor] keeps what it has worked out for each artifact and trigger, and
// works it out again only after an event or a deadline of that one.
package status

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// Monitor follows one ledger. It does nothing between calls, and its callers take turns.
type Monitor struct {
	turn *semaphore.Weighted
	// position is that of the last view that was followed to its end.
	position  uint64
	artifacts map[string]*artifactState
	triggers  map[string]*triggerState
}

// NewMonitor returns a monitor whose first call reads everything.
func NewMonitor() *Monitor {
	return &Monitor{turn: semaphore.NewWeighted(1), artifacts: map[string]*artifactState{}, triggers: map[string]*triggerState{}}
}

// Concerns lists what needs a person as of a view, or of a later one that the monitor has seen. The oldest comes first.
func (m *Monitor) Concerns(ctx context.Context, view index.View) (all []events.Concern, err error) {
	err = m.inspect(ctx, view, func(view index.View) {
		for _, a := range m.artifacts {
			all = a.appendConcerns(all)
		}
		for _, t := range m.triggers {
			all = t.appendConcerns(all, view)
		}
	})
	slices.SortFunc(all, func(a, b events.Concern) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Artifact, b.Artifact), cmp.Compare(a.Trigger, b.Trigger), cmp.Compare(a.Kind, b.Kind))
	})
	return all, err
}

// inspect brings the monitor up to a view, and then lends it to read.
func (m *Monitor) inspect(ctx context.Context, view index.View, read func(index.View)) error {
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.turn.Release(1)
	view = view.Rewind(max(view.Position(), m.position), view.Now())
	if err := m.follow(view); err != nil {
		return err
	}
	m.position = view.Position()
	read(view)
	return nil
}

func (m *Monitor) follow(view index.View) (err error) {
	var changes index.Changes
	if len(m.artifacts)+len(m.triggers) > 0 {
		if changes, err = view.ChangesAfter(m.position); err != nil {
			return err
		}
	}
	artifacts, err := view.AllArtifacts()
	if err != nil {
		return err
	}
	for _, a := range artifacts {
		if err := stateOf(m.artifacts, a.Name).follow(view, a, changes); err != nil {
			return err
		}
	}
	for name := range m.triggers {
		if view.FindTrigger(name) == nil {
			delete(m.triggers, name)
		}
	}
	reader := triggers.At(view)
	for _, trigger := range view.AllTriggers() {
		if err := stateOf(m.triggers, trigger.Name).follow(view, reader, trigger, changes); err != nil {
			return err
		}
	}
	return nil
}

func stateOf[T any](states map[string]*T, name string) *T {
	if states[name] == nil {
		states[name] = new(T)
	}
	return states[name]
}
