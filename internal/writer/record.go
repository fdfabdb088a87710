package writer

import (
	"slices"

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
					err = g.createRun(*d.Create, d.OnRepublish)
				}
			case d.Plan != nil:
				err = g.recordPlan(*d.Plan)
			default:
				err = g.cancelWaiting(d.Cancel, d.Reason)
			}
		}
		return err
	})
}

func (g *Group) createRun(run events.Run, policy events.OnRepublish) error {
	// Only an earlier term can have judged the same cause.
	if run.Position <= g.queue.loadedAt {
		if created, err := g.View().RunCreation(run.ID); created > 0 || err != nil {
			return err
		}
	}
	switch {
	case run.State != events.Waiting:
	case orphaned(g.View(), run.Trigger, run.Position):
		run.State, run.Error = events.Cancelled, triggerRemoved
	case policy == events.IgnoreRepublish:
		if ran, err := g.hasRun(laneOf(&run)); ran || err != nil {
			return err
		}
	case policy == events.RunLatest:
		if err := g.supersede(laneOf(&run), run.ID); err != nil {
			return err
		}
	}
	run.Created = g.View().Position() + 1
	_, err := g.change(events.KindRunCreate, &run)
	return err
}

func laneOf(run *events.Run) index.Scope {
	return index.PartitionRuns(run.Trigger, run.Output, run.Partitions[0])
}

func (g *Group) hasRun(lane index.Scope) (ran bool, err error) {
	err = g.View().Runs(index.RunQuery{Scope: lane, Descending: true}, func(entry index.RunEntry) bool {
		ran = entry.State != events.Cancelled && entry.State != events.Superseded
		return !ran
	})
	return ran, err
}

// supersede ends the waiting runs that have this partition and no other.
func (g *Group) supersede(scope index.Scope, successor string) error {
	l := g.queue.lanes[scope]
	if l == nil {
		return nil
	}
	for _, r := range slices.Clone(l.runs) {
		if r.state != events.Waiting || len(r.lanes) != 1 {
			continue
		}
		run, err := g.View().RunAt(r.created)
		if err == nil {
			_, err = g.end(events.KindRunSupersede, run, events.Superseded, "run "+successor+" has newer inputs")
		}
		if err != nil {
			return err
		}
	}
	return nil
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
