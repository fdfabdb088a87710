package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

// attempt hands one run to a handler, keeps its lease meanwhile, and reports what came of it.
func (w *worker) attempt(ctx context.Context, run *events.Run, handler Handler, announcement string) {
	// The handler may change the run; the lease is kept for what was claimed.
	claimed := &events.Run{ID: run.ID, Attempt: run.Attempt, LeaseSeconds: run.LeaseSeconds}
	log := w.Logger.With("trigger", run.Trigger, "run", run.ID, "attempt", run.Attempt)
	if len(run.Partitions) == 1 {
		log = log.With("partition", run.Partitions[0].String())
	}
	log.Info(announcement)
	began := time.Now()

	reporting, stopReporting := outlive(ctx, lastReportWait)
	defer stopReporting()
	leased, loseLease := context.WithCancelCause(ctx)
	defer loseLease(nil)
	go w.keepLease(reporting, claimed, loseLease, log)

	failure := w.handle(leased, run, handler, log)
	log = log.With("took", time.Since(began).Round(time.Millisecond))
	var err error
	switch lost := context.Cause(leased); {
	case errors.Is(failure, ErrHandedOver):
		log.Info("run left to its job")
	case errors.Is(lost, ErrLeaseLost):
		err = lost
	case errors.Is(failure, ErrNotStarted):
		err = w.giveBack(reporting, claimed, failure, log)
	default:
		err = w.finish(reporting, claimed, failure, log)
	}
	if err != nil {
		log.Warn("run abandoned", "error", err)
	}
}

func (w *worker) giveBack(ctx context.Context, run *events.Run, cause error, log *slog.Logger) error {
	pause := w.backOff()
	_, err := w.report(ctx, w.client.releaseRequest(run, cause.Error(), pause), log)
	if err == nil {
		log.Warn("run given back", "error", cause, "pause", pause.Round(time.Millisecond))
	}
	return err
}

func (w *worker) finish(ctx context.Context, run *events.Run, failure error, log *slog.Logger) error {
	verdict, err := w.report(ctx, w.client.finishRequest(run, failure), log)
	switch {
	case err != nil:
	case failure != nil:
		log.Warn("run failed", "error", failure)
	case verdict.Reason != "":
		// The ledger fails an attempt whose only outputs were flagged.
		log.Warn("run failed", "error", verdict.Reason)
	default:
		log.Info("run succeeded")
	}
	return err
}

func (w *worker) handle(ctx context.Context, run *events.Run, handler Handler, log *slog.Logger) (failure error) {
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
	failure = handler(ctx, run)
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
func (w *worker) report(ctx context.Context, result events.Request, log *slog.Logger) (events.Verdict, error) {
	for {
		verdict, err := w.client.Send(ctx, result)
		if !isOutage(err) {
			return verdict, leaseError(err)
		}
		log.Warn("cannot report the result; trying again", "error", err)
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return verdict, err
		}
	}
}
