package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

var regions = []string{"us", "eu"}

// March 2026 in New York, where the 8th has 23 hours.
var (
	marchBegins = time.Date(2026, 3, 1, 5, 0, 0, 0, time.UTC)
	marchEnds   = time.Date(2026, 4, 1, 4, 0, 0, 0, time.UTC)
	theEighth   = client.Query{Where: partition.Selection{"date": {Values: []string{"2026-03-08"}}}}
)

func (p *pipeline) story(ctx context.Context) error {
	for _, step := range []func(context.Context) error{p.landClicks, p.landRates, p.correctAnHour} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) say(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format+"\n", args...) }

func clicksAt(hour time.Time, region string) partition.Values {
	return partition.Values{"hour": {Text: hour.Format(time.RFC3339)}, "region": {Text: region}}
}

func (p *pipeline) landClicks(ctx context.Context) error {
	var requests []events.Request
	for hour := marchBegins; hour.Before(marchEnds); hour = hour.Add(time.Hour) {
		for _, region := range regions {
			publish, err := p.write("clicks", clicksAt(hour, region), 50)
			if err != nil {
				return err
			}
			requests = append(requests, &publish)
		}
	}
	if _, err := client.Collect(p.ledger.SendAll(ctx, slices.Values(requests))); err != nil {
		return err
	}
	explanation, err := p.ledger.Explain(ctx, "report", theEighth)
	p.say("%d partitions of clicks have landed, 50 clicks each.", len(requests))
	p.say("  Sunday 8 March has not run: %s", explanation.Reason)
	return err
}

func (p *pipeline) landRates(ctx context.Context) error {
	// From the Friday before March. A click earns a cent on Mondays, up to five on Fridays.
	for day := marchBegins.AddDate(0, 0, -2); day.Month() != time.April; day = day.AddDate(0, 0, 1) {
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			continue
		}
		if _, err := p.land(ctx, "rates", partition.Values{"date": {Text: day.Format(time.DateOnly)}}, int(day.Weekday())); err != nil {
			return err
		}
	}
	p.say("The weekday rates have landed.")
	return p.showResults(ctx, 0)
}

func (p *pipeline) correctAnHour(ctx context.Context) error {
	// The pause is only so that the stale report can be seen before it is built again.
	if _, err := p.ledger.PauseTrigger(ctx, "report"); err != nil {
		return err
	}
	correction, err := p.land(ctx, "clicks", clicksAt(time.Date(2026, 3, 8, 15, 0, 0, 0, time.UTC), "eu"), 1050)
	if err != nil {
		return err
	}
	p.say("A late correction adds 1000 clicks to %s.", correction.Partitions)
	stale, err := client.Collect(p.ledger.Stale(ctx, "daily_report", client.Query{}))
	if err != nil {
		return err
	}
	p.list("stale", stale)
	if _, err := p.ledger.ResumeTrigger(ctx, "report"); err != nil {
		return err
	}
	if err := p.showResults(ctx, correction.Position); err != nil {
		return err
	}
	lineage, err := p.ledger.Lineage(ctx, "clicks", correction.Version, 2, client.Query{})
	p.list("made from the correction", lineage.Downstream)
	return err
}

func (p *pipeline) land(ctx context.Context, artifact string, partitions partition.Values, number int) (events.Verdict, error) {
	publish, err := p.write(artifact, partitions, number)
	if err != nil {
		return events.Verdict{}, err
	}
	return p.ledger.Publish(ctx, publish)
}

func (p *pipeline) list(what string, versions []events.Version) {
	for _, version := range versions {
		p.say("  %s: %s %s", what, version.Artifact, version.Partitions)
	}
}

// showResults waits for the month to land after a position.
func (p *pipeline) showResults(ctx context.Context, after uint64) error {
	for month, err := range p.ledger.Watch(ctx, client.EventFilter{Artifact: "monthly_revenue", Types: []events.Kind{events.KindPublish}}, after) {
		if err != nil {
			return err
		}
		report, err := p.ledger.Latest(ctx, "daily_report", theEighth)
		if err != nil {
			return err
		}
		if err := p.show(ctx, report); err != nil {
			return err
		}
		return p.show(ctx, month.Version)
	}
	return ctx.Err()
}

func (p *pipeline) show(ctx context.Context, version events.Version) error {
	cents, err := total([]events.Version{version})
	if err != nil {
		return err
	}
	lineage, err := p.ledger.Lineage(ctx, version.Artifact, version.ID, 1, client.Query{})
	p.say("  %s %s is $%d.%02d, from %d inputs", version.Artifact, version.Partitions, cents/100, cents%100, len(lineage.Upstream))
	return err
}
