package ledger

import (
	"context"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/pipeline"
	"github.com/partledger/partledger/internal/writer"
	"github.com/partledger/partledger/triggers"
)

// causesAtOnce is how many events the consumer reads in one go.
const causesAtOnce = 512

// triggerLog is the ledger as the trigger consumer needs it, for one term.
type triggerLog struct {
	index  *index.Index
	writer *writer.Writer
}

func (t triggerLog) Next(ctx context.Context, after uint64) ([]*events.Event, uint64, error) {
	if err := t.index.WaitFor(ctx, after+1); err != nil {
		return nil, after, err
	}
	return t.index.Current().Causes(after, causesAtOnce)
}

func (t triggerLog) Record(ctx context.Context, decisions []triggers.Decision) error {
	if err := t.writer.Insist(ctx, func(g *writer.Group) error { return g.Record(decisions) }); err != nil {
		return err
	}
	return t.index.WaitFor(ctx, t.writer.Acknowledged())
}

func (t triggerLog) Head() triggers.Moment { return pipeline.At(t.index.Current()) }

func (t triggerLog) Advance(position uint64) { t.writer.SetCursor(position) }

// consume makes runs during a term. The cursor travels in commits that are made
// anyway, so it may trail: the events after it are judged again, to the same end.
func (l *Ledger) consume(ctx context.Context, w *writer.Writer) error {
	return triggers.NewConsumer(triggerLog{l.Index, w}, w.Cursor()).Run(ctx)
}

// Claim starts a trigger's next run, waiting for one until patience ends. Its
// verdict names no run if none came. Waiting costs nothing: the writer is asked
// again only when something has happened to the trigger, or a backoff has ended.
func (l *Ledger) Claim(ctx, patience context.Context, actor string, claim events.RunClaim) (events.Verdict, error) {
	events.Identify(&claim)
	for {
		verdict, err := l.SubmitOne(ctx, actor, &claim, false)
		if err != nil || verdict.Status == events.Rejected || verdict.Run != "" || !l.awaitWork(patience, claim.Trigger, verdict) {
			return verdict, err
		}
	}
}

// awaitWork reports whether it is worth claiming again after a claim that found nothing.
func (l *Ledger) awaitWork(patience context.Context, trigger string, nothing events.Verdict) bool {
	waiting := patience
	if !nothing.Time.IsZero() {
		var cancel context.CancelFunc
		// At least a moment, in case this clock is ahead of the writer's.
		waiting, cancel = context.WithTimeout(patience, max(time.Until(nothing.Time), time.Millisecond))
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
	return patience.Err() == nil
}

// AwaitPlan returns a backfill that the index holds once it has been planned,
// or as it stands when patience ends.
func (l *Ledger) AwaitPlan(patience context.Context, id string) (*events.Backfill, error) {
	for {
		view := l.Index.Current()
		backfill, err := view.BackfillProgress(id)
		if err != nil || backfill.State != events.BackfillPlanning || l.Index.WaitForTrigger(patience, backfill.Trigger, view.Position()) != nil {
			return backfill, err
		}
	}
}
