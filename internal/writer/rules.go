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
)

// Group is the events that will be committed together. Each request is judged
// with those before it already applied.
type Group struct {
	// Now is the time of every event in the group.
	Now time.Time
	// Actor is who the events being emitted are from.
	Actor string
	// DryRun is set for a group that will be thrown away.
	DryRun bool

	tx     *index.Tx
	events []*events.Event
	size   int
	// queue follows the events, unless this is a dry run.
	queue *queue
	// requestID and requestHash go on the first event of the request being judged.
	requestID, requestHash string
	buffer                 []byte
}

// NewGroup starts a group at the index's head. Time never goes backwards.
func NewGroup(ix *index.Index, now time.Time) *Group {
	now = now.UTC().Truncate(time.Microsecond)
	if last := ix.Head().Time; now.Before(last) {
		now = last
	}
	return &Group{Now: now, tx: ix.Begin()}
}

// View is the ledger with the group's events so far.
func (g *Group) View() index.View {
	view := g.tx.View()
	return view.Rewind(view.Position(), g.Now)
}

// Emit gives an event its position, time and actor, and applies it. A rule
// emits only once nothing can refuse its request any more.
func (g *Group) Emit(event *events.Event) error {
	event.Position, event.Time, event.Actor = g.tx.View().Position()+1, g.Now, g.Actor
	event.RequestID, event.RequestHash = g.requestID, g.requestHash
	if cap(g.buffer)-len(g.buffer) < 512 {
		g.buffer = make([]byte, 0, min(1024+g.size, 64<<10))
	}
	encoded, err := event.AppendJSON(g.buffer)
	if err != nil {
		return err
	}
	event.Raw = encoded[len(g.buffer):len(encoded):len(encoded)]
	if len(event.Raw) > events.MaxCommitBytes {
		return events.TooLarge("%s: its event would be past the limit of %d bytes", event.Type, events.MaxCommitBytes)
	}
	if err := g.tx.Apply(event); err != nil {
		// Not a refusal, whatever its type: the index may hold half the event.
		return errors.New(err.Error())
	}
	if g.queue != nil && !g.DryRun {
		g.queue.apply(event)
	}
	g.buffer, g.requestID, g.requestHash = encoded, "", ""
	g.events, g.size = append(g.events, event), g.size+len(event.Raw)
	return nil
}

// Judge decides one validated request. A refusal is a verdict; after an error
// the group must be thrown away.
func (g *Group) Judge(request events.Request) (events.Verdict, error) {
	if err := g.loadQueue(); err != nil {
		return events.Verdict{}, err
	}
	verdict, err := g.judgeOnce(request)
	g.requestID, g.requestHash = "", ""
	if _, refused := errors.AsType[*events.Problem](err); refused {
		return events.Reject(err), nil
	}
	if g.DryRun && verdict.Status != events.Unchanged {
		verdict.Position, verdict.Time = 0, time.Time{}
	}
	return verdict, err
}

// judgeOnce answers a repeated id as it was answered before.
func (g *Group) judgeOnce(request events.Request) (events.Verdict, error) {
	if request.Kind() == events.KindBackfillStart {
		// Judged again after a commit whose answer was lost, it must not start a second backfill.
		events.Identify(request)
	}
	id := *request.Identity()
	if id == "" || request.Kind() == events.KindPublish {
		return g.decide(request)
	}
	encoded, err := events.EncodeRequest(request)
	if err != nil {
		return events.Verdict{}, err
	}
	g.requestID, g.requestHash = id, events.Hash(encoded)[:16]
	first, err := g.View().EventOfRequest(g.Actor, id)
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

// decide applies the rule of a request's kind. Its switch has no default, so that the linter finds a missing kind.
func (g *Group) decide(request events.Request) (events.Verdict, error) {
	switch kind := request.Kind(); kind {
	case events.KindPublish:
		return g.publish(request.(*events.Publish))
	case events.KindDeclare:
		return g.declare(request.(*events.Declare))
	case events.KindDelete:
		return g.delete(request.(*events.Delete))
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
	case events.KindRunCancel:
		return g.cancelRun(request.(*events.RunCancel).Run)
	case events.KindRunRetry:
		return g.retryRun(request.(*events.RunRetry).Run)
	case events.KindBackfillStart:
		return g.startBackfill(request.(*events.BackfillStart))
	case events.KindBackfillCancel:
		return g.cancelBackfill(request.(*events.BackfillCancel).Backfill)
	case events.KindRunCreate, events.KindRunExpire, events.KindRunSupersede, events.KindBackfillPlan: // Only the ledger makes these.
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
