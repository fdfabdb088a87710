package pipeline

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// fewPartitions are judged sooner than a large input is searched for changes.
const fewPartitions = 1000

// StaleVersions visits the latest versions that are stale, in key order from past a mark.
func (m *Moment) StaleVersions(ctx context.Context, a *index.Artifact, filter partition.Filter, after []byte, visit func(mark []byte, version *events.Version) bool) error {
	if derived, err := m.view.Derived(a); !derived {
		return err
	}
	selected := 0
	err := m.view.Landed(a, filter, func(partition.Key, uint64) bool {
		selected++
		return selected <= fewPartitions
	})
	switch {
	case err != nil:
		return err
	case selected <= fewPartitions:
		return m.judgeEach(ctx, a, filter, after, visit)
	}
	return m.StaleByChanges(ctx, a, filter, after, visit)
}

func (m *Moment) judgeEach(ctx context.Context, a *index.Artifact, filter partition.Filter, after []byte, visit func([]byte, *events.Version) bool) error {
	return m.judge(ctx, visit, func(each index.VisitVersion) error { return m.view.Partitions(a, filter, after, false, each) })
}

// judge visits those of a list of versions that are stale.
func (m *Moment) judge(ctx context.Context, visit func([]byte, *events.Version) bool, list func(index.VisitVersion) error) (failure error) {
	err := list(func(mark []byte, version *events.Version) bool {
		if version.Run == "" && len(version.Parents) == 0 {
			return true
		}
		version = version.Clone()
		stale, err := m.Stale(version)
		failure = cmp.Or(err, ctx.Err())
		return failure == nil && (!stale || visit(mark, version))
	})
	return cmp.Or(err, failure)
}

// Stale reports whether a parent of a version is no longer the latest, or its
// run would now read something else for its partition.
func (m *Moment) Stale(version *events.Version) (bool, error) {
	for _, ref := range version.Parents {
		if replaced, err := m.parentReplaced(version, ref); replaced || err != nil {
			return replaced, err
		}
	}
	then, entry, err := m.inherits(version)
	if then == nil {
		return false, err
	}
	now := m.successor(then)
	if changed, err := m.mayHaveChanged(now, entry.Position); !changed {
		return false, err
	}
	inputs, err := m.inherited(version, then, entry)
	if err != nil || inputs.scene == nil {
		return false, err
	}
	stale, known := m.stale[inputs.created]
	if !known {
		stale, err = m.differs(inputs, now)
	}
	if len(inputs.partitions) > 1 && err == nil {
		if m.stale == nil {
			m.stale = map[uint64]bool{}
		}
		m.stale[inputs.created] = stale
	}
	return stale, err
}

// successor is the definition by which the runs of an earlier one are judged.
func (m *Moment) successor(then *events.Trigger) *events.Trigger {
	if now := m.Trigger(then.Name); now != nil && now.Output == then.Output && now.Output != "" {
		return now
	}
	return then
}

func (m *Moment) parentReplaced(child *events.Version, ref events.Ref) (bool, error) {
	pin, err := m.view.PinOf(ref)
	if err != nil {
		return false, err
	}
	if changed, err := m.lastChange(ref.Artifact); changed <= pin.Position || err != nil {
		return false, err
	}
	parent, err := m.view.Pinned(pin)
	if err != nil {
		return false, err
	}
	// A flagged version was never the latest, and a version that replaces its own parent is not out of date for that.
	if parent.Deleted != nil || parent.Flagged || parent.Artifact == child.Artifact && parent.Partitions.Equal(child.Partitions) {
		return parent.Deleted != nil, nil
	}
	latest, err := m.view.LivePosition(m.view.FindArtifact(ref.Artifact), parent.Partitions)
	return latest != parent.Position, err
}

// mayHaveChanged spares reading the inputs of a trigger whose artifacts have had no event since a position.
func (m *Moment) mayHaveChanged(trigger *events.Trigger, since uint64) (bool, error) {
	for _, input := range trigger.Inputs {
		changed, err := m.lastChange(input.Artifact)
		if err != nil {
			return false, err
		}
		// With "all", a window joins the inputs just by ending.
		if changed > since || input.Mapping != nil && input.Mapping.Kind == partition.MapAll {
			return true, nil
		}
	}
	return trigger.Position > since, nil
}

func (m *Moment) lastChange(artifact string) (uint64, error) {
	if changed, known := m.changes[artifact]; known {
		return changed, nil
	}
	changed, err := m.view.LastChange(m.view.FindArtifact(artifact))
	if m.changes == nil {
		m.changes = map[string]uint64{}
	}
	m.changes[artifact] = changed
	return changed, err
}

func (m *Moment) differs(inputs *Inputs, trigger *events.Trigger) (bool, error) {
	now, err := m.compiler.Scene(m, trigger)
	if err != nil && events.StatusOf(err) == http.StatusInternalServerError {
		return false, err
	}
	if err != nil || !slices.Equal(now.Definition().Schema().Names(), inputs.scene.Definition().Schema().Names()) {
		return true, nil // keys have changed so that the same inputs cannot even be named
	}
	before, err := inputs.scene.Fingerprint(inputs.partitions...)
	if err != nil {
		return false, err
	}
	after, err := now.Fingerprint(inputs.partitions...)
	return before != after, err
}

// LastRuns visits the partitions of an artifact whose last run, of any trigger
// that builds it, is in a state. Withdrawn and waiting runs do not hide a running one.
func (m *Moment) LastRuns(a *index.Artifact, state events.RunState, visit func(partition.Key)) (failure error) {
	definition, err := a.Definition()
	if err != nil {
		return err
	}
	visited := map[string]bool{}
	for _, name := range m.view.EverWriters(a.Name) {
		err := m.view.Runs(index.RunQuery{Scope: index.TriggerRuns(name), State: state, Descending: true}, func(entry index.RunEntry) bool {
			var keys []partition.Key
			keys, failure = m.partitionsLastRunBy(entry, a.Name)
			for _, text := range keys {
				key, unreadable := definition.Parse(text)
				if name := events.ViewKey("", text); unreadable == nil && !visited[name] {
					visited[name] = true
					visit(key)
				}
			}
			return failure == nil
		})
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
	}
	return nil
}

func (m *Moment) partitionsLastRunBy(entry index.RunEntry, output string) (keys []partition.Key, err error) {
	run, err := m.view.LoadRun(entry)
	if err != nil || run.Output != output {
		return nil, err
	}
	for _, key := range run.Partitions {
		if followed, err := m.Followed(run, key); err != nil {
			return nil, err
		} else if !followed || run.State == events.Running {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Followed reports whether one of a run's partitions has a later run that was not withdrawn.
func (m *Moment) Followed(run *events.Run, key partition.Key) (followed bool, err error) {
	later := index.RunQuery{Scope: index.PartitionRuns(run.Trigger, run.Output, key), After: run.Created}
	err = m.view.Runs(later, func(entry index.RunEntry) bool {
		followed = entry.State != events.Superseded && entry.State != events.Cancelled
		return !followed
	})
	return followed, err
}
