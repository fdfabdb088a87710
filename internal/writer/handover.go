package writer

import (
	"cmp"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/triggers"
)

func (g *Group) handover(request *events.RunHandover) (events.Verdict, error) {
	entry, err := g.held(request.AttemptRef)
	if entry.State == events.Succeeded && entry.Attempt == request.Attempt {
		return standing(request.Run, entry.Attempt), nil // The job was quicker than its worker.
	}
	if err != nil {
		return events.Verdict{}, err
	}
	run, err := g.loadAttempt(entry)
	if err != nil {
		return events.Verdict{}, err
	}
	handover := events.Handover{Attempt: run.Attempt, Since: g.Now, TimeoutSeconds: events.DefaultHandoverSeconds}
	if run.HandedOver() {
		handover = *run.Handover
		request := request.HandoverSpec
		if cmp.Or(request.URL, run.URL) == run.URL && cmp.Or(request.TimeoutSeconds, handover.TimeoutSeconds) == handover.TimeoutSeconds &&
			(!request.UntilLanded || handover.UntilLanded || run.Output == "") {
			return standing(run.ID, run.Attempt), nil
		}
	} else {
		run.URL = "" // It was an earlier job's.
	}
	handover.TimeoutSeconds = cmp.Or(request.TimeoutSeconds, handover.TimeoutSeconds)
	handover.UntilLanded = handover.UntilLanded || request.UntilLanded && run.Output != ""
	run.Handover, run.URL = &handover, cmp.Or(request.URL, run.URL)
	return g.settling(g.change(events.KindRunHandover, run))
}

// release gives a run back, or notes that the job of an attempt that has ended was stopped.
func (g *Group) release(request *events.RunRelease) (events.Verdict, error) {
	entry, lost := g.held(request.AttemptRef)
	if entry.Created == 0 {
		return events.Verdict{}, lost
	}
	run, err := g.loadAttempt(entry)
	if err != nil {
		return events.Verdict{}, err
	}
	hadJob := run.Handover != nil && run.Handover.Attempt == request.Attempt
	switch {
	case lost == nil:
		if hadJob {
			run.Handover, run.URL = nil, ""
		}
		run.State, run.Released, run.Error = events.Waiting, true, request.Reason
		if request.DelaySeconds > 0 {
			run.NotBefore = g.Now.Add(seconds(request.DelaySeconds)).Truncate(time.Microsecond)
		}
	case hadJob && run.HasJob():
		run.Handover.Ended = true
	case hadJob, entry.Released && entry.Attempt == request.Attempt:
		return standing(run.ID, request.Attempt), nil
	default:
		return events.Verdict{}, lost
	}
	return g.change(events.KindRunRelease, run)
}

// settling passes a verdict on, once the runs that its event has completed have
// succeeded. [Writer.Tend] ends those that this turn has no room for.
func (g *Group) settling(verdict events.Verdict, err error) (events.Verdict, error) {
	if err == nil && g.queue != nil && !g.tentative && !g.settled && g.queue.MayHaveLanded() > 0 {
		err = g.succeedLanded()
	}
	return verdict, err
}

// succeedLanded ends the handed-over runs whose partitions have all landed, and has the queue watch the others.
func (g *Group) succeedLanded() error {
	return g.endRuns(g.queue.MayHaveLanded, func(run *events.Run) (events.Verdict, error) {
		unlanded, err := triggers.At(g.View()).Unlanded(run, run.Claimed)
		if err != nil {
			return events.Verdict{}, err
		}
		if len(unlanded) > 0 {
			g.queue.Await(run, unlanded)
			return events.Verdict{}, nil
		}
		return g.end(events.KindRunFinish, run, events.Succeeded, "")
	})
}
