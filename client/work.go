package client

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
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
	// resumeInterval is how often a worker looks for jobs that it does not follow yet.
	resumeInterval = 10 * time.Second
)

var errShutDown = errors.New("the worker shut down before the run ended")

// ErrHandedOver is what a [Handler] returns after [Client.Handover], to leave the run's end to its job.
var ErrHandedOver = errors.New("the run was handed over")

// ErrNotStarted is what a [Handler] wraps when the system that does the work is
// down, or refuses its credentials. The worker gives the run back, which costs
// no attempt, and pauses before it claims again.
var ErrNotStarted = errors.New("the job was not started")

// Handler does the work of one run. An error fails the attempt, except for
// [ErrHandedOver] and [ErrNotStarted]. It must return soon after ctx ends;
// [context.Cause] says why it did. A run executes at least once, so a handler
// should be safe to repeat under the same run.ID.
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
	// MaxRuns stops the worker after that many runs, including those given back. Default: never.
	MaxRuns int
	// IdleExit stops the worker once it has had nothing to do for that long. Default: never.
	IdleExit time.Duration
	// Resume, if set, gets each run that has a job elsewhere ([events.Run.HasJob])
	// and no handler in this worker, as after a restart. The run comes without its
	// inputs, and takes no place in Parallel. Its result counts as a handler's does.
	Resume Handler
	// Logger gets a line for each attempt and outage. Default: [slog.Default].
	Logger *slog.Logger
}

// Work claims the runs of a trigger and hands each to handler, keeping its
// lease alive and reporting its result. It outlasts any outage of the ledger.
//
// When ctx ends it claims no more, waits for the running handlers and returns
// nil. Its only errors are refusals, such as an unknown trigger or a bad token.
func (c *Client) Work(ctx context.Context, trigger string, handler Handler, options WorkOptions) error {
	return c.WorkAll(ctx, []string{trigger}, handler, options)
}

// WorkAll is [Client.Work] for several triggers, which take turns under one Parallel.
func (c *Client) WorkAll(ctx context.Context, triggers []string, handler Handler, options WorkOptions) error {
	if len(triggers) == 0 {
		return errors.New("name at least one trigger to work for")
	}
	w := &worker{client: c, triggers: triggers, WorkOptions: options, held: map[attemptID]int{}, outage: retry.Backoff{Min: time.Second, Max: 30 * time.Second}}
	w.Logger = cmp.Or(w.Logger, slog.Default())
	w.Grace = cmp.Or(w.Grace, defaultGrace)

	handling, stopHandling := outlive(ctx, w.Grace)
	defer stopHandling()
	defer w.attempts.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	count := 0
	if w.Resume != nil {
		count = w.resume(ctx, handling)
		w.attempts.Go(func() {
			for retry.Sleep(ctx, resumeInterval) == nil {
				w.resume(ctx, handling)
			}
		})
	}
	slots := make(chan struct{}, max(w.Parallel, 1))
	for ; w.MaxRuns == 0 || count < w.MaxRuns; count++ {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		run, err := w.next(ctx)
		if run == nil {
			return err
		}
		w.hold(attemptID{run.ID, run.Attempt}, func() {
			defer func() { <-slots }()
			w.attempt(handling, run, handler, "run started")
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

type attemptID struct {
	run    string
	number int
}

type worker struct {
	WorkOptions
	client   *Client
	triggers []string
	turn     int // the trigger to ask next
	attempts sync.WaitGroup

	mu          sync.Mutex
	held        map[attemptID]int // how many handlers each attempt has now
	outage      retry.Backoff     // paces claims while runs are given back
	pausedUntil time.Time
}

// hold runs work in the background, and counts the attempt as held until it returns.
func (w *worker) hold(id attemptID, work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[id]++
	w.attempts.Go(func() {
		work()
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.held[id]--; w.held[id] == 0 {
			delete(w.held, id)
		}
	})
}

func (w *worker) holds(id attemptID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.held[id] > 0
}

// load says whether any handler is running, and how long claims are still paused.
func (w *worker) load() (busy bool, pause time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.held) > 0, time.Until(w.pausedUntil)
}

// backOff pauses claims, and returns for how long. Runs that are given back together share one pause.
func (w *worker) backOff() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if now.Sub(w.pausedUntil) > w.outage.Max {
		w.outage.Reset()
	}
	if !now.Before(w.pausedUntil) {
		w.pausedUntil = now.Add(w.outage.Next())
	}
	return w.pausedUntil.Sub(now)
}

// resume hands the jobs that no handler here follows to Resume, and counts those whose runs are still running.
func (w *worker) resume(ctx, handling context.Context) (running int) {
	for _, trigger := range w.triggers {
		for run, err := range w.client.Runs(ctx, RunFilter{Trigger: trigger, HandedOver: true}, Query{Descending: true}) {
			if err != nil && ctx.Err() == nil {
				w.Logger.Warn("cannot list the jobs under way", "trigger", trigger, "error", err)
			}
			// Landings end a webhook's run, and nobody can follow its job.
			if !run.HasJob() || run.Handover.UntilLanded {
				continue
			}
			id := attemptID{run.ID, run.Handover.Attempt}
			if w.holds(id) {
				continue
			}
			if run.HandedOver() {
				running++
			}
			w.hold(id, func() { w.attempt(handling, &run, w.Resume, "run picked up") })
		}
	}
	return running
}

// next claims a run. It returns none when the worker should stop.
func (w *worker) next(ctx context.Context) (*events.Run, error) {
	backoff := retry.Backoff{Min: 100 * time.Millisecond, Max: 5 * time.Second}
	wait := min(cmp.Or(w.IdleExit, claimWait), claimWait)
	for idle := time.Duration(0); w.IdleExit == 0 || idle < w.IdleExit; {
		wasBusy, pause := w.load()
		if pause > 0 && retry.Sleep(ctx, pause) != nil {
			break
		}
		run, err := w.claim(ctx, wait)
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

// claim waits for a run of any of the triggers. Several triggers are polled in
// turn, because a waiting claim for each could win more runs than there are slots.
func (w *worker) claim(ctx context.Context, wait time.Duration) (*events.Run, error) {
	if len(w.triggers) == 1 {
		return w.client.Claim(ctx, w.triggers[0], wait)
	}
	poll := retry.Backoff{Min: 20 * time.Millisecond, Max: time.Second}
	for deadline := time.Now().Add(wait); ; {
		for range w.triggers {
			trigger := w.triggers[w.turn]
			w.turn = (w.turn + 1) % len(w.triggers)
			if run, err := w.client.Claim(ctx, trigger, 0); run != nil || err != nil {
				return run, err
			}
		}
		left := time.Until(deadline)
		if left <= 0 || retry.Sleep(ctx, min(poll.Next(), left)) != nil {
			return nil, nil
		}
	}
}

// isOutage reports whether err comes from a ledger that is down or failing, and not from a bad request.
func isOutage(err error) bool {
	problem, ok := errors.AsType[*events.Problem](err)
	return isTransient(err) || ok && problem.Status >= 500
}
