package ledger

import (
	"context"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/writer"
	"github.com/partledger/partledger/triggers"
)

// recorder takes the trigger consumer's decisions to the writer.
type recorder struct {
	index  *index.Index
	writer *writer.Writer
}

func (r recorder) Record(ctx context.Context, decisions []triggers.Decision) error {
	if err := r.writer.Record(ctx, decisions); err != nil {
		return err
	}
	return r.index.WaitFor(ctx, r.writer.Acknowledged())
}

func (r recorder) Advance(position uint64) { r.writer.SetCursor(position) }

// consume makes runs during a term. The cursor travels in commits that are made
// anyway, so it may trail: the events after it are judged again, to the same end.
func (l *Ledger) consume(ctx context.Context, w *writer.Writer) error {
	return triggers.NewConsumer(l.Index.Current, recorder{l.Index, w}, w.Cursor()).Run(ctx, l.Index.WaitFor)
}

// Claim starts a trigger's next run, waiting for one until wait ends. Its
// verdict names no run if none came. Waiting costs nothing: the writer is asked
// again only when something has happened to the trigger, or a backoff has ended.
func (l *Ledger) Claim(ctx, wait context.Context, actor string, claim events.RunClaim) (events.Verdict, error) {
	events.Identify(&claim)
	for {
		verdict, err := l.SubmitOne(ctx, actor, &claim, false)
		if err != nil || verdict.Status == events.Rejected || verdict.Run != "" || !l.awaitWork(wait, claim.Trigger, verdict) {
			return verdict, err
		}
	}
}

// awaitWork reports whether it is worth claiming again after a claim that found nothing.
func (l *Ledger) awaitWork(wait context.Context, trigger string, nothing events.Verdict) bool {
	waiting := wait
	if !nothing.Time.IsZero() {
		var cancel context.CancelFunc
		// The wait is at least a moment, in case this clock is ahead of the writer's.
		waiting, cancel = context.WithTimeout(wait, max(nothing.Time.Sub(l.Now()), time.Millisecond))
		defer cancel()
	}
	for seen := nothing.Position; l.Index.WaitForTrigger(waiting, trigger, seen) == nil; {
		view := l.Index.Current()
		counts, err := view.RunCounts(index.TriggerRuns(trigger))
		if t := view.FindTrigger(trigger); err != nil || t == nil || !t.Paused && counts.Of(events.Waiting) > 0 && counts.Of(events.Running) < uint64(t.Concurrency) {
			break
		}
		seen = view.Position()
	}
	return wait.Err() == nil
}

// AwaitPlan returns a backfill that the index holds once it has been planned,
// or as it stands when wait ends.
func (l *Ledger) AwaitPlan(wait context.Context, id string) (*events.Backfill, error) {
	for {
		view := l.Index.Current()
		backfill, err := view.BackfillProgress(id)
		if err != nil || backfill.State != events.BackfillPlanning || l.Index.WaitForTrigger(wait, backfill.Trigger, view.Position()) != nil {
			return backfill, err
		}
	}
}
