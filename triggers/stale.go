package triggers

import (
	"cmp"
	"context"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// fewPartitions are judged sooner than a large input is searched for changes.
const fewPartitions = 1000

// StaleVersions visits the latest versions that are stale, in key order from past a mark.
func (r *Reader) StaleVersions(ctx context.Context, a *index.Artifact, filter partition.Filter, after []byte, visit func(mark []byte, version *events.Version) bool) error {
	if derived, err := r.view.Derived(a); !derived {
		return err
	}
	selected := 0
	err := r.view.Landed(a, filter, func(partition.Key, uint64) bool {
		selected++
		return selected <= fewPartitions
	})
	switch {
	case err != nil:
		return err
	case selected <= fewPartitions:
		return r.judgeEach(ctx, a, filter, after, visit)
	}
	return r.StaleByChanges(ctx, a, filter, after, visit)
}

func (r *Reader) judgeEach(ctx context.Context, a *index.Artifact, filter partition.Filter, after []byte, visit func([]byte, *events.Version) bool) error {
	return r.judge(ctx, visit, func(each index.VisitVersion) error { return r.view.Partitions(a, filter, after, false, each) })
}

// judge visits those of a list of versions that are stale.
func (r *Reader) judge(ctx context.Context, visit func([]byte, *events.Version) bool, list func(index.VisitVersion) error) (failure error) {
	err := list(func(mark []byte, version *events.Version) bool {
		if version.Run == "" && len(version.Parents) == 0 {
			return true
		}
		stale, err := r.Stale(version)
		failure = cmp.Or(err, ctx.Err())
		return failure == nil && (!stale || visit(mark, version))
	})
	return cmp.Or(err, failure)
}

// Stale reports whether a parent of a version is no longer the latest, its run would
// now read something else for its partition, or its trigger has another revision.
func (r *Reader) Stale(version *events.Version) (bool, error) {
	for _, ref := range version.Parents {
		if replaced, err := r.parentReplaced(version, ref); replaced || err != nil {
			return replaced, err
		}
	}
	then, entry, err := r.inherits(version)
	if then == nil {
		return false, err
	}
	if r.revised(then) {
		return true, nil
	}
	now := r.successor(then)
	if changed, err := r.mayHaveChanged(now, entry.Position); !changed {
		return false, err
	}
	inputs, err := r.inherited(version, then, entry)
	if err != nil || inputs.binding == nil {
		return false, err
	}
	stale, known := r.stale[inputs.created]
	if !known {
		stale, err = r.differs(inputs, now)
	}
	if len(inputs.partitions) > 1 && err == nil {
		if r.stale == nil {
			r.stale = map[uint64]bool{}
		}
		r.stale[inputs.created] = stale
	}
	return stale, err
}

// successor is the definition by which the runs of an earlier one are judged.
func (r *Reader) successor(then *events.Trigger) *events.Trigger {
	if now := r.view.FindTrigger(then.Name); now != nil && now.Output == then.Output && now.Output != "" {
		return now
	}
	return then
}

// revised reports whether a trigger now has another revision than an earlier definition of it.
func (r *Reader) revised(then *events.Trigger) bool {
	now := r.view.FindTrigger(then.Name)
	return now != nil && now.Output == then.Output && now.Revision != then.Revision
}

func (r *Reader) parentReplaced(child *events.Version, ref events.Ref) (bool, error) {
	pin, err := r.view.PinOf(ref)
	if err != nil {
		return false, err
	}
	if changed, err := r.lastChange(ref.Artifact); changed <= pin.Position || err != nil {
		return false, err
	}
	parent, err := r.view.Pinned(pin)
	if err != nil {
		return false, err
	}
	// A flagged version was never the latest, and a version that replaces its own parent is not out of date for that.
	withdrawn := parent.Deleted != nil && !parent.Deleted.Expired
	if withdrawn || parent.Flagged || parent.Artifact == child.Artifact && parent.Partitions.Equal(child.Partitions) {
		return withdrawn, nil
	}
	a := r.view.FindArtifact(ref.Artifact)
	if a.Replaced > parent.Position {
		return true, nil
	}
	expired, live, err := lastVersions(r.view, a, parent.Partitions)
	return max(expired, live) != parent.Position, err
}

// mayHaveChanged spares reading the inputs of a trigger whose artifacts have had no event since a position.
func (r *Reader) mayHaveChanged(trigger *events.Trigger, since uint64) (bool, error) {
	for _, input := range trigger.Inputs {
		changed, err := r.lastChange(input.Artifact)
		if err != nil {
			return false, err
		}
		// With "all", a window joins the inputs just by ending.
		if changed > since || input.Mapping != nil && input.Mapping.Kind == partition.MapAll {
			return true, nil
		}
	}
	// An overlap counts in the output's windows, so amending those can change what is read.
	amended := trigger.Output != "" && r.view.FindArtifact(trigger.Output).Since > since
	return amended || trigger.Position > since, nil
}

func (r *Reader) lastChange(artifact string) (uint64, error) {
	if changed, known := r.changes[artifact]; known {
		return changed, nil
	}
	changed, err := r.view.LastChange(r.view.FindArtifact(artifact))
	if r.changes == nil {
		r.changes = map[string]uint64{}
	}
	r.changes[artifact] = changed
	return changed, err
}

func (r *Reader) differs(inputs *Inputs, trigger *events.Trigger) (bool, error) {
	now, err := r.compiler.bind(r.view, trigger)
	if err != nil && !events.IsProblem(err) {
		return false, err
	}
	if err != nil || !now.output.stored.SameRows(inputs.binding.output.stored) {
		return true, nil // keys have changed so that the same inputs cannot even be named
	}
	before, err := inputs.binding.fingerprint(inputs.partitions...)
	if err != nil {
		return false, err
	}
	after, err := now.fingerprint(inputs.partitions...)
	return before != after, err
}

// LastRuns visits the partitions of an artifact whose last run, of any trigger
// that builds it, is in a state. Withdrawn and waiting runs do not hide a running one.
func (r *Reader) LastRuns(a *index.Artifact, state events.RunState, visit func(partition.Key)) (failure error) {
	definition, err := a.Definition()
	if err != nil {
		return err
	}
	visited := map[string]bool{}
	for _, name := range r.view.EverWriters(a.Name) {
		err := r.view.Runs(index.RunQuery{Scope: index.TriggerRuns(name), State: state, Descending: true}, func(entry index.RunEntry) bool {
			var keys []partition.Key
			keys, failure = r.partitionsLastRunBy(entry, a.Name)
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

func (r *Reader) partitionsLastRunBy(entry index.RunEntry, output string) (keys []partition.Key, err error) {
	run, err := r.view.LoadRun(entry)
	if err != nil || run.Output != output {
		return nil, err
	}
	for _, key := range run.Partitions {
		if followed, err := r.Followed(run, key); err != nil {
			return nil, err
		} else if !followed || run.State == events.Running {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Followed reports whether one of a run's partitions has a later run that was not withdrawn.
func (r *Reader) Followed(run *events.Run, key partition.Key) (followed bool, err error) {
	later := index.RunQuery{Scope: index.PartitionRuns(run.Trigger, run.Output, key), After: run.Created}
	err = r.view.Runs(later, func(entry index.RunEntry) bool {
		followed = entry.State != events.Superseded && entry.State != events.Cancelled
		return !followed
	})
	return followed, err
}
