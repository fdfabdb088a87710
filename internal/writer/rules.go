// Package writer holds the ledger's rules, and commits what they decide.
//
// The rules are plain functions of the index, a request and the time. They
// know nothing of NATS and start no goroutine; [Writer] feeds them in groups.
package writer

import (
	"errors"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/writer/queue"
)

// Group is the events that will be committed together. Each request is judged
// with those before it already applied.
type Group struct {
	// Now is the time of every event in the group.
	Now time.Time
	// Actor is who the events being emitted are from.
	Actor string

	// clock is the reading that began the group. It is behind Now where the log is ahead of the clock.
	clock  Instant
	tx     *index.Tx
	events []*events.Event
	size   int
	buffer []byte
	// queue is the writer's or, in a group that is on its own, loaded when it is first needed.
	queue *queue.Queue
	// termStart is the position at which the writer's term began.
	termStart uint64
	// overdue reports whether the group has taken as long as a turn should.
	overdue func() bool
	// tentative is set for a group that may yet be thrown away, and so must leave the queue alone.
	tentative bool

	// The rest concerns the request being judged. Its id and hash go on its first event.
	requestID, requestHash string
	findings               findings
	// batch is the first position of the atomic batch that it belongs to.
	batch uint64
	// settled is set where an earlier try has judged it, so that it may only be a repeat.
	settled bool
}

// newGroup starts a group in a new Tx. The time of events never goes backwards.
func newGroup(tx *index.Tx, clock Instant) *Group {
	now, head := clock.Time.UTC().Truncate(time.Microsecond), tx.View()
	if now.Before(head.Now()) {
		now = head.Now()
	}
	return &Group{Now: now, clock: clock, tx: tx, termStart: head.Position()}
}

// View is the ledger with the group's events so far.
func (g *Group) View() index.View {
	view := g.tx.View()
	return view.Rewind(view.Position(), g.Now)
}

// Events returns the events so far, which must not be changed.
func (g *Group) Events() []*events.Event { return g.events }

// Emit gives an event its position, time and actor, and applies it. A rule
// emits only once nothing can refuse its request any more.
func (g *Group) Emit(event *events.Event) error {
	if g.settled {
		return events.Conflict("%s: it had no effect when its batch was stored, as the writer changed; send it again to have it judged now", event.Type)
	}
	event.Position, event.Time, event.Actor = g.tx.View().Position()+1, g.Now, g.Actor
	event.RequestID, event.RequestHash, event.Batch = g.requestID, g.requestHash, g.batch
	if cap(g.buffer)-len(g.buffer) < 512 {
		g.buffer = make([]byte, 0, min(1024+g.size, 64<<10))
	}
	encoded, err := event.AppendJSON(g.buffer)
	if err != nil {
		return err
	}
	event.Raw = encoded[len(g.buffer):len(encoded):len(encoded)]
	if len(event.Raw) > events.MaxCommitBytes {
		return events.TooLarge("%s: its event would be past the limit of %s", event.Type, events.FormatBytes(events.MaxCommitBytes))
	}
	if err := g.tx.Apply(event); err != nil {
		// This is no refusal, whatever its type, since the index may hold half the event.
		return errors.New(err.Error())
	}
	if g.queue != nil && !g.tentative {
		g.queue.Apply(event, g.clock.Elapsed)
	}
	g.buffer, g.requestID, g.requestHash = encoded, "", ""
	g.events, g.size = append(g.events, event), g.size+len(event.Raw)
	return nil
}

// Judge decides one validated request. A refusal is a verdict. After any error
// but a [postponed] one, the group must be thrown away.
func (g *Group) Judge(request events.Request) (events.Verdict, error) {
	verdict, err := g.judgeOnce(request)
	g.requestID, g.requestHash = "", ""
	if events.IsProblem(err) {
		return events.Reject(err), nil
	}
	return verdict, err
}

