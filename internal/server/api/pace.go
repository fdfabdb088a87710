package api

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/partledger/partledger/internal/index"
)

// A step of an index read takes a few microseconds.
const (
	// lightSteps is how much a read may do without a turn among the heavy reads.
	// Thousands of such reads may run at once, so it is little more than a request costs anyway.
	lightSteps = 24
	// stepsPerYield is how much a heavy read does before it lets other goroutines run.
	stepsPerYield = 32
)

var errNotLight = errors.New("the read needs a turn")

// paced returns a view whose reads stop when ctx ends. They also give way often:
// Go would leave each of them 10 ms at a time, and a publish would wait that
// long at every goroutine that it passes through.
func paced(ctx context.Context, view index.View) index.View {
	return view.WithSteps(givingWay(ctx))
}

// givingWay returns the step function of a heavy read.
func givingWay(ctx context.Context) func() error {
	var steps atomic.Uint32
	return func() error {
		if steps.Add(1)%stepsPerYield == 0 {
			runtime.Gosched()
		}
		return ctx.Err()
	}
}

// heavyView waits for a turn, and returns the view to use during it.
func (c *call) heavyView(ctx context.Context, view index.View) (index.View, error) {
	return paced(ctx, view), c.awaitTurn(ctx)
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
