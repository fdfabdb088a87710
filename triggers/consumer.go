package triggers

import (
	"context"
	"slices"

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

const (
	defaultChunk = 256
	// maxHeldCauses bounds the causes in backlogs. Past it, all triggers wait for those.
	maxHeldCauses = 100_000
)

// Consumer turns a log's events into recorded decisions. A trigger's decisions
// are recorded in the order of their causes. They depend on no other trigger's,
// so one with many to record holds up no other.
type Consumer struct {
	// Chunk is about how many partitions are recorded together. Publishes, and
	// other triggers, get their turn between chunks.
	Chunk int

	log       Log
	evaluator Evaluator
	// read is the position up to which each cause has been decided, or is in a backlog.
	read     uint64
	backlogs []*backlog
	held     int

	pending []Decision
	weight  int
	// unrecorded names the triggers that have a decision pending.
	unrecorded map[string]bool
}

// backlog is what one trigger has yet to do: the rest of the decisions on the
// event at position, then the later causes.
type backlog struct {
	trigger  string
	position uint64
	rest     Decisions
	causes   []cause
}

// cause is an event, with a trigger as it stood then.
type cause struct {
	trigger *events.Trigger
	event   *events.Event
}

// NewConsumer returns a consumer of a log's events past a position.
func NewConsumer(log Log, position uint64) *Consumer {
	return &Consumer{Chunk: defaultChunk, log: log, read: position, unrecorded: map[string]bool{}}
}

// Run consumes events until the log returns an error.
func (c *Consumer) Run(ctx context.Context) (err error) {
	for err == nil {
		err = c.Step(ctx)
	}
	return err
}

// Step consumes the next events and, once it has caught up with them, a chunk
// of one backlog. After an error the consumer is spent.
func (c *Consumer) Step(ctx context.Context) (err error) {
	if len(c.backlogs) == 0 {
		err = c.readCauses(ctx)
	} else {
		head := c.log.Head().Position()
		if c.read < head && c.held < maxHeldCauses {
			err = c.readCauses(ctx)
		}
		if err == nil && (c.read >= head || c.held >= maxHeldCauses) {
			first := c.backlogs[0]
			c.backlogs = slices.Delete(c.backlogs, 0, 1)
			err = c.takeTurn(ctx, first)
		}
	}
	if err == nil {
		err = c.flush(ctx)
	}
	if err != nil {
		return err
	}
	stored := c.read
	for _, b := range c.backlogs {
		stored = min(stored, b.position-1)
	}
	c.log.Advance(stored)
	return nil
}

func (c *Consumer) readCauses(ctx context.Context) error {
	causes, reached, err := c.log.Next(ctx, c.read)
	for i := 0; i < len(causes) && err == nil; i++ {
		err = c.consume(ctx, causes[i])
	}
	c.read = reached
	return err
}

func (c *Consumer) consume(ctx context.Context, event *events.Event) error {
	for _, trigger := range Concerned(c.log.Head(), event) {
		c.held++
		if i := slices.IndexFunc(c.backlogs, func(b *backlog) bool { return b.trigger == trigger.Name }); i >= 0 {
			c.backlogs[i].causes = append(c.backlogs[i].causes, cause{trigger, event})
		} else if err := c.takeTurn(ctx, &backlog{trigger: trigger.Name, causes: []cause{{trigger, event}}}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// takeTurn does a chunk of a backlog, and puts what is left of it last in line.
func (c *Consumer) takeTurn(ctx context.Context, b *backlog) (err error) {
	for spent := 0; err == nil && b.rest.Left()+len(b.causes) > 0; {
		switch {
		case spent >= c.Chunk:
			c.backlogs = append(c.backlogs, b)
			return nil
		case b.rest.Left() > 0:
			decision := b.rest.Next()
			spent, err = spent+decision.weight(), c.queue(ctx, b.trigger, decision)
		default:
			spent, err = spent+1, c.decideNext(ctx, b)
		}
	}
	return err
}

func (c *Consumer) decideNext(ctx context.Context, b *backlog) error {
	next := b.causes[0]
	b.causes[0], b.causes, c.held = cause{}, b.causes[1:], c.held-1
	if next.event.Type != events.KindPublish && c.unrecorded[b.trigger] {
		// What it means depends on the runs so far.
		if err := c.flush(ctx); err != nil {
			return err
		}
	}
	b.position, b.rest = next.event.Position, c.evaluator.Evaluate(c.log.Head(), next.trigger, next.event)
	return nil
}

func (d Decision) weight() int {
	if d.Create == nil {
		return 1
	}
	return max(len(d.Create.Partitions), 1)
}

func (c *Consumer) queue(ctx context.Context, trigger string, decision Decision) error {
	c.pending, c.weight, c.unrecorded[trigger] = append(c.pending, decision), c.weight+decision.weight(), true
	if c.weight < c.Chunk {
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
	clear(c.unrecorded)
	return c.log.Record(ctx, decisions)
}
