package triggers

import (
	"context"
	"slices"

	"github.com/partledger/partledger/internal/index"
)

// Recorder is where a consumer's decisions go.
type Recorder interface {
	// Record stores decisions, in order. It returns once the consumer's head shows them.
	Record(ctx context.Context, decisions []Decision) error
	// Advance notes that the decisions on all events up to a position are stored.
	Advance(position uint64)
}

// Consumer turns a log's events into recorded decisions.
//
// Each trigger has a backlog of its own, which it works through in the order of
// the causes. The backlogs take short turns on one goroutine, so a trigger with
// much to do holds up no other, and all of them together use one processor.
type Consumer struct {
	// Chunk is about how many partitions are recorded in one commit, Turn how
	// many steps of reading make a turn, and Batch how many causes are read at once.
	Chunk, Turn, Batch int
	// HeldBytes bounds the events that a backlog holds. It reads the later ones from the index when it gets to them.
	HeldBytes int

	head      func() index.View
	recorder  Recorder
	evaluator evaluator
	// only, if set, names the triggers that are evaluated.
	only map[string]bool
	// began is the head at the start. An earlier consumer may have seen the events up to it.
	began uint64
	// read is the position up to which each cause has been decided, or is in a backlog.
	read     uint64
	backlogs map[string]*backlog
	// fresh holds the backlogs that have yet to have a turn, and busy those that one did not finish.
	fresh, busy []*backlog

	// pending holds the decisions that have yet to be recorded, and weight their sum.
	pending []Decision
	weight  int
	// unrecorded names the triggers that have a pending decision.
	unrecorded map[string]bool
}

// NewConsumer returns a consumer of the events past a position. head gives the newest view.
func NewConsumer(head func() index.View, recorder Recorder, position uint64) *Consumer {
	return &Consumer{
		Chunk: 256, Turn: 2048, Batch: 512, HeldBytes: 128 << 10,
		head: head, recorder: recorder, began: head().Position(), read: position,
		backlogs: map[string]*backlog{}, unrecorded: map[string]bool{},
	}
}

// Run consumes events until an error comes. wait returns once the head has reached a position.
func (c *Consumer) Run(ctx context.Context, wait func(ctx context.Context, position uint64) error) (err error) {
	defer c.Close()
	for err == nil {
		if err = ctx.Err(); err == nil && len(c.backlogs) == 0 {
			err = wait(ctx, c.read+1)
		}
		if err == nil {
			err = c.Step(ctx)
		}
	}
	return err
}

// Close abandons the evaluations that are under way.
func (c *Consumer) Close() {
	for _, b := range c.backlogs {
		b.close()
	}
}

// Step reads the next causes, gives turns to the backlogs, and records what they
// have decided. It does a bounded amount of work. After an error the consumer is spent.
func (c *Consumer) Step(ctx context.Context) error {
	if err := c.readCauses(); err != nil {
		return err
	}
	// A trigger that was idle goes first, and yet the busy ones always move on.
	for _, line := range []*[]*backlog{&c.fresh, &c.busy} {
		for budget := c.Turn; budget > 0 && len(*line) > 0; {
			b := (*line)[0]
			*line = (*line)[1:]
			spent, err := c.takeTurn(ctx, b)
			if err != nil {
				return err
			}
			budget -= spent
		}
		if err := c.flush(ctx); err != nil {
			return err
		}
	}
	stored := c.read
	for _, b := range c.backlogs {
		stored = min(stored, b.position-1)
	}
	c.recorder.Advance(stored)
	return nil
}

// readCauses reads ahead of what one step can decide, so that a trigger with a flood of causes falls behind alone.
func (c *Consumer) readCauses() error {
	head, budget := c.head(), 16*c.Batch
	for budget > 0 && c.read < head.Position() {
		read, reached, err := head.Causes(c.read, c.Batch, func(artifact string) bool { return c.awaitsEventsOf(head, artifact) })
		if err != nil {
			return err
		}
		for _, event := range read {
			causes, err := causesOf(head, event, "")
			if err != nil {
				return err
			}
			for _, next := range causes {
				if c.only == nil || c.only[next.trigger.Name] {
					c.backlogOf(next.trigger.Name, next.position).offer(next)
				}
			}
			// One artifact may have thousands of readers, so each of them counts.
			if budget -= max(1, len(causes)); budget <= 0 {
				reached = event.Position
				break
			}
		}
		c.read = reached
	}
	return nil
}

// awaitsEventsOf reports whether any backlog would take an artifact's next events. One that is
// behind reads them by itself later, so a flood of them delays no other trigger's causes.
func (c *Consumer) awaitsEventsOf(head index.View, artifact string) bool {
	isBehind := func(trigger string) bool { b := c.backlogs[trigger]; return b != nil && b.unread > 0 }
	if readers := head.EverReaders(artifact); !slices.ContainsFunc(readers, isBehind) {
		return readers != nil
	}
	return slices.ContainsFunc(head.ReadersSince(artifact, c.read), func(t index.Tenure) bool { return !isBehind(t.Name) })
}

func (c *Consumer) backlogOf(trigger string, position uint64) *backlog {
	b := c.backlogs[trigger]
	if b == nil {
		b = &backlog{consumer: c, trigger: trigger, position: position}
		c.backlogs[trigger], c.fresh = b, append(c.fresh, b)
	}
	return b
}

// takeTurn returns the steps that the turn took. A backlog that it does not finish goes last in line.
func (c *Consumer) takeTurn(ctx context.Context, b *backlog) (spent int, err error) {
	finished, err := b.resume()
	if err != nil {
		return 0, err
	}
	if spent = max(b.spent, 1); finished {
		delete(c.backlogs, b.trigger)
	} else {
		c.busy = append(c.busy, b)
	}
	if c.weight >= c.Chunk || b.awaitsFlush {
		return c.Turn, c.flush(ctx)
	}
	return spent, nil
}

func (c *Consumer) add(trigger string, decision Decision) {
	c.pending, c.weight, c.unrecorded[trigger] = append(c.pending, decision), c.weight+decision.weight(), true
}

func (c *Consumer) flush(ctx context.Context) error {
	if len(c.pending) == 0 {
		return nil
	}
	decisions := c.pending
	c.pending, c.weight = nil, 0
	clear(c.unrecorded)
	return c.recorder.Record(ctx, decisions)
}
