// Package impact says what a change of sets, keys or triggers would do: which
// partitions it makes missing or stale, and which runs it starts.
//
// It has no rules of its own. It asks coverage, the judge of staleness and the
// trigger consumer, before and after the change, about only what the change reaches.
package impact

import (
	"context"
	"maps"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/writer"
	"github.com/partledger/partledger/triggers"
)

// Viewer is who asks. The answer leaves out what they may not see.
type Viewer interface {
	Covers(artifact string) bool
	CoversTrigger(*events.Trigger) bool
}

// measurement is an impact in the making.
type measurement struct {
	group  *writer.Group
	change *triggers.Change
	viewer Viewer
	step   func() error

	effects  map[string]*events.Effect
	warnings []string
	partial  bool
}

// Measure returns the impact of a dry run's group, to which it adds what triggers
// would. step is called for every few microseconds of work, perhaps from several goroutines.
// If that or anything else fails, the error comes with a partial impact, which has missing partitions first.
func Measure(ctx context.Context, g *writer.Group, viewer Viewer, step func() error) (*events.Impact, error) {
	m := &measurement{group: g, viewer: viewer, step: step, effects: map[string]*events.Effect{}}
	err := m.measure(ctx)
	impact := &events.Impact{Warnings: m.warnings, Partial: m.partial || err != nil}
	for _, name := range slices.Sorted(maps.Keys(m.effects)) {
		if effect := *m.effects[name]; effect != (events.Effect{}) && viewer.Covers(name) {
			impact.Add(effect)
			impact.Artifacts = append(impact.Artifacts, events.ArtifactEffect{Artifact: name, Effect: effect})
		}
	}
	return impact, err
}

func (m *measurement) measure(ctx context.Context) (err error) {
	asked := m.group.Events()
	if len(asked) == 0 {
		return nil
	}
	if m.change, err = triggers.NewChange(m.group.View().WithSteps(m.step), asked); err != nil {
		return err
	}
	if err := m.countMissing(); err != nil {
		return err
	}
	if err := m.change.Broken(m.warn); err != nil {
		return err
	}
	if err := m.change.TurnedStale(ctx, m.viewer.Covers, func(artifact string, versions int64) { m.on(artifact).Stale += versions }); err != nil {
		return err
	}
	if err := m.countRuns(ctx); err != nil {
		return err
	}
	return m.countPassedOn(m.group.Events()[len(asked):])
}

func (m *measurement) on(artifact string) *events.Effect {
	if m.effects[artifact] == nil {
		m.effects[artifact] = new(events.Effect)
	}
	return m.effects[artifact]
}

func (m *measurement) warn(trigger *events.Trigger, cause error) {
	if m.viewer.CoversTrigger(trigger) && !slices.Contains(m.warnings, cause.Error()) {
		m.warnings = append(m.warnings, cause.Error())
	}
}
