package api

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/impact"
	"github.com/partledger/partledger/internal/writer"
)

// The impact that a keys.add is answered with may take so much reading, and delay the write by so long a wait for a turn.
const (
	addedKeysSteps = 1024
	addedKeysWait  = 250 * time.Millisecond
)

// submitWithImpact is the ledger's Submit, which also fills in the rest of an answer where there is any.
func (c *call) submitWithImpact(ctx context.Context, s writer.Submission, answer *events.BatchAnswer) ([]events.Verdict, error) {
	asked, err := c.flag("impact")
	switch {
	case err != nil:
		return nil, err
	case asked && !s.DryRun:
		return nil, events.Malformed("impact: it goes with dry_run=true")
	case c.server.Ledger.Replays():
	case asked, s.DryRun && slices.ContainsFunc(s.Requests, func(r events.Request) bool { return r.Kind().Defines() }):
		return c.plan(ctx, s, answer)
	case s.DryRun:
		if err := c.awaitTurn(ctx); err != nil {
			return nil, err
		}
		ctx = c.server.quotas.processors.Join(ctx)
	case addsUndatedKeys(s.Requests):
		answer.Impact = c.estimate(ctx, s)
	}
	return c.server.Ledger.Submit(ctx, s)
}

// plan makes a dry run with its whole impact, as a heavy read.
func (c *call) plan(ctx context.Context, s writer.Submission, answer *events.BatchAnswer) ([]events.Verdict, error) {
	if err := c.awaitTurn(ctx); err != nil {
		return nil, err
	}
	return c.server.Ledger.DryRun(c.server.quotas.processors.Join(ctx), s, func(g *writer.Group) (err error) {
		for _, event := range g.Events() {
			if event.Type.Defines() {
				answer.Events = append(answer.Events, *event)
				answer.Events[len(answer.Events)-1].Zones = nil
			}
		}
		answer.Impact, err = impact.Measure(ctx, g, c.caller, c.givingWay(ctx))
		return err
	})
}

// addsUndatedKeys reports whether the requests only add keys, and some without saying from when.
func addsUndatedKeys(requests []events.Request) (undated bool) {
	for _, request := range requests {
		add, isAdd := request.(*events.KeysAdd)
		if !isAdd {
			return false
		}
		undated = undated || add.From == "" && add.Keys != nil
	}
	return undated
}

// estimate returns as much of the impact as a light read can count, or nil. A write does not fail for want of it.
func (c *call) estimate(ctx context.Context, s writer.Submission) (found *events.Impact) {
	var steps atomic.Int64
	step := func() error {
		if steps.Add(1) > addedKeysSteps {
			return errNotLight
		}
		return nil
	}
	waiting, stop := context.WithTimeout(ctx, addedKeysWait)
	defer stop()
	if c.awaitTurn(waiting) != nil {
		return nil
	}
	defer c.endTurn()
	_, err := c.server.Ledger.DryRun(c.server.quotas.processors.Join(ctx), s, func(g *writer.Group) (err error) {
		found, err = impact.Measure(ctx, g, c.caller, step)
		return err
	})
	if err != nil && !errors.Is(err, errNotLight) {
		return nil
	}
	return found
}
