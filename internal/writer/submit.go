package writer

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/pace"
	"github.com/partledger/partledger/internal/writer/queue"
)

// Submission is validated requests from one actor, which are judged one by one, in order.
type Submission struct {
	Actor    string
	Requests []events.Request
	// DryRun is for the ledger, which then calls [DryRun] in place of [Writer.Submit].
	DryRun bool
	// Atomic stores all of the requests or none, and hides the states between them from triggers.
	Atomic bool
	// RetryAfter is set where the submission may have been stored already. It is a position before its first try.
	RetryAfter *uint64
}

// Submit returns a verdict for each request, once their events are durable.
//
// A batch is stored together where that takes one turn. It makes way for other
// writes where it would hold them up, though never between two publishes.
func (w *Writer) Submit(ctx context.Context, s Submission) ([]events.Verdict, error) {
	b := newBatch(s)
	b.findings, b.othersWait = findings{}, func() bool { return w.jobs.len() > 0 }
	for admitted := false; len(b.verdicts) < len(s.Requests); admitted = true {
		err := w.do(&job{ctx: ctx, actor: s.Actor, work: b.judge, large: len(s.Requests)-len(b.verdicts) >= largeBatch, admitted: admitted, atomic: s.Atomic})
		if err != nil && !errors.Is(err, errUndone) {
			return nil, err
		}
		if err := w.searchAside(ctx, b); err != nil {
			return nil, err
		}
	}
	return b.verdicts, nil
}

// searchAside makes the searches that were too long for the writer's turn. One actor makes one at a time.
func (w *Writer) searchAside(ctx context.Context, b *batch) error {
	if len(b.postponed) == 0 {
		return nil
	}
	slot := w.searching[maphash.String(w.seed, b.Actor)%uint64(len(w.searching))]
	if err := slot.Acquire(ctx, 1); err != nil {
		return err
	}
	defer slot.Release(1)
	if err := w.config.Index.WaitFor(ctx, w.Acknowledged()); err != nil {
		return err
	}
	for ; len(b.postponed) > 0; b.postponed = b.postponed[1:] {
		if err := b.postponed[0].search(w.config.Index.Current().WithContext(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// ForgetOpenRuns lets a dry run record decisions without reading every open run
// first. The same runs are then created, but no earlier one is superseded.
func (g *Group) ForgetOpenRuns() { g.queue, g.tentative = queue.New(), true }

// DryRun judges a submission on a fork of the index, and so takes no turn of
// any writer. inspect, if set, may look at the group before it is thrown away.
func DryRun(ctx context.Context, ix *index.Index, now Instant, s Submission, inspect func(*Group) error) ([]events.Verdict, error) {
	tx, err := ix.Fork(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Abort()
	g, b := newGroup(tx, now), newBatch(s)
	b.pause = func() error { return pace.Pause(ctx) }
	if err = cmp.Or(b.pause(), b.judge(g)); err == nil && inspect != nil {
		err = inspect(g)
	}
	if err != nil && !errors.Is(err, errUndone) {
		return nil, err
	}
	for i := range b.verdicts {
		if v := &b.verdicts[i]; v.Status != events.Unchanged {
			v.Position, v.Time = 0, time.Time{}
		}
	}
	return b.verdicts, nil
}
