package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// pipeline keeps its data as files in a folder, each holding one number.
type pipeline struct {
	ledger *client.Client
	lake   string
	out    io.Writer
}

const newYork = "America/New_York"

func (p *pipeline) declare(ctx context.Context) error {
	for artifact, keys := range map[string]partition.Schema{
		"clicks":          {"hour": {Kind: partition.Hour}, "region": {Kind: partition.Static, Keys: regions}},
		"rates":           {"date": {Kind: partition.Day, Skip: []string{"sat", "sun"}}},
		"daily_report":    {"date": {Kind: partition.Day, Timezone: newYork}},
		"monthly_revenue": {"month": {Kind: partition.Month, Timezone: newYork}},
	} {
		if _, err := p.ledger.Declare(ctx, artifact, keys); err != nil {
			return err
		}
	}
	for _, trigger := range []events.TriggerSpec{
		{Name: "report", Output: "daily_report", Inputs: []events.Input{
			// Every hour of the New York day, in every region.
			{Artifact: "clicks"},
			// That day's rate or, at the weekend, Friday's.
			{Artifact: "rates", Mapping: &partition.Mapping{Kind: partition.MapTimeWindow}},
		}},
		{Name: "month", Output: "monthly_revenue", Inputs: []events.Input{{Artifact: "daily_report"}}},
	} {
		if _, err := p.ledger.SetTrigger(ctx, trigger); err != nil {
			return err
		}
	}
	return nil
}

// buildReport prices a day's clicks.
func (p *pipeline) buildReport(ctx context.Context, run *events.Run) error {
	clicks, err := total(run.Inputs[0].Versions)
	if err != nil {
		return err
	}
	centsPerClick, err := total(run.Inputs[1].Versions)
	if err != nil {
		return err
	}
	return p.publishResult(ctx, run, clicks*centsPerClick)
}

// buildMonth adds up a month's reports.
func (p *pipeline) buildMonth(ctx context.Context, run *events.Run) error {
	cents, err := total(run.Inputs[0].Versions)
	if err != nil {
		return err
	}
	return p.publishResult(ctx, run, cents)
}

// publishResult cites the run, which makes its inputs the result's lineage.
func (p *pipeline) publishResult(ctx context.Context, run *events.Run, number int) error {
	publish, err := p.write(run.Output, run.Partitions[0].Values(), number)
	if err == nil {
		_, err = p.ledger.Publish(ctx, client.Cite(run, publish))
	}
	return err
}

// write stores a number in a new file, and returns the publish that announces it.
func (p *pipeline) write(artifact string, partitions partition.Values, number int) (events.Publish, error) {
	publish := events.Publish{Artifact: artifact, Partitions: partitions, Version: events.NewID()}
	publish.URI = filepath.Join(p.lake, publish.Version+".txt")
	return publish, os.WriteFile(publish.URI, []byte(strconv.Itoa(number)), 0o600)
}

// total reads the files of some versions, and adds their numbers.
func total(versions []events.Version) (sum int, err error) {
	for _, version := range versions {
		text, err := os.ReadFile(version.URI)
		if err != nil {
			return 0, err
		}
		number, err := strconv.Atoi(string(text))
		if err != nil {
			return 0, err
		}
		sum += number
	}
	return sum, nil
}