// judgeOnce answers a repeated id as it was answered before.
func (g *Group) judgeOnce(request events.Request) (events.Verdict, error) {
	id := *request.Identity()
	if id == "" || request.Kind() == events.KindPublish {
		return g.decide(request)
	}
	encoded, err := events.EncodeRequest(request)
	if err != nil {
		return events.Verdict{}, err
	}
	g.requestID, g.requestHash = id, events.Hash(encoded)[:16]
	first, err := g.eventOf(request)
	switch {
	case err != nil:
		return events.Verdict{}, err
	case first == nil:
		return g.decide(request)
	case first.RequestHash != g.requestHash:
		return events.Verdict{}, events.Conflict("%s: id %q belongs to a different request, at position %d; use a new id",
			request.Kind(), id, first.Position)
	default:
		return repeat(first), nil
	}
}

// eventOf returns the event that has a request's identity, or nil.
func (g *Group) eventOf(request events.Request) (*events.Event, error) {
	if publish, ok := request.(*events.Publish); ok {
		return g.View().Published(publish.Artifact, publish.Version)
	}
	return g.View().EventOfRequest(g.Actor, *request.Identity())
}

// decide applies the rule of a request's kind. Its switch has no default, so that the linter finds a missing kind.
func (g *Group) decide(request events.Request) (events.Verdict, error) {
	switch kind := request.Kind(); kind {
	case events.KindPublish:
		return g.settling(g.publish(request.(*events.Publish)))
	case events.KindDeclare:
		return g.declare(request.(*events.Declare))
	case events.KindDelete:
		return g.delete(request.(*events.Delete))
	case events.KindWaive:
		return g.waive(&request.(*events.Waive).PartitionRef)
	case events.KindUnwaive:
		return g.unwaive(&request.(*events.Unwaive).PartitionRef)
	case events.KindArtifactRetire:
		return g.retire(kind, &request.(*events.ArtifactRetire).ArtifactRef)
	case events.KindArtifactRevive:
		return g.retire(kind, &request.(*events.ArtifactRevive).ArtifactRef)
	case events.KindKeysAdd:
		return g.addKeys(request.(*events.KeysAdd))
	case events.KindKeysRemove:
		return g.removeKeys(request.(*events.KeysRemove))
	case events.KindTriggerSet:
		return g.setTrigger(request.(*events.TriggerSet))
	case events.KindTriggerRemove:
		return g.removeTrigger(request.(*events.TriggerRemove).Trigger)
	case events.KindTriggerPause:
		return g.pauseTrigger(kind, request.(*events.TriggerPause).Trigger)
	case events.KindTriggerResume:
		return g.pauseTrigger(kind, request.(*events.TriggerResume).Trigger)
	case events.KindRunClaim:
		return g.claim(request.(*events.RunClaim).Trigger)
	case events.KindRunHeartbeat:
		return g.heartbeat(request.(*events.RunHeartbeat))
	case events.KindRunFinish:
		return g.finish(request.(*events.RunFinish))
	case events.KindRunHandover:
		return g.handover(request.(*events.RunHandover))
	case events.KindRunRelease:
		return g.release(request.(*events.RunRelease))
	case events.KindRunCancel:
		return g.cancelRun(request.(*events.RunCancel).Run)
	case events.KindRunRetry:
		return g.retryRun(request.(*events.RunRetry).Run)
	case events.KindBackfillStart:
		return g.startBackfill(request.(*events.BackfillStart))
	case events.KindBackfillCancel:
		return g.cancelBackfill(request.(*events.BackfillCancel).Backfill)
	case events.KindRunCreate, events.KindRunExpire, events.KindRunSupersede, events.KindBackfillPlan,
		events.KindLate, events.KindCaughtUp, events.KindTriggerTick, events.KindTimersCheckpoint: // Only the ledger makes these.
	}
	return events.Verdict{}, events.Malformed("type: %s is not a request", request.Kind())
}

// accept emits the one event of a request, and answers it.
func (g *Group) accept(event *events.Event) (events.Verdict, error) {
	if err := g.Emit(event); err != nil {
		return events.Verdict{}, err
	}
	return event.Verdict(), nil
}

// repeat answers a request that has had its effect already.
func repeat(first *events.Event) events.Verdict {
	verdict := first.Verdict()
	verdict.Status = events.Unchanged
	return verdict
}
