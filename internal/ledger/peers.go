package ledger

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/writer"
)

// Servers talk to the writer on these subjects, which users must not be able
// to publish on. A server without the lease stays silent.
const (
	submitSubject   = "writer.submit"
	positionSubject = "writer.position"
	chosenSubject   = "writer.chosen"

	peerTimeout = time.Second
	// A peer sends again what has not been answered, so copies gather behind a stalled log.
	maxForwardedBytes = 64 << 20
	// Writes this small are bounded by the writer's own queue, so another token's batches cannot crowd them out.
	smallForwardBytes = 4 << 10
)

var (
	errNoWriter  = errors.New("no server is the writer")
	errPeersFull = events.Busy("the writer is at its limit of %s of writes from other servers; try again shortly", events.FormatBytes(maxForwardedBytes))
)

type forwardedRequests struct {
	Actor    string           `json:"actor"`
	DryRun   bool             `json:"dry_run"`
	Requests []jsontext.Value `json:"requests"`
	// Atomic takes the place of Requests, so that a writer too old for it stores nothing.
	Atomic     []jsontext.Value `json:"atomic,omitzero"`
	RetryAfter *uint64          `json:"retry_after,omitzero"`
}

type forwardedAnswer struct {
	Items   []events.Verdict `json:"items,omitzero"`
	Problem *events.Problem  `json:"problem,omitzero"`
}

// watchSuccession ends the wait for an answer whenever a new writer announces
// itself: a frozen one would keep the request until it timed out.
func (l *Ledger) watchSuccession() (stop func(), err error) {
	endTerm := func() {}
	beginTerm := func(*nats.Msg) {
		term, end := context.WithCancel(context.Background())
		l.currentTerm.Store(&term)
		endTerm()
		endTerm = end
	}
	beginTerm(nil)
	subscription, err := l.Conn.Subscribe(l.Namespace.Subject(chosenSubject), beginTerm)
	return func() { _ = subscription.Unsubscribe() }, err
}

func (l *Ledger) askPeer(ctx context.Context, subject string, body []byte, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if term := l.currentTerm.Load(); term != nil {
		defer context.AfterFunc(*term, cancel)()
	}
	reply, err := l.Conn.RequestWithContext(ctx, l.Namespace.Subject(subject), body)
	if errors.Is(err, nats.ErrMaxPayload) {
		return nil, events.TooLarge("the batch is too large to forward to the writer; send it in halves")
	}
	if err != nil {
		return nil, errNoWriter
	}
	return reply.Data, nil
}

func (l *Ledger) askPosition(ctx context.Context) (uint64, error) {
	reply, err := l.askPeer(ctx, positionSubject, nil, peerTimeout/2)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(string(reply), 10, 64)
}

// forward gives every request an identity first, since it may be sent twice.
func (l *Ledger) forward(ctx context.Context, s writer.Submission, attempt int) ([]events.Verdict, error) {
	message := forwardedRequests{Actor: s.Actor, RetryAfter: s.RetryAfter, Requests: make([]jsontext.Value, len(s.Requests))}
	for i, request := range s.Requests {
		events.Identify(request)
		var err error
		if message.Requests[i], err = events.EncodeRequest(request); err != nil {
			return nil, err
		}
	}
	if s.Atomic {
		message.Atomic, message.Requests = message.Requests, nil
	}
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	reply, err := l.askPeer(ctx, submitSubject, body, peerTimeout+min(time.Duration(attempt), 4)*peerTimeout/4)
	if err != nil {
		return nil, err
	}
	var answer forwardedAnswer
	if err := json.Unmarshal(reply, &answer); err != nil {
		return nil, err
	}
	if answer.Problem != nil {
		return nil, answer.Problem
	}
	if len(answer.Items) != len(s.Requests) {
		return nil, writer.ErrDeposed
	}
	return answer.Items, nil
}

// servePeers answers the other servers until the returned function is called.
func (l *Ledger) servePeers(ctx context.Context, w *writer.Writer) (stop func(), err error) {
	room := semaphore.NewWeighted(maxForwardedBytes)
	subscription, err := l.Conn.Subscribe(l.Namespace.Subject("writer.*"), func(message *nats.Msg) {
		position := w.Acknowledged()
		if !l.Lease.Held() || !strings.HasPrefix(message.Reply, "_") {
			return
		}
		// A peer that gets no reply asks again, so a failure to send one needs no handling.
		if strings.HasSuffix(message.Subject, positionSubject) {
			_ = message.Respond(strconv.AppendUint(nil, position, 10))
			return
		}
		size := int64(len(message.Data))
		if size > smallForwardBytes && !room.TryAcquire(size) {
			_ = message.Respond(encodeRefusal(errPeersFull))
			return
		}
		go func() {
			if size > smallForwardBytes {
				defer room.Release(size)
			}
			_ = message.Respond(l.answerPeer(ctx, w, message.Data))
		}()
	})
	return func() { _ = subscription.Unsubscribe() }, err
}

func (l *Ledger) answerPeer(ctx context.Context, w *writer.Writer, body []byte) []byte {
	s, err := readForwarded(body)
	var verdicts []events.Verdict
	if err == nil && s.DryRun {
		verdicts, err = l.DryRun(ctx, s, nil)
	} else if err == nil {
		verdicts, err = w.Submit(ctx, s)
	}
	if err == nil {
		return events.AppendVerdictsWithin(nil, verdicts, int(l.Conn.MaxPayload()))
	}
	if errors.Is(err, writer.ErrDeposed) || ctx.Err() != nil {
		return encodeRefusal(nil)
	}
	return encodeRefusal(err)
}

// encodeRefusal without an error says "ask the next writer".
func encodeRefusal(err error) []byte {
	var answer forwardedAnswer
	if err != nil {
		answer.Problem = events.Problemf(events.StatusOf(err), "%v", err)
	}
	encoded, _ := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	return encoded
}

func readForwarded(body []byte) (writer.Submission, error) {
	var message forwardedRequests
	if err := json.Unmarshal(body, &message); err != nil {
		return writer.Submission{}, err
	}
	s := writer.Submission{Actor: message.Actor, DryRun: message.DryRun, Atomic: message.Atomic != nil, RetryAfter: message.RetryAfter}
	documents := append(message.Requests, message.Atomic...)
	s.Requests = make([]events.Request, len(documents))
	for i, document := range documents {
		var err error
		if s.Requests[i], err = events.DecodeRequest(document); err != nil {
			return s, err
		}
	}
	return s, nil
}
