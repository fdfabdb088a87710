package writer

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
)

// chunkRuns is how many runs the ledger ends in one turn, so that no publish waits for them all.
const chunkRuns = 256

// Tend expires leases, and cancels the runs of removed triggers and cancelled
// backfills, until ctx or the term ends. It is idle while none is due.
func (w *Writer) Tend(ctx context.Context) error {
	for {
		var wait time.Duration
		err := w.Insist(ctx, func(g *Group) error {
			err := g.Tend()
			wait = g.queue.alarm.Sub(g.Now)
			return err
		})
		if err != nil {
			return err
		}
		select {
		case <-time.After(wait):
		case <-w.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Insist is [Writer.Do] for the ledger's own work, which waits where others are told that the writer is busy.
func (w *Writer) Insist(ctx context.Context, work func(*Group) error) error {
	for {
		if err := w.Do(ctx, work); err == nil || events.StatusOf(err) != http.StatusTooManyRequests {
			return err
		}
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Tend does one turn's share of what is due.
func (g *Group) Tend() error {
	if err := g.loadQueue(); err != nil {
		return err
	}
	if err := g.cancelDoomed(); err != nil {
		return err
	}
	err := g.asLedger(g.expireLeases)
	switch q := g.queue; {
	case len(q.doomed) > 0:
		q.alarm = g.Now
	case len(q.leases) > 0:
		q.alarm = time.UnixMicro(q.leases.first().rank)
	default:
		q.alarm = g.Now.AddDate(1, 0, 0)
	}
	return err
}

func (g *Group) expireLeases() error {
	for count := 0; count < chunkRuns && g.size < groupBytes; count++ {
		r := g.queue.leases.first()
		if r == nil || r.rank > g.Now.UnixMicro() {
			break
		}
		run, err := g.View().RunAt(r.created)
		if err == nil {
			failure := fmt.Sprintf("attempt %d lost its lease: no heartbeat came for %s", run.Attempt, seconds(run.LeaseSeconds))
			_, err = g.failAttempt(events.KindRunExpire, run, failure)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) cancelDoomed() error {
	return g.asLedger(func() error {
		q := g.queue
		for count := 0; count < chunkRuns && g.size < groupBytes && len(q.doomed) > 0; count++ {
			r := q.doomed[0]
			if q.doomed[0], q.doomed = nil, q.doomed[1:]; !r.state.Open() {
				continue
			}
			run, err := g.View().RunAt(r.created)
			if err == nil {
				_, err = g.end(events.KindRunCancel, run, events.Cancelled, r.doomedBy)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// loadQueue begins a term, in which every running attempt gets a whole lease.
func (w *Writer) loadQueue() (err error) {
	g := NewGroup(w.config.Index, w.config.Clock())
	defer g.tx.Abort()
	w.queue, err = loadQueue(g.tx, g.Now, w.wake)
	return err
}

// loadQueue gives a group that is on its own the queue that a writer would have.
func (g *Group) loadQueue() (err error) {
	if g.queue == nil {
		g.queue, err = loadQueue(g.tx, g.Now, nil)
	}
	return err
}
