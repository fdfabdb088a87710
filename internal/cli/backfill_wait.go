package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/partition"
)

const (
	backfillPollInterval = 250 * time.Millisecond
	// replanInterval is longer, since each look at the partitions left to other runs plans the backfill again.
	replanInterval = time.Second
)

func (a *app) followBackfill(ctx context.Context, b events.Backfill) (_ events.Backfill, err error) {
	id, total := b.ID, b.Runs
	bar := a.progress(total, b.Trigger)
	defer func() { bar.close() }()
	for b.State == events.BackfillPlanning || b.State == events.BackfillRunning {
		if b.Runs != total { // still being planned
			bar.close()
			total, bar = b.Runs, a.progress(b.Runs, b.Trigger)
		}
		bar.set(b.Progress[events.Succeeded] + b.Progress[events.Failed] + b.Progress[events.Superseded] + b.Progress[events.Cancelled])
		if err = retry.Sleep(ctx, backfillPollInterval); err == nil {
			b, err = a.client.Backfill(ctx, id)
		}
		if err != nil {
			return b, fmt.Errorf("%w; the backfill goes on: see 'ledgerctl backfill status %s'", err, id)
		}
	}
	return b, nil
}

// checkBuilt fails unless a backfill that has ended has built every partition
// that it selected and that was due. It waits for those that it left to other runs.
func (a *app) checkBuilt(ctx context.Context, b events.Backfill) error {
	if b.State == events.BackfillCancelled || b.Progress[events.Failed]+b.Progress[events.Cancelled] > 0 {
		return fmt.Errorf("not every run succeeded; see 'ledgerctl runs --backfill %s'", b.ID)
	}
	if lacking := b.NotReady - b.NotDue; lacking > 0 {
		return fmt.Errorf("%d of the selected partitions were not built, because they lack inputs; see 'ledgerctl explain %s'", lacking, b.Trigger)
	}
	if err := a.checkRuns(ctx, b); err != nil || b.Underway == 0 {
		return err
	}
	spec := b.BackfillSpec
	for spec.DryRun = true; ; {
		left, err := a.client.StartBackfill(ctx, spec)
		switch {
		case err != nil:
			return err
		case left.Underway == 0 && left.Partitions > 0:
			return fmt.Errorf("%d of the partitions that were underway have not been built; see 'ledgerctl runs %s'", left.Partitions, b.Trigger)
		case left.Underway == 0:
			return nil
		}
		if err := retry.Sleep(ctx, replanInterval); err != nil {
			return err
		}
	}
}

// checkRuns fails unless each partition of a backfill's runs has had a run succeed, and its output land.
func (a *app) checkRuns(ctx context.Context, b events.Backfill) error {
	var output, timeKey string
	span := partition.Window{Start: partition.MaxTime}
	unbuilt := map[string]partition.Key{}
	for run, err := range a.client.Runs(ctx, client.RunFilter{Backfill: b.ID}, client.Query{}) {
		if err == nil && run.State == events.Superseded {
			err = a.awaitSuccessor(ctx, run)
		}
		if err != nil {
			return err
		}
		if !run.Window.IsZero() {
			timeKey = run.Partitions[0][0].Name
			span.Start = slices.MinFunc([]time.Time{span.Start, run.Window.Start}, time.Time.Compare)
			span.End = slices.MaxFunc([]time.Time{span.End, run.Window.End}, time.Time.Compare)
		}
		// A run that had output has landed something, which for one of several partitions need not be all.
		if output = run.Output; output != "" && (run.NoOutput || len(run.Partitions) > 1 || run.State == events.Superseded) {
			for _, key := range run.Partitions {
				unbuilt[events.ViewKey("", key)] = key
			}
		}
	}
	if len(unbuilt) == 0 {
		return nil
	}
	// The selection may say "yesterday", which need not mean now what it did.
	where := maps.Clone(b.Where)
	if _, selected := where[timeKey]; selected {
		where[timeKey] = partition.Constraint{From: span.Start.Format(time.RFC3339Nano), To: span.End.Format(time.RFC3339Nano)}
	}
	for version, err := range a.client.Partitions(ctx, output, client.Query{Where: where}) {
		if err != nil {
			return err
		}
		if version.Position > b.Position {
			delete(unbuilt, events.ViewKey("", version.Partitions))
		}
	}
	for _, key := range unbuilt {
		return fmt.Errorf("every run succeeded, but %d of the partitions have had no landing in %s, such as %s", len(unbuilt), output, key)
	}
	return nil
}

// awaitSuccessor waits for the run that has taken a superseded one's place, and fails unless that succeeds.
func (a *app) awaitSuccessor(ctx context.Context, run events.Run) error {
	where := partition.Selection{}
	for _, coord := range run.Partitions[0] {
		where[coord.Name] = partition.Constraint{Values: []string{coord.Text}}
	}
	for {
		explanation, err := a.client.Explain(ctx, run.Trigger, client.Query{Where: where})
		if err != nil {
			return err
		}
		open := false
		for _, later := range explanation.Runs {
			if later.Created > run.Created && later.State == events.Succeeded {
				return nil
			}
			open = open || later.State.Open()
		}
		if !open {
			return fmt.Errorf("run %s gave way to a later run of %s, which did not succeed; see 'ledgerctl runs %s'", run.ID, run.Partitions[0], run.Trigger)
		}
		if err := retry.Sleep(ctx, backfillPollInterval); err != nil {
			return err
		}
	}
}
