package writer

import (
	"cmp"
	"fmt"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// change emits a run's next state. The event keeps the run.
func (g *Group) change(kind events.Kind, run *events.Run) (events.Verdict, error) {
	run.Updated = g.Now
	if run.Handover != nil && run.Handover.UntilLanded && run.State != events.Running {
		run.Handover.Ended = true // No worker follows such a job, or could stop it.
	}
	return g.accept(&events.Event{Type: kind, Version: events.Version{Run: run.ID}, Detail: events.Detail{Trigger: run.Trigger, State: run}})
}

// end closes a run with no attempt's result.
func (g *Group) end(kind events.Kind, run *events.Run, state events.RunState, reason string) (events.Verdict, error) {
	run.State, run.Error, run.NotBefore, run.Released = state, reason, time.Time{}, false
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
	if err := g.loadQueue(); err != nil {
		return events.Verdict{}, err
	}
	nothing := events.Verdict{Status: events.Unchanged, Time: g.clock.Time}
	for range chunkRuns {
		run, wait, err := g.nextRun(trigger)
		if err != nil {
			return events.Verdict{}, err
		}
		if run == nil {
			if nothing.Time = g.clock.Time.Add(wait); wait == 0 {
				nothing.Time = time.Time{}
			}
			break
		}
		obstacle, err := g.obstacleToClaim(trigger, run)
		if err != nil {
			return events.Verdict{}, err
		}
		if obstacle == "" {
			if !run.Released {
				run.Attempt, run.Claimed = run.Attempt+1, g.View().Position()+1
			}
			run.State, run.LeaseSeconds, run.NotBefore, run.Released = events.Running, trigger.LeaseSeconds, time.Time{}, false
			return g.change(events.KindRunClaim, run)
		}
		err = g.asLedger(func() error {
			_, err := g.end(events.KindRunCancel, run, events.Cancelled, obstacle)
			return err
		})
		if err != nil {
			return events.Verdict{}, err
		}
		if g.size >= groupBytes {
			break
		}
	}
	nothing.Position = g.View().Position()
	return nothing, nil
}

// nextRun returns the run that may start now, or else how long it is until a backoff ends.
func (g *Group) nextRun(trigger *events.Trigger) (run *events.Run, wait time.Duration, err error) {
	created, wait, err := g.queue.Next(trigger, g.clock.Elapsed, func(id string) (int, error) {
		backfill, err := g.View().Backfill(id)
		if err != nil || backfill.State == events.BackfillCancelled {
			return 0, err
		}
		return cmp.Or(backfill.Concurrency, trigger.Concurrency), nil
	})
	if created == 0 {
		return nil, wait, err
	}
	// The queue does not follow an atomic batch, which may have started or ended this run already.
	if run, err = g.View().RunAt(created); err != nil || run.State != events.Waiting || triggers.Removed(g.View(), run.Trigger, run.Position) {
		return nil, 0, err
	}
	return run, 0, nil
}

// pinKey names the search of what a chain's run is to read.
type pinKey uint64

// obstacleToClaim says why a run must not start, or returns "". It pins the inputs of a chain's run.
func (g *Group) obstacleToClaim(trigger *events.Trigger, run *events.Run) (string, error) {
	if run.Attempt > 0 || run.ChainStep == 0 && !trigger.ReadsItself() {
		return g.deletedInput(run)
	}
	pin, err := search(g, pinKey(run.Created), func(view index.View, earlier *triggers.Pin) (triggers.Pin, error) {
		if earlier != nil {
			return *earlier, nil // What has landed since is a cause of its own.
		}
		return triggers.At(view).PinNow(run)
	})
	if pin.Obstacle != "" || err != nil {
		return pin.Obstacle, err
	}
	pinned := *run
	if pin.Position > 0 {
		pinned.CausePosition, pinned.Position, pinned.Time, pinned.Revision = run.Position, pin.Position, pin.Time, pin.Revision
	}
	obstacle, err := g.deletedInput(&pinned)
	if obstacle == "" {
		*run = pinned
	}
	return obstacle, err
}

// deletedInput says which of a run's inputs has been deleted, or returns "".
func (g *Group) deletedInput(run *events.Run) (string, error) {
	check, err := search(g, run.Created, func(view index.View, earlier *triggers.InputCheck) (triggers.InputCheck, error) {
		return triggers.At(view).CheckInputs(run, earlier)
	})
	if err != nil || check.Deleted == nil {
		return "", err
	}
	return triggers.DeletedInput(check.Deleted.Artifact, check.Deleted.ID), nil
}

// held returns a run's entry, with a 409 unless the attempt holds its lease.
func (g *Group) held(attempt events.AttemptRef) (index.RunEntry, error) {
	entry, err := g.View().FindRun(attempt.Run)
	if err == nil && (entry.State != events.Running || entry.Attempt != attempt.Attempt) {
		err = events.Conflict("%s", lostLease(attempt.Run, attempt.Attempt, entry))
	}
	return entry, err
}

// loadAttempt decodes a run whose attempt is under way.
func (g *Group) loadAttempt(entry index.RunEntry) (*events.Run, error) {
	run, err := g.View().LoadRun(entry)
	if err == nil && run.Claimed == 0 && run.State == events.Running {
		run.Claimed = entry.Changed // An older writer did not record it, and logged nothing else of a running run.
	}
	return run, err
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
	if g.queue != nil {
		g.queue.Renew(entry.Created, g.clock.Elapsed)
	}
	return standing(request.Run, entry.Attempt), nil
}

// standing answers a request that leaves a run as it is.
func standing(run string, attempt int) events.Verdict {
	return events.Verdict{Status: events.Unchanged, Run: run, Attempt: attempt}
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
	switch {
	case run.State != events.Failed && run.State != events.Cancelled:
		return "its state is " + string(run.State), nil
	case len(run.Partitions) == 0:
		return "it only records that its trigger could not be evaluated", nil
	case triggers.Removed(g.View(), run.Trigger, run.Position):
		return triggers.TriggerRemoved, nil
	}
	if cancelled, err := g.isCancelled(run.Backfill); cancelled || err != nil {
		return triggers.BackfillCancelled, err
	}
	// Its result would replace a newer one. Without an output, there is none to replace.
	for i := 0; i < len(run.Partitions) && run.Output != ""; i++ {
		if followed, err := triggers.At(g.View()).Followed(run, run.Partitions[i]); followed || err != nil {
			return "its partition has had a later run", err
		}
	}
	if run.ChainStep > 0 && run.Attempt == 0 {
		return "", nil // It has no inputs yet.
	}
	if later, err := triggers.At(g.View()).Overtaken(run); later != "" || err != nil {
		return "the later run " + later + " has built its partition", err
	}
	return g.deletedInput(run)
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
func (g *Group) checkCitation(p *events.Publish, event *events.Event) (straggler string, err error) {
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
	case attempt == 0 && run.State == events.Waiting, attempt == run.Attempt && (mayHaveJob(run) || run.State == events.Succeeded):
		return g.checkOvertaken(run, event)
	case attempt == 0:
		return fmt.Sprintf("run %s is %s", p.Run, run.State), nil
	default:
		return lostLease(p.Run, attempt, run), nil
	}
}

// checkOvertaken returns why a run's publish would replace the output of newer inputs, or "".
func (g *Group) checkOvertaken(run index.RunEntry, event *events.Event) (string, error) {
	artifact := g.View().FindArtifact(event.Artifact)
	// A publish that fixes the keys is the first of its partition.
	if artifact == nil || event.Flagged || event.Schema != nil {
		return "", nil
	}
	later, err := triggers.At(g.View()).Overtaker(run, artifact, event.Partitions)
	if later == "" {
		return "", err
	}
	return fmt.Sprintf("run %s has built this partition from newer inputs than run %s read", later, event.Run), err
}
