package triggers

import (
	"context"

	"github.com/partledger/partledger/events"
)

// Log is what a consumer follows, and where its decisions go.
type Log interface {
	// Next waits for events past a position. It returns those that may concern
	// a trigger, in order, and the position up to which it has looked.
	Next(ctx context.Context, after uint64) (causes []*events.Event, reached uint64, err error)
	// Record stores decisions, in order. It returns once Head shows them.
	Record(ctx context.Context, decisions []Decision) error
	// Head is the newest moment.
	Head() Moment
	// Advance notes that the decisions on all events up to a position are stored.
	Advance(position uint64)
}

// chunkWeight is about how many partitions are recorded together. Publishes
// get their turn between chunks.
const chunkWeight = 256

// Consumer turns a log's events into recorded decisions.
type Consumer struct {
	log       Log
	evaluator Evaluator
	pending   []Decision
	weight    int
}

// NewConsumer returns a consumer of a log.
func NewConsumer(log Log) *Consumer { return &Consumer{log: log} }

// Run consumes the events past a position until the log returns an error.
func (c *Consumer) Run(ctx context.Context, position uint64) (err error) {
	for err == nil {
		position, err = c.Step(ctx, position)
	}
	return err
}

// Step consumes the next events past a position, and returns the position reached.
func (c *Consumer) Step(ctx context.Context, after uint64) (uint64, error) {
	causes, reached, err := c.log.Next(ctx, after)
	for i := 0; i < len(causes) && err == nil; i++ {
		err = c.consume(ctx, causes[i])
	}
	if err == nil {
		err = c.flush(ctx)
	}
	if err != nil {
		return after, err
	}
	c.log.Advance(reached)
	return reached, nil
}

func (c *Consumer) consume(ctx context.Context, event *events.Event) error {
	concerned := Concerned(c.log.Head(), event)
	if len(concerned) > 0 && event.Type != events.KindPublish {
		// What it means depends on the runs so far.
		if err := c.flush(ctx); err != nil {
			return err
		}
	}
	for _, trigger := range concerned {
		for decision := range c.evaluator.Evaluate(c.log.Head(), trigger, event) {
			if err := c.queue(ctx, decision); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (c *Consumer) queue(ctx context.Context, decision Decision) error {
	c.pending, c.weight = append(c.pending, decision), c.weight+1
	if decision.Create != nil {
		c.weight += max(len(decision.Create.Partitions)-1, 0)
	}
	if c.weight < chunkWeight {
		return nil
	}
	return c.flush(ctx)
}

func (c *Consumer) flush(ctx context.Context) error {
	if len(c.pending) == 0 {
		return nil
	}
	decisions := c.pending
	c.pending, c.weight = nil, 0
	return c.log.Record(ctx, decisions)
}
