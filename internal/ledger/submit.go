package ledger

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/internal/writer"
)

const (
	// writerWait is how long a read or write waits for there to be a writer.
	writerWait = 8 * time.Second
	retryPause = 50 * time.Millisecond

	documentsPerYield = 64
)

// Submit has validated requests judged by the writer, wherever it is, and
// returns their verdicts once their events are durable.
func (l *Ledger) Submit(ctx context.Context, s writer.Submission) ([]events.Verdict, error) {
	if l.Replays() {
		return nil, ErrReplay
	}
	if s.DryRun {
		return l.DryRun(ctx, s, nil)
	}
	verdicts, err := l.submit(ctx, s)
	l.metrics.count(verdicts)
	return verdicts, err
}

// DryRun judges requests on this server, and stores nothing. inspect, if set, may look at the outcome.
func (l *Ledger) DryRun(ctx context.Context, s writer.Submission, inspect func(*writer.Group) error) ([]events.Verdict, error) {
	if _, err := l.Read(ctx); err != nil {
		return nil, err
	}
	return writer.DryRun(ctx, l.Index, l.clock.Now(), s, inspect)
}

// submit tries again for as long as the writer is changing. The requests have
// identities by then, so that none of them is judged twice.
func (l *Ledger) submit(ctx context.Context, s writer.Submission) ([]events.Verdict, error) {
	before, unnamed := l.Index.Head().Position, make([]bool, len(s.Requests))
	for i, request := range s.Requests {
		// The writer names a publish as it judges it, which spares it a search for the id.
		if unnamed[i] = *request.Identity() == ""; request.Kind() != events.KindPublish {
			events.Identify(request)
		}
	}
	for started, attempt := time.Now(), 0; ; attempt++ {
		if refusal := l.Log.Refusal(); refusal != nil {
			return nil, tryAgain(refusal)
		}
		var verdicts []events.Verdict
		var err error
		if w := l.Writer(); w != nil {
			verdicts, err = w.Submit(ctx, s)
		} else {
			verdicts, err = l.forward(ctx, s, attempt)
		}
		// "Busy" says that nothing was done, which an earlier attempt may yet make untrue.
		busyAgain := attempt > 0 && errors.Is(err, events.ErrBusy)
		if !errors.Is(err, writer.ErrDeposed) && !errors.Is(err, errNoWriter) && !busyAgain {
			if attempt > 0 {
				hideRetry(s, verdicts, unnamed)
			}
			return verdicts, err
		}
		if err := l.checkNoRestore(ctx); err != nil {
			return nil, err
		}
		if time.Since(started) > writerWait || retry.Sleep(ctx, retryPause) != nil {
			return nil, l.unavailable(ctx)
		}
		s.RetryAfter = &before
	}
}

// hideRetry gives a request whose id was chosen here the verdict of its first
// try, since it is not a repeat to its sender.
func hideRetry(s writer.Submission, verdicts []events.Verdict, unnamed []bool) {
	for i := range verdicts {
		switch v := &verdicts[i]; {
		case !unnamed[i] || v.Status != events.Unchanged || v.Position <= *s.RetryAfter || v.Time.IsZero():
		case s.Requests[i].Kind() == events.KindRunClaim && v.Run == "":
		case s.Requests[i].Kind() != events.KindPublish:
			v.Status = events.Applied
		case v.Flagged:
			v.Status = events.Flagged
		default:
			v.Status = events.Landed
		}
	}
}

func (l *Ledger) unavailable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return tryAgain(cmp.Or(l.Log.Check(ctx), errNoWriter))
}

func tryAgain(cause error) error {
	return events.Unavailable("%v; try again, with the same version or id if this was a write", cause)
}

// SubmitOne is Submit for one request.
func (l *Ledger) SubmitOne(ctx context.Context, actor string, request events.Request, dryRun bool) (events.Verdict, error) {
	verdicts, err := l.Submit(ctx, writer.Submission{Actor: actor, Requests: []events.Request{request}, DryRun: dryRun})
	if err != nil {
		return events.Verdict{}, err
	}
	return verdicts[0], nil
}

// Sender is who sent some requests, and what they may ask.
type Sender struct {
	Actor string
	// Permit, if set, refuses a request with an [events.Problem].
	Permit func(events.Request) error
	// Parse, if set, reads document number i in place of [events.ParseRequest].
	Parse func(i int, document []byte) (events.Request, error)
}

// Options say how the requests of one submission are taken; see [writer.Submission].
type Options struct {
	DryRun, Atomic bool
	// Submit, if set, takes the requests that have been parsed and permitted in place of [Ledger.Submit].
	Submit func(context.Context, writer.Submission) ([]events.Verdict, error)
}

// SubmitJSON parses and submits requests. One that is malformed or not
// permitted is rejected, and the others go ahead unless they are atomic.
func (l *Ledger) SubmitJSON(ctx context.Context, from Sender, documents [][]byte, options Options) ([]events.Verdict, error) {
	s := writer.Submission{Actor: from.Actor, Requests: make([]events.Request, 0, len(documents)), DryRun: options.DryRun, Atomic: options.Atomic}
	if from.Parse == nil {
		from.Parse = func(_ int, document []byte) (events.Request, error) { return events.ParseRequest(document) }
	}
	if options.Submit == nil {
		options.Submit = l.Submit
	}
	var rejected map[int]events.Verdict
	for i, document := range documents {
		// Dozens of batches may arrive at once, and Go would let each be parsed whole before anything else runs.
		if i%documentsPerYield == documentsPerYield-1 {
			runtime.Gosched()
		}
		request, err := from.Parse(i, document)
		if err == nil && from.Permit != nil {
			err = from.Permit(request)
		}
		if err == nil {
			s.Requests = append(s.Requests, request)
			continue
		}
		if rejected == nil {
			rejected = map[int]events.Verdict{}
		}
		rejected[i] = events.Reject(err)
		l.metrics.verdicts[events.Rejected].Inc()
	}
	var judged []events.Verdict
	if s.Atomic && rejected != nil {
		judged = make([]events.Verdict, len(s.Requests))
	} else if len(s.Requests) > 0 {
		var err error
		if judged, err = options.Submit(ctx, s); err != nil || rejected == nil {
			return judged, err
		}
	}
	verdicts := make([]events.Verdict, len(documents))
	for i := range verdicts {
		var refused bool
		if verdicts[i], refused = rejected[i]; !refused {
			verdicts[i], judged = judged[0], judged[1:]
		}
	}
	if s.Atomic {
		writer.Undo(verdicts)
	}
	return verdicts, nil
}
