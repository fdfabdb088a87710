package writer

import (
	"context"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// ledgerActor is the actor of what nobody asked for.
const ledgerActor = "ledger"

// asLedger emits the ledger's own events, even in the middle of a request.
func (g *Group) asLedger(emit func() error) error {
	actor, id, hash := g.Actor, g.requestID, g.requestHash
	g.Actor, g.requestID, g.requestHash = ledgerActor, "", ""
	defer func() { g.Actor, g.requestID, g.requestHash = actor, id, hash }()
	return emit()
}

// Record stores the trigger consumer's decisions. Many at once give way to others as a large batch does.
func (w *Writer) Record(ctx context.Context, decisions []triggers.Decision) error {
	record := func(g *Group) error { return g.Record(decisions) }
	return w.do(&job{ctx: ctx, actor: ledgerActor, admitted: true, large: len(decisions) >= largeBatch, work: record})
}

// Record emits what the trigger consumer has decided. A decision that an
// earlier term has recorded has no second effect.
func (g *Group) Record(decisions []triggers.Decision) error {
	if err := g.loadQueue(); err != nil {
		return err
	}
	cancelled := map[string]bool{}
	return g.asLedger(func() (err error) {
		for i := 0; i < len(decisions) && err == nil; i++ {
			switch d := decisions[i]; {
			case d.Create != nil:
				if _, known := cancelled[d.Create.Backfill]; !known {
					cancelled[d.Create.Backfill], err = g.isCancelled(d.Create.Backfill)
				}
				if err == nil && !cancelled[d.Create.Backfill] {
					err = g.createRun(d)
				}
			case d.Waiver != nil:
				err = g.recordWaiver(d.Waiver)
			case d.Plan != nil:
				err = g.recordPlan(*d.Plan)
			default:
				err = g.cancelWaiting(d.Cancel, d.Reason)
			}
		}
		return err
	})
}

func (g *Group) createRun(d triggers.Decision) error {
	run, policy := *d.Create, d.OnRepublish
	// Only an earlier term, or another event of an atomic batch, can have had the same cause.
	if run.Position <= g.termStart || d.MayRepeat {
		if created, err := g.View().RunCreation(run.ID); created > 0 || err != nil {
			return err
		}
	}
	switch {
	case run.State != events.Waiting:
	case triggers.Removed(g.View(), run.Trigger, run.Position):
		run.State, run.Error = events.Cancelled, triggers.TriggerRemoved
	case policy == events.IgnoreRepublish:
		if ran, err := g.hasRunSince(&run); ran || err != nil {
			return err
		}
	case policy == events.RunLatest:
		if err := g.supersede(&run); err != nil {
			return err
		}
	}
	run.Created = g.View().Position() + 1
	_, err := g.change(events.KindRunCreate, &run)
	return err
}

func partitionOf(run *events.Run) index.Scope {
	return index.PartitionRuns(run.Trigger, run.Output, run.Partitions[0])
}

// hasRunSince reports whether a new run's partition has had a run recorded
// since its cause. The evaluation has taken the earlier ones into account.
func (g *Group) hasRunSince(run *events.Run) (ran bool, err error) {
	err = g.View().Runs(index.RunQuery{Scope: partitionOf(run), After: run.Position}, func(index.RunEntry) bool {
		ran = true
		return false
	})
	return ran, err
}

// supersede ends the waiting runs that have a new run's partition and no other.
func (g *Group) supersede(successor *events.Run) error {
	// There is more than one only where the trigger has just stopped running every cause.
	for _, created := range g.queue.Supersedable(partitionOf(successor), chunkRuns) {
		run, err := g.View().RunAt(created)
		if err == nil {
			boundDelay(successor, run)
			_, err = g.end(events.KindRunSupersede, run, events.Superseded, "run "+successor.ID+" has newer inputs")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// boundDelay keeps causes that never pause from delaying a partition for ever.
func boundDelay(successor, superseded *events.Run) {
	if successor.NotBefore.IsZero() || superseded.Attempt > 0 || !superseded.NotBefore.After(successor.Time) || !successor.DelayedSince.IsZero() {
		return
	}
	if successor.DelayedSince = superseded.DelayedSince; successor.DelayedSince.IsZero() {
		successor.DelayedSince = superseded.Time
	}
	if latest := successor.DelayedSince.Add(events.MaxDelays * successor.NotBefore.Sub(successor.Time)); successor.NotBefore.After(latest) {
		successor.NotBefore = latest
	}
}

func (g *Group) cancelWaiting(id, reason string) error {
	run, err := g.View().Run(id)
	if err == nil && run.State == events.Waiting {
		_, err = g.end(events.KindRunCancel, run, events.Cancelled, reason)
	}
	return err
}

func (g *Group) recordPlan(plan events.Backfill) error {
	backfill, err := g.View().Backfill(plan.ID)
	if err == nil && backfill.State == events.BackfillPlanning {
		err = g.Emit(backfillEvent(events.KindBackfillPlan, &plan))
	}
	return err
}
