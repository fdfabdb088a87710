package writer

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/pipeline"
	"github.com/partledger/partledger/triggers"
)

// The backoff doubles up to an hour, or stays at the trigger's own if that is longer.
const longestBackoffSeconds = 3600

// change emits a run's next state. The event keeps the run.
func (g *Group) change(kind events.Kind, run *events.Run) (events.Verdict, error) {
	run.Updated = g.Now
	return g.accept(&events.Event{Type: kind, Version: events.Version{Run: run.ID}, Detail: events.Detail{Trigger: run.Trigger, State: run}})
}

// end closes a run with no attempt's result.
func (g *Group) end(kind events.Kind, run *events.Run, state events.RunState, reason string) (events.Verdict, error) {
	run.State, run.Error, run.NotBefore = state, reason, time.Time{}
	return g.change(kind, run)
}

// claim starts a trigger's next run. With none to start, the verdict is
// unchanged and names no run: its Position is the one at which there was none,
// and its Time, if set, says when to ask again even if nothing happens.
func (g *Group) claim(name string) (events.Verdict, error) {
	trigger, err := g.View().Trigger(name)
	if err != nil {
		return events.Verdict{}, err
	}
	for range chunkRuns {
		run, due, err := g.nextRun(trigger)
		if run == nil {
			return events.Verdict{Status: events.Unchanged, Position: g.View().Position(), Time: due}, err
		}
		deleted, err := pipeline.At(g.View()).DeletedInput(run)
		if err != nil {
			return events.Verdict{}, err
		}
		if deleted == nil {
			run.State, run.Attempt, run.LeaseSeconds, run.NotBefore = events.Running, run.Attempt+1, trigger.LeaseSeconds, time.Time{}
			return g.change(events.KindRunClaim, run)
		}
		err = g.asLedger(func() error {
			_, err := g.end(events.KindRunCancel, run, events.Cancelled, triggers.DeletedInput(deleted.Artifact, deleted.ID))
			return err
		})
		if err != nil {
			return events.Verdict{}, err
		}
	}
	return events.Verdict{Status: events.Unchanged, Position: g.View().Position(), Time: g.Now}, nil
}

// nextRun returns the run that may start now, or else when a backoff next ends.
func (g *Group) nextRun(trigger *events.Trigger) (run *events.Run, due time.Time, err error) {
	t := g.queue.triggers[trigger.Name]
	if t == nil || trigger.Paused || t.running >= trigger.Concurrency {
		return nil, due, nil
	}
	due = t.endBackoffs(g.Now)
	next := t.live.ready.first()
	for i := 0; next == nil && i < len(t.backfills); i++ {
		s := t.backfills[i]
		if len(s.ready) == 0 {
			continue
		}
		backfill, err := g.View().Backfill(s.backfill)
		if err != nil {
			return nil, due, err
		}
		if s.running < cmp.Or(backfill.Concurrency, trigger.Concurrency) {
			next = s.ready.first()
		}
	}
	if next == nil {
		return nil, due, nil
	}
	// The queue does not follow a dry run, which may have started this one already.
	if run, err = g.View().RunAt(next.created); err != nil || run.State != events.Waiting {
		return nil, due, err
	}
	return run, due, nil
}

// held returns a run's entry, with a 409 unless the attempt holds its lease.
func (g *Group) held(attempt events.AttemptRef) (index.RunEntry, error) {
	entry, err := g.View().FindRun(attempt.Run)
	if err == nil && (entry.State != events.Running || entry.Attempt != attempt.Attempt) {
		err = events.Conflict("%s", lostLease(attempt.Run, attempt.Attempt, entry))
	}
	return entry, err
}

func lostLease(run string, attempt int, entry index.RunEntry) string {
	now := fmt.Sprintf("the run's state is %s", entry.State)
	if entry.State == events.Running {
		now = fmt.Sprintf("attempt %d is running", entry.Attempt)
	}
	return fmt.Sprintf("attempt %d of run %s does not hold its lease: %s", attempt, run, now)
}

func (g *Group) heartbeat(request *events.RunHeartbeat) (events.Verdict, error) {
	entry, err := g.held(request.AttemptRef)
	if err != nil {
		return events.Verdict{}, err
	}
	if !g.DryRun {
		g.queue.renew(g.queue.runs[entry.Created], g.Now)
	}
	return standing(request.Run, entry.Attempt), nil
}

// standing answers a request that leaves a run as it is.
func standing(run string, attempt int) events.Verdict {
	return events.Verdict{Status: events.Unchanged, Run: run, Attempt: attempt}
}

