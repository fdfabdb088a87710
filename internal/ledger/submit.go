package ledger

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/writer"
)

const (
	// patience is how long a read or write waits for there to be a writer.
	patience   = 8 * time.Second
	retryPause = 50 * time.Millisecond
)

// Submit has validated requests judged by the writer, wherever it is, and
// returns their verdicts once their events are durable.
func (l *Ledger) Submit(ctx context.Context, s writer.Submission) ([]events.Verdict, error) {
	if l.Replays() {
		return nil, ErrReplay
	}
	verdicts, err := l.submit(ctx, s)
	if !s.DryRun {
		l.metrics.count(verdicts)
	}
	return verdicts, err
}

func (l *Ledger) submit(ctx context.Context, s writer.Submission) ([]events.Verdict, error) {
	unnamed := make([]bool, len(s.Requests))
	for i, request := range s.Requests {
		unnamed[i] = *request.Identity() == ""
	}
	for started, attempt := time.Now(), 0; ; attempt++ {
		var verdicts []events.Verdict
		var err error
		if w := l.Writer(); w != nil {
			verdicts, err = w.Submit(ctx, s)
		} else {
			verdicts, err = l.forward(ctx, s, attempt)
		}
		// "Busy" says that nothing was done, which an earlier attempt may yet make untrue.
		busyAgain := attempt > 0 && err != nil && events.StatusOf(err) == http.StatusTooManyRequests
		if !errors.Is(err, writer.ErrDeposed) && !errors.Is(err, errNoWriter) && !busyAgain {
			if attempt > 0 {
				claimRepeats(s.Requests, verdicts, unnamed)
			}
			return verdicts, err
		}
		if err := l.checkWhole(ctx); err != nil {
			return nil, err
		}
		if time.Since(started) > patience || ctx.Err() != nil {
			return nil, l.unavailable(ctx)
		}
		pause(ctx, retryPause)
	}
}

// claimRepeats hides this server's own retry: a publish whose id was chosen
// here is not a repeat to its sender.
func claimRepeats(requests []events.Request, verdicts []events.Verdict, unnamed []bool) {
	for i := range verdicts {
		if v := &verdicts[i]; v.Status == events.Unchanged && unnamed[i] && requests[i].Kind() == events.KindPublish {
			if v.Status = events.Landed; v.Flagged {
				v.Status = events.Flagged
			}
		}
	}
}

func (l *Ledger) unavailable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	cause := l.Log.Check(ctx)
	if cause == nil {
		cause = errNoWriter
	}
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

// SubmitJSON parses and submits requests. One that is malformed or not
// permitted is rejected, and the others go ahead.
func (l *Ledger) SubmitJSON(ctx context.Context, from Sender, documents [][]byte, dryRun bool) ([]events.Verdict, error) {
	s := writer.Submission{Actor: from.Actor, Requests: make([]events.Request, 0, len(documents)), DryRun: dryRun}
	if from.Parse == nil {
		from.Parse = func(_ int, document []byte) (events.Request, error) { return events.ParseRequest(document) }
	}
	var rejected map[int]events.Verdict
	for i, document := range documents {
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
	if len(s.Requests) > 0 {
		var err error
		if judged, err = l.Submit(ctx, s); err != nil || rejected == nil {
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
	return verdicts, nil
}
