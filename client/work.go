package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const (
	claimWait    = 30 * time.Second
	defaultGrace = 30 * time.Second
	// lastReportWait is how long a result is still offered after the grace has run out.
	lastReportWait = 10 * time.Second
)

var errShutDown = errors.New("the worker shut down before the run ended")

// Handler does the work of one run; an error fails the attempt. It must return
// soon after ctx ends; [context.Cause] says why it did. A run executes at least
// once, so a handler should be safe to repeat under the same run.ID.
type Handler func(ctx context.Context, run *events.Run) error

// WorkOptions tunes [Client.Work].
type WorkOptions struct {
	// Parallel is how many runs this worker does at once. Default: 1. The
	// trigger's concurrency bounds all its workers together.
	Parallel int
	// Timeout fails an attempt that takes longer. Default: none.
	Timeout time.Duration
	// Grace is how long running handlers may go on once the worker is asked to
	// stop. Default: 30 seconds.
	Grace time.Duration
	// MaxRuns stops the worker after that many attempts. Default: never.
	MaxRuns int
	// IdleExit stops the worker once it has had nothing to do for that long. Default: never.
	IdleExit time.Duration
	// Logger gets a line for each attempt and outage. Default: [slog.Default].
	Logger *slog.Logger
}

// Work claims the runs of a trigger and hands each to handler, keeping its
// lease alive and reporting its result. It outlasts any outage of the ledger.
//
// When ctx ends it claims no more, waits for the running handlers and returns
// nil. Its only errors are refusals, such as an unknown trigger or a bad token.
func (c *Client) Work(ctx context.Context, trigger string, handler Handler, options WorkOptions) error {
	w := &worker{client: c, trigger: trigger, handler: handler, WorkOptions: options}
	w.Logger = cmp.Or(w.Logger, slog.Default()).With("trigger", trigger)
	w.Grace = cmp.Or(w.Grace, defaultGrace)

	handling, stopHandling := outlive(ctx, w.Grace)
	defer stopHandling()
	var attempts sync.WaitGroup
	defer attempts.Wait()

	slots := make(chan struct{}, max(w.Parallel, 1))
	for count := 0; w.MaxRuns == 0 || count < w.MaxRuns; count++ {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		run, err := w.next(ctx, func() bool { return len(slots) > 1 })
		if run == nil {
			return err
		}
		attempts.Go(func() {
			defer func() { <-slots }()
			w.attempt(handling, run)
		})
	}
	return nil
}

// outlive returns a context that ends a while after parent does.
func outlive(parent context.Context, by time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		_ = retry.Sleep(ctx, by)
		cancel(errShutDown)
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

type worker struct {
	WorkOptions
	client  *Client
	trigger string
	handler Handler
}

// next claims a run. It returns none when the worker should stop.
func (w *worker) next(ctx context.Context, busy func() bool) (*events.Run, error) {
	backoff := retry.Backoff{Min: 100 * time.Millisecond, Max: 5 * time.Second}
	wait := min(cmp.Or(w.IdleExit, claimWait), claimWait)
	for idle := time.Duration(0); w.IdleExit == 0 || idle < w.IdleExit; {
		wasBusy := busy()
		run, err := w.client.Claim(ctx, w.trigger, wait)
		switch {
		case run != nil || ctx.Err() != nil:
			return run, nil
		case err == nil && wasBusy:
			idle = 0
		case err == nil:
			idle += wait
		case !isOutage(err):
			return nil, err
		default:
			w.Logger.Warn("cannot claim; trying again", "error", err)
			_ = retry.Sleep(ctx, backoff.Next())
		}
	}
	return nil, nil
}

// isOutage reports whether err comes from a ledger that is down or failing, and not from a bad request.
func isOutage(err error) bool {
	problem, ok := errors.AsType[*events.Problem](err)
	return isTransient(err) || ok && problem.Status >= 500
}

func (w *worker) attempt(ctx context.Context, run *events.Run) {
	// The handler may change the run; the lease is kept for what was claimed.
	claimed := &events.Run{ID: run.ID, Attempt: run.Attempt, LeaseSeconds: run.LeaseSeconds}
	log := w.Logger.With("run", run.ID, "attempt", run.Attempt)
	if len(run.Partitions) == 1 {
		log = log.With("partition", run.Partitions[0].String())
	}
	log.Info("run started")
	began := time.Now()

	reporting, stopReporting := outlive(ctx, lastReportWait)
	defer stopReporting()
	leased, loseLease := context.WithCancelCause(ctx)
	defer loseLease(nil)
	go w.keepLease(reporting, claimed, loseLease, log)

	failure := w.handle(leased, run, log)
	err := context.Cause(leased)
	if !errors.Is(err, ErrLeaseLost) {
		err = w.report(reporting, w.client.finishRequest(claimed, failure), log)
	}
	log = log.With("took", time.Since(began).Round(time.Millisecond))
	switch {
	case err != nil:
		log.Warn("run abandoned", "error", err)
	case failure != nil:
		log.Warn("run failed", "error", failure)
	default:
		log.Info("run succeeded")
	}
}

func (w *worker) handle(ctx context.Context, run *events.Run, log *slog.Logger) (failure error) {
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.Timeout, fmt.Errorf("timed out after %s", w.Timeout))
		defer cancel()
	}
	defer func() {
		if value := recover(); value != nil {
			log.Error("handler panicked", "stack", string(debug.Stack()))
			failure = fmt.Errorf("panic: %v", value)
		}
	}()
	failure = w.handler(ctx, run)
	if cause := context.Cause(ctx); failure != nil && cause != nil && !errors.Is(failure, cause) {
		return fmt.Errorf("%w: %w", cause, failure)
	}
	return failure
}

// keepLease sends heartbeats until ctx ends. Only the ledger can say that a
// lease is lost: through an outage the work goes on.
func (w *worker) keepLease(ctx context.Context, run *events.Run, lose func(error), log *slog.Logger) {
	for retry.Sleep(ctx, heartbeatInterval(run)) == nil {
		switch err := w.client.Heartbeat(ctx, run); {
		case errors.Is(err, ErrLeaseLost):
			lose(err)
			return
		case err != nil && ctx.Err() == nil:
			log.Warn("heartbeat failed", "error", err)
		}
	}
}

// report offers a result until the ledger takes or refuses it.
func (w *worker) report(ctx context.Context, finish *events.RunFinish, log *slog.Logger) error {
	for {
		_, err := w.client.Send(ctx, finish)
		if !isOutage(err) {
			return leaseError(err)
		}
		log.Warn("cannot report the result; trying again", "error", err)
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}