func (g *Group) finish(request *events.RunFinish) (events.Verdict, error) {
	entry, err := g.held(request.AttemptRef)
	if *request.OK && entry.State == events.Succeeded && entry.Attempt == request.Attempt {
		return standing(request.Run, entry.Attempt), nil
	}
	if err != nil {
		return events.Verdict{}, err
	}
	run, err := g.View().LoadRun(entry)
	if err != nil {
		return events.Verdict{}, err
	}
	if *request.OK {
		return g.end(events.KindRunFinish, run, events.Succeeded, "")
	}
	return g.failAttempt(events.KindRunFinish, run, cmp.Or(request.Error, "the worker gave no reason"))
}

// failAttempt has the run tried again after a backoff, if it has an attempt left.
func (g *Group) failAttempt(kind events.Kind, run *events.Run, failure string) (events.Verdict, error) {
	trigger := g.View().FindTrigger(run.Trigger)
	if run.Attempt >= run.Attempts || trigger == nil {
		return g.end(kind, run, events.Failed, failure)
	}
	backoff := min(trigger.BackoffSeconds*math.Exp2(float64(run.Attempt-1)), max(trigger.BackoffSeconds, longestBackoffSeconds))
	run.State, run.Error, run.NotBefore = events.Waiting, failure, g.Now.Add(seconds(backoff)).Truncate(time.Microsecond)
	return g.change(kind, run)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

func (g *Group) cancelRun(id string) (events.Verdict, error) {
	run, err := g.View().Run(id)
	switch {
	case err != nil:
		return events.Verdict{}, err
	case run.State == events.Cancelled:
		return standing(id, run.Attempt), nil
	case !run.State.Open():
		return events.Verdict{}, events.Conflict("run %s has ended already, as %s", id, run.State)
	}
	return g.end(events.KindRunCancel, run, events.Cancelled, "cancelled by "+g.Actor)
}

// retryRun gives a failed or cancelled run a new round of attempts, on the same inputs.
func (g *Group) retryRun(id string) (events.Verdict, error) {
	run, err := g.View().Run(id)
	if err != nil {
		return events.Verdict{}, err
	}
	if run.State.Open() {
		return standing(id, run.Attempt), nil
	}
	if obstacle, err := g.obstacleToRetry(run); err != nil {
		return events.Verdict{}, err
	} else if obstacle != "" {
		return events.Verdict{}, events.Conflict("run %s cannot be retried: %s; a backfill runs partitions on their latest inputs", id, obstacle)
	}
	run.State, run.Attempts = events.Waiting, run.Attempt+g.View().FindTrigger(run.Trigger).Attempts
	return g.change(events.KindRunRetry, run)
}

func (g *Group) obstacleToRetry(run *events.Run) (string, error) {
	moment := pipeline.At(g.View())
	switch {
	case run.State != events.Failed && run.State != events.Cancelled:
		return "its state is " + string(run.State), nil
	case len(run.Partitions) == 0:
		return "it only records that its trigger could not be evaluated", nil
	case orphaned(g.View(), run.Trigger, run.Position):
		return triggerRemoved, nil
	}
	if cancelled, err := g.isCancelled(run.Backfill); cancelled || err != nil {
		return backfillCancelled, err
	}
	// Its result would replace a newer one. Without an output, there is none to replace.
	for i := 0; i < len(run.Partitions) && run.Output != ""; i++ {
		if followed, err := moment.Followed(run, run.Partitions[i]); followed || err != nil {
			return "its partition has had a later run", err
		}
	}
	deleted, err := moment.DeletedInput(run)
	if deleted == nil {
		return "", err
	}
	return triggers.DeletedInput(deleted.Artifact, deleted.ID), nil
}

func (g *Group) isCancelled(backfill string) (bool, error) {
	if backfill == "" {
		return false, nil
	}
	b, err := g.View().Backfill(backfill)
	return err == nil && b.State == events.BackfillCancelled, err
}

// checkCitation returns why a publish that cites a run must not become the
// latest, or "". A run that has succeeded may still be cited by its last
// attempt, which may only have handed the work on.
func (g *Group) checkCitation(p *events.Publish) (straggler string, err error) {
	if p.Run == "" {
		return "", nil
	}
	run, err := g.View().FindRun(p.Run)
	if err != nil {
		return "", fmt.Errorf("publish %s: run: %w", p.Artifact, err)
	}
	switch attempt := cmp.Or(p.Attempt, run.Attempt); {
	case attempt > run.Attempt:
		return "", events.Unknown("publish %s: attempt: run %s has had no attempt %d", p.Artifact, p.Run, attempt)
	case attempt == 0 && run.State == events.Waiting, attempt == run.Attempt && (run.State == events.Running || run.State == events.Succeeded):
		return "", nil
	case attempt == 0:
		return fmt.Sprintf("run %s is %s", p.Run, run.State), nil
	default:
		return lostLease(p.Run, attempt, run), nil
	}
}
