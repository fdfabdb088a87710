package writer

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/events/redact"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// The backoff doubles up to an hour, or stays at the trigger's own if that is longer.
const longestBackoffSeconds = 3600

func (g *Group) finish(request *events.RunFinish) (events.Verdict, error) {
	entry, err := g.View().FindRun(request.Run)
	if err != nil {
		return events.Verdict{}, err
	}
	switch attempt := cmp.Or(request.Attempt, entry.Attempt); {
	case *request.OK && entry.State == events.Succeeded && entry.Attempt == attempt:
		return standing(request.Run, attempt), nil
	case entry.Attempt == attempt && mayHaveJob(entry):
	case request.Attempt == 0:
		return events.Verdict{}, events.Conflict("run %s has no attempt to finish: its state is %s", request.Run, entry.State)
	default:
		return events.Verdict{}, events.Conflict("%s", lostLease(request.Run, attempt, entry))
	}
	run, err := g.loadAttempt(entry)
	if err != nil {
		return events.Verdict{}, err
	}
	failure := cmp.Or(request.Error, "the worker gave no reason")
	if *request.OK {
		if failure, err = g.checkOutput(run); err != nil {
			return events.Verdict{}, err
		}
	}
	if run.Handover != nil {
		run.Handover.Ended = true
	}
	if failure == "" {
		return g.end(events.KindRunFinish, run, events.Succeeded, "")
	}
	return g.failAttempt(events.KindRunFinish, run, failure)
}

// mayHaveJob reports whether a run's last attempt may be at work. One that was
// given back may be, since a request that got no answer can still have started its job.
func mayHaveJob(entry index.RunEntry) bool {
	return entry.State == events.Running || entry.State == events.Waiting && entry.Released
}

// citedKey names the search of what one attempt has published.
type citedKey struct {
	run     uint64
	attempt int
}

// checkOutput says why an attempt that claims success has failed, or returns "". It sets the run's NoOutput.
func (g *Group) checkOutput(run *events.Run) (failure string, err error) {
	cited, err := search(g, citedKey{run.Created, run.Attempt}, func(view index.View, earlier *triggers.Cited) (triggers.Cited, error) {
		return triggers.At(view).CitedBy(run, earlier)
	})
	if cited.Landed || err != nil {
		return "", err
	}
	if run.Output != "" {
		// A retry may find that an earlier attempt has published all there was.
		since := run.Claimed
		if cited.Flagged == nil && run.Attempt > 1 {
			since = run.Position
		}
		unlanded, err := triggers.At(g.View()).Unlanded(run, since)
		if len(unlanded) < len(run.Partitions) || err != nil {
			return "", err
		}
	}
	if flagged := cited.Flagged; flagged != nil {
		failure = fmt.Sprintf("all that attempt %d published was flagged: version %s of %s: %s", run.Attempt, flagged.ID, flagged.Artifact, flagged.Reason)
		return redact.Shorten(failure, events.MaxRunErrorBytes), nil
	}
	run.NoOutput = run.Output != ""
	return "", nil
}

// failAttempt has the run tried again after a backoff, if it has an attempt left.
func (g *Group) failAttempt(kind events.Kind, run *events.Run, failure string) (events.Verdict, error) {
	trigger := g.View().FindTrigger(run.Trigger)
	if run.Attempt >= run.Attempts || trigger == nil {
		return g.end(kind, run, events.Failed, failure)
	}
	backoff := min(trigger.BackoffSeconds*math.Exp2(float64(run.Attempt-1)), max(trigger.BackoffSeconds, longestBackoffSeconds))
	run.State, run.Error, run.Released = events.Waiting, failure, false
	run.NotBefore = g.Now.Add(seconds(backoff)).Truncate(time.Microsecond)
	return g.change(kind, run)
}

// expire fails an attempt whose lease or time-out has ended.
func (g *Group) expire(run *events.Run) (events.Verdict, error) {
	failure := fmt.Sprintf("attempt %d lost its lease: no heartbeat came for %s", run.Attempt, seconds(run.LeaseSeconds))
	if run.HandedOver() {
		failure = fmt.Sprintf("attempt %d timed out: its job had not ended %s after the handover", run.Attempt, seconds(run.Handover.TimeoutSeconds))
	}
	return g.failAttempt(events.KindRunExpire, run, failure)
}
