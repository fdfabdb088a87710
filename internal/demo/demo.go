// Package demo fills a ledger with an example pipeline, and keeps it busy.
//
// Hourly clicks by region and weekday exchange rates make a daily report on New
// York time, and the reports make a monthly rollup. All of it goes through the
// Go client, as any producer's or worker's would.
package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const pollInterval = 50 * time.Millisecond

// Pipeline is the example, in one ledger.
type Pipeline struct {
	client *client.Client
	calendar
	// next is the first hour whose clicks have yet to be published.
	next time.Time
}

// Run seeds an empty ledger and plays the pipeline until ctx ends.
func Run(ctx context.Context, c *client.Client) error {
	p, err := Seed(ctx, c)
	if err == nil {
		err = p.Play(ctx, 2*time.Second)
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("the demo: %w", err)
}

// Seed writes two to three months of the pipeline's past, mishaps included,
// and returns once the work that this causes is done.
func Seed(ctx context.Context, c *client.Client) (*Pipeline, error) {
	now := time.Now().UTC()
	p := &Pipeline{client: c, calendar: newCalendar(now)}
	p.next = p.start
	return p, steps(
		func() error { return p.send(ctx, slices.Concat(p.declarations(), p.arrivals(now), sideTables())) },
		func() error { return p.adopt(ctx, reportTrigger) },
		func() error { return p.adopt(ctx, rollupTrigger) },
		func() error { return p.send(ctx, p.mishaps()) },
	)
}

// Play corrects a past hour at every beat, publishes new hours as they end, and
// does the runs that follow, slowly enough to watch. It goes on until ctx ends.
func (p *Pipeline) Play(ctx context.Context, beat time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, trigger := range []string{reportTrigger.Name, rollupTrigger.Name} {
		group.Go(func() error { return p.work(ctx, trigger, 3*beat) })
	}
	group.Go(func() error {
		for {
			err := steps(
				func() error { return p.send(ctx, append(p.arrivals(time.Now()), p.correction())) },
				func() error { return retry.Sleep(ctx, beat) },
			)
			if err != nil {
				return err
			}
		}
	})
	return group.Wait()
}

// adopt sets a trigger and backfills its past at full speed. A worker serves it meanwhile.
func (p *Pipeline) adopt(ctx context.Context, trigger events.TriggerSpec) error {
	if _, err := p.client.SetTrigger(ctx, trigger); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(ctx)
	group.Go(func() error { return p.work(working, trigger.Name, 0) })
	group.Go(func() error {
		defer stop()
		backfill, err := p.client.StartBackfill(ctx, events.BackfillSpec{Trigger: trigger.Name})
		for err == nil && (backfill.State == events.BackfillPlanning || backfill.State == events.BackfillRunning) {
			if err = retry.Sleep(ctx, pollInterval); err == nil {
				backfill, err = p.client.Backfill(ctx, backfill.ID)
			}
		}
		return err
	})
	return group.Wait()
}

func (p *Pipeline) send(ctx context.Context, requests []events.Request) error {
	for verdict, err := range p.client.SendAll(ctx, slices.Values(requests)) {
		if err == nil {
			err = verdict.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
