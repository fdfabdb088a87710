// Package ledger is one server's part in a ledger. It follows the log into its
// index, takes over as the writer when it gets the lease, and otherwise
// forwards writes to the server that has it.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/internal/writer"
)

// Config is what a server works with.
type Config struct {
	Conn       *nats.Conn
	Namespace  events.Namespace
	Log        *eventlog.Log
	Lease      *eventlog.Lease
	Index      *index.Index
	Registerer prometheus.Registerer
	Logger     *slog.Logger
	// SystemClock defaults to [writer.SystemClock].
	SystemClock func() writer.Instant
}

// Ledger serves reads and writes while [Ledger.Run] runs.
type Ledger struct {
	Config
	metrics *metrics
	clock   *writer.Clock
	// writer is set during this server's term.
	writer atomic.Pointer[writer.Writer]
	// currentTerm ends when the next writer begins, here or elsewhere.
	currentTerm atomic.Pointer[context.Context]
	// restoring is set during a term spent on a restore.
	restoring atomic.Bool
}

// New returns a server that has not begun to follow the log.
func New(config Config) *Ledger {
	if config.SystemClock == nil {
		config.SystemClock = writer.SystemClock
	}
	l := &Ledger{Config: config, clock: writer.NewClock(config.SystemClock, config.Logger)}
	l.metrics = newMetrics(l)
	return l
}

// CatchUp applies all that the log holds. Call it before Run, never during.
func (l *Ledger) CatchUp(ctx context.Context) error {
	if err := l.Log.CatchUp(ctx, l.Index.Head(), l.apply); err != nil {
		return err
	}
	return l.Index.CheckCaughtUp()
}

func (l *Ledger) apply(commits []*events.Commit) error {
	if err := l.Index.Apply(commits); err != nil {
		return errors.Join(writer.ErrIndex, err)
	}
	return nil
}

// Run follows and leads in turn until ctx ends. It returns an error only when
// going on could do harm: the log or the index cannot be trusted.
func (l *Ledger) Run(ctx context.Context) error {
	stopWatching, err := l.watchSuccession()
	if err != nil {
		return err
	}
	defer stopWatching()
	clock, err := l.followTime()
	if err != nil {
		return err
	}
	defer func() { _ = clock.Unsubscribe() }()
	for {
		err := l.followUntilChosen(ctx)
		if err == nil {
			err = l.lead(ctx)
		}
		l.Lease.Release()
		if errors.Is(err, events.ErrChain) || errors.Is(err, writer.ErrIndex) {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
		if err == errRestoreChanged {
			continue
		}
		l.Logger.Warn("not the writer any more", "cause", err)
		_ = retry.Sleep(ctx, retryPause) // The next turn notices that ctx has ended.
	}
}

func (l *Ledger) followUntilChosen(ctx context.Context) error {
	waiting, stop := context.WithCancel(ctx)
	followed := make(chan error, 1)
	go func() {
		followed <- l.Log.Follow(waiting, l.Index.Head(), l.apply)
		stop()
	}()
	err := l.Lease.Acquire(waiting)
	stop()
	if failure := <-followed; !errors.Is(failure, context.Canceled) && failure != nil {
		return failure
	}
	return err
}

// lead is one term as the writer.
func (l *Ledger) lead(ctx context.Context) error {
	term, ctx := errgroup.WithContext(ctx)
	lost := l.Lease.Lost()
	term.Go(func() error {
		select {
		case <-lost:
			return errors.New("the lease was lost")
		case <-ctx.Done():
			return nil
		}
	})
	term.Go(func() error {
		if err := l.CatchUp(ctx); err != nil {
			return err
		}
		if err := l.followRestore(ctx); err != nil {
			return err
		}
		w := writer.New(writer.Config{Index: l.Index, Log: l.Log, Held: l.Lease.Held, Clock: l.clock.Now, Committed: l.metrics.committed})
		if err := w.RecordZones(ctx); err != nil {
			return err
		}
		stopServing, err := l.servePeers(ctx, w)
		if err != nil {
			return err
		}
		defer stopServing()
		term.Go(func() error { return l.acceptRestores(ctx, w) })
		l.writer.Store(w)
		defer l.writer.Store(nil)
		_ = l.Conn.Publish(l.Namespace.Subject(chosenSubject), nil) // A peer that misses this message waits for one time-out.
		l.Logger.Info("this server is the writer", "position", l.Index.Head().Position)
		term.Go(func() error { return unlessOver(ctx, l.consume(ctx, w)) })
		term.Go(func() error { return unlessOver(ctx, w.Tend(ctx)) })
		term.Go(func() error { return unlessOver(ctx, w.KeepTime(ctx)) })
		term.Go(func() error { return l.announceTime(ctx) })
		return w.Run(ctx)
	})
	return term.Wait()
}

// unlessOver drops the error of a task that stopped only because the term did,
// so that it cannot hide the reason.
func unlessOver(term context.Context, err error) error {
	if term.Err() != nil || errors.Is(err, writer.ErrDeposed) {
		return nil
	}
	return err
}

// Writer returns the writer if this server is it, or else nil.
func (l *Ledger) Writer() *writer.Writer {
	if w := l.writer.Load(); w != nil && l.Lease.Held() {
		return w
	}
	return nil
}

// Ready returns why a write could not succeed now, or nil.
func (l *Ledger) Ready(ctx context.Context) error {
	if l.Replays() {
		return nil
	}
	if err := l.Log.Check(ctx); err != nil {
		return err
	}
	if l.Writer() != nil {
		return nil
	}
	position, err := l.askPosition(ctx)
	if err != nil {
		return cmp.Or(l.checkNoRestore(ctx), errNoWriter)
	}
	if err := l.Index.WaitFor(ctx, position); err != nil {
		return fmt.Errorf("the index is at position %d, and the log at %d", l.Index.Head().Position, position)
	}
	return nil
}
