package demo

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const parallelRuns = 8

var errUnreadable = errors.New("read part-0007.parquet: column revenue is a string, expected a decimal")

// work does a trigger's runs until ctx ends. Each pretends to take a while, and publishes its output.
func (p *Pipeline) work(ctx context.Context, trigger string, takes time.Duration) error {
	badDay, _ := p.span(unreadable)
	build := func(ctx context.Context, run *events.Run) error {
		if err := retry.Sleep(ctx, takes); err != nil {
			return err
		}
		key := run.Partitions[0]
		if key.Get("region") == unreadable.region && key.Get("date") == badDay.Format(time.DateOnly) {
			return errUnreadable
		}
		var pairs []string
		for _, coord := range key {
			pairs = append(pairs, coord.Name, coord.Text)
		}
		_, err := p.client.Publish(ctx, client.Cite(run, *publish(run.Output, pairs...)))
		return err
	}
	return p.client.Work(ctx, trigger, build, client.WorkOptions{Parallel: parallelRuns, Grace: time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
}
