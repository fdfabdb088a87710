package eventlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/partledger/partledger/events"
)

const (
	// batchBytes is where a batch of commits is handed over without looking for more.
	batchBytes = 1 << 20
	// idleCheck is how often a follower with nothing to read compares itself with the leader.
	idleCheck = time.Second
	// maxDamagedReads ends the search for a sound replica, which NATS picks at random.
	maxDamagedReads = 64
	// quietInterruptions is how many reads in a row may get nowhere before that is logged.
	quietInterruptions = 2
)

// errInterrupted marks a read that is worth starting again.
var errInterrupted = errors.New("the read was interrupted")

// damage is a replica's failure to continue the chain. Another may do better.
type damage struct {
	replica string
	err     error
}

func (d *damage) Error() string { return d.err.Error() }

// Follow passes apply every commit after from, verified and in order, in
// batches of whatever has arrived. Apply may keep the commits but must not
// change them. Follow outlasts failures of NATS, and returns only when ctx
// ends, apply fails, or the log cannot continue from ([events.ErrChain]).
func (l *Log) Follow(ctx context.Context, from events.Head, apply func([]*events.Commit) error) error {
	if _, err := l.reach(ctx, from); err != nil {
		return err
	}
	local, stop := l.listen()
	defer stop()
	return (&follower{log: l, head: from, end: math.MaxUint64, apply: apply, local: local}).run(ctx)
}

// CatchUp is Follow up to the log's end at the time of the call.
func (l *Log) CatchUp(ctx context.Context, from events.Head, apply func([]*events.Commit) error) error {
	end, err := l.reach(ctx, from)
	if err != nil || end == 0 {
		return err
	}
	return (&follower{log: l, head: from, end: end, apply: apply}).run(ctx)
}

// Between is Follow from one head up to another, which the log must hold. It
// gives up once NATS has delivered nothing for as long as stall.
func (l *Log) Between(ctx context.Context, from, to events.Head, stall time.Duration, apply func([]*events.Commit) error) error {
	if from.Commits == to.Commits {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(stall, func() { cancel(fmt.Errorf("NATS has delivered nothing of stream %s for %v", l.name, stall)) })
	defer silence.Stop()
	err := (&follower{log: l, head: from, end: to.Commits, apply: func(commits []*events.Commit) error {
		silence.Stop()
		defer silence.Reset(stall)
		return apply(commits)
	}}).run(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type follower struct {
	log   *Log
	head  events.Head
	end   uint64
	apply func([]*events.Commit) error
	// local is nil for a follower with an end.
	local *localQueue
}

// run reads from one replica after another, until all have failed at one commit.
func (f *follower) run(ctx context.Context) error {
	damaged, attempts, interruptions := map[string]bool{}, 0, 0
	for {
		before := f.head.Commits
		err := f.read(ctx)
		if f.head.Commits > before {
			clear(damaged)
			attempts, interruptions = 0, 0
		}
		if err == errLocal {
			if err := f.readLocal(ctx); err != nil {
				return err
			}
			continue
		}
		if fault, ok := err.(*damage); ok {
			if !damaged[fault.replica] && f.log.replicas > 1 {
				f.log.logger.Warn("a replica of the log cannot be followed; trying another", "server", fault.replica, "error", fault.err)
			}
			damaged[fault.replica] = true
			f.log.noteDamagedRead()
			if attempts++; len(damaged) >= f.log.replicas || attempts == maxDamagedReads {
				return fault.err
			}
		} else if !errors.Is(err, errInterrupted) {
			return err
		} else if interruptions++; interruptions > quietInterruptions {
			f.log.warnOfDelay(ctx, fmt.Sprint("waiting for NATS to deliver commit ", f.head.Commits+1), err)
		}
		if err := f.log.pause(ctx, retryPause); err != nil {
			return err
		}
		if _, err := f.log.reach(ctx, f.head); err != nil {
			return err
		}
	}
}

// read follows one replica. It starts with the head's own commit, to prove
// that this is the log that the head came from.
func (f *follower) read(ctx context.Context) error {
	next := max(f.head.Commits, 1)
	r, err := f.log.openReader(ctx, next)
	if err != nil {
		return fmt.Errorf("%w: %v", errInterrupted, err)
	}
	defer r.close()
	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	for checked, stalls := next, 0; next <= f.end; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-r.failed:
			return fmt.Errorf("%w: %v", errInterrupted, err)
		case first := <-r.arrived:
			if next, err = f.take(r, first, next); err != nil {
				return err
			}
			if f.local != nil && f.local.continues(f.head) {
				return errLocal
			}
		case <-idle.C:
			if next != checked {
				checked, stalls = next, 0
				continue
			}
			// A replica that is cut off, or has lost its last commits, just falls silent.
			end, err := f.log.reach(ctx, f.head)
			if err != nil {
				return err
			}
			if end >= next && len(r.arrived) == 0 {
				if stalls++; stalls > 1 {
					return f.stalled(ctx, r, next)
				}
			}
		}
	}
	return nil
}

// stalled tells a replica that has lost a commit from one that is only slow.
func (f *follower) stalled(ctx context.Context, r *reader, next uint64) error {
	if f.log.lacks(ctx, next) {
		return &damage{r.replica, f.missing(next)}
	}
	return errInterrupted
}

// take verifies and applies what has arrived, and returns the sequence to expect next.
func (f *follower) take(r *reader, first arrival, next uint64) (uint64, error) {
	var commits []*events.Commit
	var fault error
	head := f.head
	for _, a := range r.drain(first) {
		if next > f.end {
			break
		}
		if err := f.verify(head, a, next); err != nil {
			fault = &damage{r.replica, err}
			break
		}
		if next++; a.sequence > head.Commits {
			commits, head = append(commits, a.commit), a.commit.Head
		}
	}
	if len(commits) > 0 {
		if err := f.apply(commits); err != nil {
			return next, err
		}
		f.head = head
	}
	return next, fault
}

func (f *follower) verify(head events.Head, a arrival, next uint64) error {
	switch {
	case a.sequence != next:
		return f.missing(next)
	case a.err != nil:
		return fmt.Errorf("%w: commit %d: %v", events.ErrChain, next, a.err)
	case a.sequence > head.Commits:
		return head.Link(a.commit)
	case a.commit.Ledger != head.Ledger:
		return fmt.Errorf("%w: stream %s holds ledger %s, not %s", events.ErrChain, f.log.name, a.commit.Ledger, head.Ledger)
	case events.Hash(a.commit.Data) != head.Hash:
		return fmt.Errorf("%w: commit %d (position %d) is not the one that was read there before", events.ErrChain, next, head.Position)
	}
	return nil
}

func (f *follower) missing(sequence uint64) error {
	return fmt.Errorf("%w: commit %d is missing from stream %s", events.ErrChain, sequence, f.log.name)
}
