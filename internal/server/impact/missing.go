package impact

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/server/coverage"
	"github.com/partledger/partledger/partition"
)

func (m *measurement) countMissing() error {
	names := m.change.Artifacts
	for _, name := range m.change.Outputs() {
		if !slices.Contains(names, name) && m.dependsOnInputs(name) {
			names = append(slices.Clip(names), name)
		}
	}
	for _, name := range names {
		filter, reached, err := m.reach(name)
		if err == nil && reached {
			err = m.compareMissing(name, filter, m.change.Before, m.change.After)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dependsOnInputs reports whether what is missing in an output depends on its
// triggers and their inputs. The gaps of a retired member do.
func (m *measurement) dependsOnInputs(name string) bool {
	return slices.ContainsFunc([]index.View{m.change.Before, m.change.After}, func(view index.View) bool {
		a := view.FindArtifact(name)
		if a == nil {
			return false
		}
		definition, err := a.Definition()
		if err != nil {
			return true // Counting reports the error.
		}
		defined, err := definition.Defined(nil, view.World(a))
		return err != nil || defined.HasOptional()
	})
}

// reach returns a filter outside which the same partitions of an artifact are missing before and after.
func (m *measurement) reach(name string) (filter partition.Filter, reached bool, err error) {
	before, after := m.change.Before.FindArtifact(name), m.change.After.FindArtifact(name)
	switch {
	case before == nil || !m.change.OnlyDefines() || !slices.Contains(m.change.Artifacts, name):
		return nil, true, nil
	case before.Since != after.Since && !hasFixedBeginning(before.Keys, after.Keys), m.change.Redefines(name) && m.dependsOnInputs(name):
		return nil, true, nil
	}
	filters, err := m.change.Within(name)
	if len(filters) == 1 {
		filter = filters[0]
	}
	return filter, len(filters) > 0, err
}

// hasFixedBeginning reports whether neither a selection nor expiry can give the time keys of two declarations different first windows.
func hasFixedBeginning(before, after partition.Schema) bool {
	for name, spec := range after {
		if spec.Kind.IsTime() && (spec.Start == "" || before[name].Start == "" || spec.Keep != before[name].Keep) {
			return false
		}
	}
	return true
}

// countPassedOn adds the effect of the events that triggers have made in artifacts.
func (m *measurement) countPassedOn(made []*events.Event) error {
	counted := map[string]bool{"": true}
	for _, event := range made {
		if counted[event.Artifact] {
			continue
		}
		counted[event.Artifact] = true
		if err := m.compareMissing(event.Artifact, nil, m.change.After, m.group.View().WithSteps(m.step)); err != nil {
			return err
		}
	}
	return nil
}

func (m *measurement) compareMissing(name string, filter partition.Filter, before, after index.View) error {
	if !m.viewer.Covers(name) {
		return nil
	}
	was, err := missingIn(before, name, filter)
	if err != nil {
		return err
	}
	is, err := missingIn(after, name, filter)
	if err == nil {
		m.on(name).Missing += is - was
	}
	return err
}

func missingIn(view index.View, name string, filter partition.Filter) (int64, error) {
	a := view.FindArtifact(name)
	if a == nil {
		return 0, nil
	}
	question, err := coverage.Ask(view, a, filter)
	if err != nil {
		return 0, err
	}
	tally, err := question.Tally(partition.TableSpec{MaxColumns: 1, MaxRows: 1})
	if err != nil {
		return 0, err
	}
	return tally.Coverage().Missing, nil
}
