package api

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/pace"
)

// A step of an index read takes a few microseconds.
const (
	// lightSteps is how much a read may do without a turn among the heavy reads.
	// Thousands of such reads may run at once, so it is little more than a request costs anyway.
	lightSteps = 10
	// stepsPerPause is how much a heavy read does before it lets others run.
	stepsPerPause = 32
)

var errNotLight = errors.New("the read needs a turn")

// givingWay returns the step function of a heavy read, which shares the processors and stops when ctx ends.
func (c *call) givingWay(ctx context.Context) func() error {
	ctx = c.server.quotas.processors.Join(ctx)
	var steps atomic.Uint32
	return func() error {
		if steps.Add(1)%stepsPerPause == 0 {
			return pace.Pause(ctx)
		}
		return ctx.Err()
	}
}

// heavyView waits for a turn, and returns the view to use during it.
func (c *call) heavyView(ctx context.Context, view index.View) (index.View, error) {
	return view.WithSteps(c.givingWay(ctx)), c.awaitTurn(ctx)
}

// readLightly runs a read that is usually short. If it is not, it is stopped and
// run again as a heavy read, so it must have no effect until it has succeeded.
func (c *call) readLightly(ctx context.Context, view index.View, read func(index.View) error) error {
	steps := 0
	err := read(view.WithSteps(func() error {
		if steps++; steps > lightSteps {
			return errNotLight
		}
		return ctx.Err()
	}))
	if !errors.Is(err, errNotLight) {
		return err
	}
	if view, err = c.heavyView(ctx, view); err != nil {
		return err
	}
	return read(view)
}
