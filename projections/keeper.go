package projections

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/partledger/partledger/events"
)

// A batch costs NATS several syncs whatever its size, and they compete with
// the log's. So a view is written at once only when the ledger is quiet; under
// load, changes are gathered until they pause or have lingered long enough.
const (
	quietGap  = 20 * time.Millisecond
	minLinger = 250 * time.Millisecond
	maxLinger = time.Second

	maxBatchBytes = 6 << 20
	// idleCheck is how often a view with nothing to write is looked at.
	idleCheck = time.Second
	// verifyInterval is how often NATS is asked about such a view. Asking is much of what an idle server does.
	verifyInterval = 5 * time.Second
)

// keeper keeps one view up with the commits that it is sent.
type keeper struct {
	store   *store
	commits chan []*events.Commit
	// batchLimit is the most messages that the server takes in one batch.
	batchLimit int
	// position is the last event that the view is known to show.
	position *atomic.Uint64

	pending *batch
	// reached is the checkpoint that goes with pending.
	reached Checkpoint
	// written is when the last write ended, and cost how long it took.
	written time.Time
	cost    time.Duration
	// verified is when the idle view was last asked about.
	verified time.Time
}

func newKeeper(store *store, batchLimit int, position *atomic.Uint64) *keeper {
	position.Store(store.saved.Position)
	return &keeper{
		store: store, commits: make(chan []*events.Commit, 4), batchLimit: batchLimit, position: position,
		pending: newBatch(store.view), reached: store.saved,
	}
}

func (k *keeper) run(ctx context.Context) error {
	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case commits := <-k.commits:
			err = k.project(ctx, commits)
		case <-idle.C:
			err = k.checkIdle(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// project writes what commits change, with what follows them closely.
func (k *keeper) project(ctx context.Context, commits []*events.Commit) error {
	busy := time.Since(k.written) < quietGap
	if err := k.add(ctx, commits); err != nil {
		return err
	}
	if len(k.pending.changes) > 0 && (busy || len(k.commits) > 0) {
		if err := k.gather(ctx); err != nil {
			return err
		}
	}
	return k.flush(ctx)
}

func (k *keeper) gather(ctx context.Context) error {
	quiet := time.NewTimer(quietGap)
	defer quiet.Stop()
	for time.Since(k.written) < min(max(4*k.cost, minLinger), maxLinger) || len(k.commits) > 0 && time.Since(k.written) < maxLinger {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-quiet.C:
			return nil
		case commits := <-k.commits:
			if err := k.add(ctx, commits); err != nil {
				return err
			}
			quiet.Reset(quietGap)
		}
	}
	return nil
}

// add puts the changes of commits in the batch, writing it whenever it is full.
func (k *keeper) add(ctx context.Context, commits []*events.Commit) error {
	var buffer [maxChanges]Change
	for _, commit := range commits {
		for _, event := range commit.Events {
			if event.Position <= k.reached.Position {
				continue
			}
			if len(k.pending.changes)+maxChanges >= k.batchLimit || k.pending.bytes >= maxBatchBytes {
				if err := k.flush(ctx); err != nil {
					return err
				}
			}
			for _, change := range k.store.view.Changes(buffer[:0], commit.Ledger, event) {
				if k.store.skip > 0 {
					k.store.skip--
					continue
				}
				k.pending.add(change)
			}
			k.reached.Position = event.Position
		}
		if commit.Head.Commits > k.reached.After.Commits && commit.Head.Position == k.reached.Position {
			k.reached.After = commit.Head
		}
	}
	return nil
}

func (k *keeper) flush(ctx context.Context) error {
	if len(k.pending.changes) > 0 {
		began := time.Now()
		if err := k.store.write(ctx, k.pending.changes, k.reached); err != nil {
			return err
		}
		k.pending.reset()
		k.written = time.Now()
		k.cost = k.written.Sub(began)
	}
	k.position.Store(k.reached.Position)
	return nil
}

// checkIdle notices a view that was deleted while nothing needed writing. It also
// moves a bucket's checkpoint past events that changed nothing in it, so that
// a restart need not read them again.
func (k *keeper) checkIdle(ctx context.Context) error {
	switch {
	case time.Since(k.written) < idleCheck:
		return nil
	case k.store.view != Feed && k.reached.Position > k.store.saved.Position:
		return k.store.write(ctx, nil, k.reached)
	case time.Since(k.verified) < verifyInterval:
		return nil
	}
	k.verified = time.Now()
	return k.store.verify(ctx)
}
