package triggers

import (
	"cmp"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// WorkerGrace is how long a run may be free to start, with none running, before its trigger is taken to have no worker.
const WorkerGrace = 10 * time.Second

// Line is the runs of a trigger that wait.
type Line struct {
	Counts index.RunCounts
	// Oldest is the time of the oldest waiting run's cause, and zero if none waits.
	Oldest time.Time
	// IdleSince is since when any worker could have started that run, while none was running. It is zero otherwise.
	IdleSince time.Time
}

// HasNoWorker reports whether a worker would have started a run by now. It goes by
// the log alone, so it holds for workers on any server, and for any past moment.
func (l Line) HasNoWorker(now time.Time) bool {
	return !l.IdleSince.IsZero() && now.Sub(l.IdleSince) >= WorkerGrace
}

// Line reads a trigger's runs back to the oldest that waits.
func (r *Reader) Line(trigger *events.Trigger) (line Line, err error) {
	if line.Counts, err = r.view.RunCounts(index.TriggerRuns(trigger.Name)); line.Counts.Of(events.Waiting) == 0 {
		return line, err
	}
	var oldest index.RunEntry
	err = r.view.Runs(index.RunQuery{Scope: index.TriggerRuns(trigger.Name), State: events.Waiting, Descending: true}, func(run index.RunEntry) bool {
		oldest = run
		return true
	})
	if line.Oldest = oldest.Time; err != nil || trigger.Paused || line.Counts.Of(events.Running) > 0 {
		return line, err
	}
	run, err := r.view.LoadRun(oldest)
	if err != nil {
		return line, err
	}
	lastSign := oldest.Changed
	signs := []events.Kind{events.KindRunFinish, events.KindRunRelease, events.KindRunExpire, events.KindTriggerResume}
	err = r.view.History(index.HistoryQuery{Trigger: trigger.Name, Types: signs, After: lastSign, Descending: true}, func(entry *index.Entry) bool {
		lastSign = entry.Position
		return false
	})
	if err == nil {
		line.IdleSince, err = r.view.TimeAt(lastSign)
	}
	if run.NotBefore.After(line.IdleSince) {
		line.IdleSince = run.NotBefore
	}
	return line, err
}

// Fault says why a trigger no longer works as it was set, or returns "".
func (r *Reader) Fault(trigger *events.Trigger) string {
	if trigger.Output == "" && r.view.FindArtifact(trigger.Inputs[0].Artifact) == nil {
		return ""
	}
	_, err := r.compiler.bind(r.view, trigger)
	if err = cmp.Or(err, checkTiming(r.view, trigger)); err != nil {
		return err.Error()
	}
	return ""
}

// Mended reports whether a run that failed, or had no output, needs nobody any more: each
// of its partitions has had a later run that succeeded, has landed since, or is no longer wanted.
func (r *Reader) Mended(trigger *events.Trigger, run *events.Run) (mended bool, err error) {
	if trigger.Created > run.Position || trigger.Output != run.Output {
		return true, nil
	}
	if len(run.Partitions) == 0 {
		// This run records a fault of the trigger's own.
		mended, err = r.succeededAfter(index.TriggerRuns(run.Trigger), run)
		return mended || trigger.Position > run.Position, err
	}
	built := run.Output
	if run.Cause == events.KindLate && built == "" {
		built = r.view.Rewind(run.Position, run.Time).FindTrigger(run.Trigger).Inputs[0].Artifact
	}
	for _, key := range run.Partitions {
		mended, err = r.succeededAfter(index.PartitionRuns(run.Trigger, run.Output, key), run)
		if !mended && err == nil && built != "" {
			mended, err = r.settledSince(r.view.FindArtifact(built), key, run)
		}
		if !mended || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (r *Reader) succeededAfter(scope index.Scope, run *events.Run) (succeeded bool, err error) {
	err = r.view.Runs(index.RunQuery{Scope: scope, After: run.Created}, func(later index.RunEntry) bool {
		succeeded = later.State == events.Succeeded
		return !succeeded
	})
	return succeeded, err
}

// settledSince reports whether one of a run's partitions is waived or expired, or has a version that makes up for the run.
func (r *Reader) settledSince(a *index.Artifact, text partition.Key, run *events.Run) (bool, error) {
	key, fits := keyIn(a, text)
	if definition, _ := a.Definition(); !fits || definition.Expired(key, r.view.Now()) {
		return true, nil
	}
	if waiver, _, err := r.view.Waiver(a, key); waiver > 0 || err != nil {
		return true, err
	}
	latest, err := r.view.LatestOf(a, key)
	if latest == nil || latest.Position < run.Position {
		return false, err
	}
	// What a failed run published itself may be only part of its work.
	return run.State != events.Failed || latest.Run != run.ID && latest.Time.After(run.Updated), nil
}
