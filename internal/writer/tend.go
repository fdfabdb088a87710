package writer

import (
	"context"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/writer/queue"
)

// chunkRuns is how many runs the ledger ends in one turn, so that no publish waits for them all.
const chunkRuns = 256

// Tend ends the runs that have expired or landed, and those of removed triggers
// and cancelled backfills, until ctx or the term ends. It is idle while none is due.
func (w *Writer) Tend(ctx context.Context) error {
	for {
		var wait time.Duration
		err := w.Do(ctx, func(g *Group) error {
			err := g.Tend()
			var ever bool
			if w.alarm, ever = g.queue.Due(); !ever {
				w.alarm = g.clock.Elapsed + 24*time.Hour
			}
			wait = w.alarm - g.clock.Elapsed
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

// Tend does one turn's share of what is due.
func (g *Group) Tend() error {
	if err := g.loadQueue(); err != nil {
		return err
	}
	if err := g.cancelWithdrawn(); err != nil {
		return err
	}
	// A run whose output has landed must not time out first.
	if err := g.succeedLanded(); err != nil || g.queue.MayHaveLanded() > 0 {
		return err
	}
	return g.endRuns(func() uint64 { return g.queue.Expired(g.clock.Elapsed) }, g.expire)
}

// cancelWithdrawn cancels some of the runs of removed triggers and cancelled backfills.
func (g *Group) cancelWithdrawn() error {
	var reason string
	next := func() (run uint64) {
		run, reason = g.queue.Cancelled()
		return run
	}
	return g.endRuns(next, func(run *events.Run) (events.Verdict, error) {
		return g.end(events.KindRunCancel, run, events.Cancelled, reason)
	})
}

// endRuns has the ledger end one turn's share of the runs that next gives, until it gives 0.
func (g *Group) endRuns(next func() uint64, end func(*events.Run) (events.Verdict, error)) error {
	return g.asLedger(func() error {
		for count := 0; count < chunkRuns && g.size < groupBytes; count++ {
			created := next()
			if created == 0 {
				break
			}
			run, err := g.View().RunAt(created)
			if err == nil {
				_, err = end(run)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// loadQueue gives a group the queue of open runs, unless it has one.
func (g *Group) loadQueue() (err error) {
	if g.queue == nil {
		g.queue, err = queue.Load(g.tx, g.Now, g.clock.Elapsed)
	}
	return err
}

// advanceAlarm wakes Tend if the last group has made something due before it would look.
func (w *Writer) advanceAlarm() {
	if w.queue == nil {
		return
	}
	if due, ever := w.queue.Due(); ever && due < w.alarm {
		w.alarm = due
		signal(w.wake)
	}
}
