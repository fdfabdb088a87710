package triggers

import (
	"errors"
	"iter"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// Why an evaluation stops before its end.
var (
	errClosed    = errors.New("the consumer has closed")
	errWithdrawn = errors.New("the cause has been withdrawn")
)

// backlog is what one trigger has yet to do. Its work is a coroutine, which
// pauses wherever its turn ends, even in the middle of a read.
type backlog struct {
	consumer *Consumer
	trigger  string
	// position is that of the oldest cause whose decisions are not all made.
	position uint64
	causes   []cause
	bytes    int
	// unread, if set, is the position from which causes were left in the index.
	unread uint64
	// batch is the atomic batch of the last cause.
	batch uint64
	// resumeAt is the last cause that an earlier consumer began to record.
	resumeAt *uint64

	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
	err   error
	// spent counts the steps of the current turn.
	spent int
	// awaitsFlush is set while the work is paused until its decisions are recorded.
	awaitsFlush bool
}

func (b *backlog) offer(c cause) {
	switch {
	case b.unread > 0:
	case b.bytes >= b.consumer.HeldBytes:
		b.unread = c.position
	default:
		b.causes, b.bytes = append(b.causes, c), b.bytes+len(c.event.Raw)
	}
}

// resume gives the backlog one turn.
func (b *backlog) resume() (finished bool, err error) {
	if b.next == nil {
		b.next, b.stop = iter.Pull(func(yield func(struct{}) bool) {
			b.yield = yield
			b.err = b.work()
		})
	}
	b.spent, b.awaitsFlush = 0, false
	_, paused := b.next()
	return !paused, b.err
}

func (b *backlog) close() {
	if b.stop != nil {
		b.stop()
	}
}

// pause ends the turn, and returns with the next one.
func (b *backlog) pause() error {
	if !b.yield(struct{}{}) {
		return errClosed
	}
	return nil
}

// step counts a step, and pauses once the turn is used up.
func (b *backlog) step() (paused bool, err error) {
	if b.spent++; b.spent < b.consumer.Turn && b.consumer.weight < b.consumer.Chunk {
		return false, nil
	}
	return true, b.pause()
}

func (b *backlog) work() error {
	for len(b.causes) > 0 || b.unread > 0 {
		if len(b.causes) == 0 {
			if err := b.readOn(); err != nil {
				return err
			}
			continue
		}
		next := b.causes[0]
		b.causes[0], b.causes, b.bytes = cause{}, b.causes[1:], b.bytes-len(next.event.Raw)
		b.position = next.position
		if err := b.serve(next); err != nil {
			return err
		}
	}
	return nil
}

// readOn fetches some of the causes that were left in the index.
func (b *backlog) readOn() error {
	c := b.consumer
	head := c.head()
	through := c.read
	shown := head.Rewind(through, head.Now()).WithSteps(func() error { _, err := b.step(); return err })
	read, reached, err := shown.Causes(b.unread-1, c.Batch, func(artifact string) bool { return slices.Contains(head.EverReaders(artifact), b.trigger) })
	if err != nil {
		return err
	}
	b.position, b.unread = b.unread, 0
	for _, event := range read {
		causes, err := causesOf(head, event, b.trigger)
		if err != nil {
			return err
		}
		for _, next := range causes {
			b.offer(next)
		}
	}
	// The consumer may have read further while this was paused.
	if b.unread == 0 && reached < c.read {
		b.unread = reached + 1
	}
	return nil
}

// serve evaluates one cause, and hands its decisions to the consumer.
func (b *backlog) serve(next cause) error {
	c := b.consumer
	if recorded, err := b.recordedBefore(next); recorded || err != nil {
		c.evaluator.memory.forget(next.trigger)
		return err
	}
	if next.event.Batch != b.batch {
		// The deletes that come later in an atomic batch have had their effect already.
		b.batch = next.event.Batch
		c.evaluator.memory.forget(next.trigger)
	}
	// What any other event means depends on the runs so far, as does a chain's own landing.
	for (next.event.Type != events.KindPublish || next.event.Artifact == next.trigger.Output) && c.unrecorded[b.trigger] {
		b.awaitsFlush = true
		if err := b.pause(); err != nil {
			return err
		}
	}
	// A pause is the only time in which the cause can be withdrawn unseen.
	step := func() error {
		if paused, err := b.step(); !paused || err != nil {
			return err
		}
		return b.checkWanted(next)
	}
	err := b.checkWanted(next)
	var result decisions
	if err == nil {
		result, err = c.evaluator.evaluate(c.head().WithSteps(step), next.trigger, next.event)
	}
	for i := 0; i < result.count && err == nil; i++ {
		decision := result.take(i)
		decision.MayRepeat = b.batch > 0
		c.add(b.trigger, decision)
		if i+1 < result.count {
			err = step()
		}
	}
	if !errors.Is(err, errWithdrawn) {
		return err
	}
	if next.event.Type == events.KindBackfillStart {
		// The recorder drops this where the backfill was cancelled.
		c.add(b.trigger, failedPlan(next.event, TriggerRemoved).take(0))
	}
	_, err = b.step()
	return err
}

// checkWanted fails with errWithdrawn once a cause's trigger is removed, or its backfill is no longer being planned.
func (b *backlog) checkWanted(next cause) error {
	head := b.consumer.head()
	if Removed(head, b.trigger, next.event.Position) {
		return errWithdrawn
	}
	if next.event.Type != events.KindBackfillStart {
		return nil
	}
	backfill, err := head.Backfill(next.event.Backfill.ID)
	if err == nil && backfill.State != events.BackfillPlanning {
		return errWithdrawn
	}
	return err
}

// recordedBefore reports whether an earlier consumer has recorded all of a
// cause's decisions. A trigger's runs are made in the order of their causes, so
// its newest run marks its own progress, however far another trigger lagged.
func (b *backlog) recordedBefore(next cause) (bool, error) {
	if next.event.Position > b.consumer.began {
		return false, nil
	}
	if b.resumeAt == nil {
		b.resumeAt = new(uint64)
		err := b.consumer.head().Runs(index.RunQuery{Scope: index.TriggerRuns(b.trigger), Descending: true}, func(run index.RunEntry) bool {
			*b.resumeAt = run.Cause
			return false
		})
		if err != nil {
			return false, err
		}
	}
	return next.event.Position < *b.resumeAt, nil
}

// Why the ledger cancels runs by itself.
const (
	TriggerRemoved    = "its trigger was removed"
	BackfillCancelled = "its backfill was cancelled"
)

// Removed reports whether a trigger has been removed since a position, even if its name is in use again.
func Removed(view index.View, name string, position uint64) bool {
	trigger := view.FindTrigger(name)
	return trigger == nil || trigger.Created > position
}
