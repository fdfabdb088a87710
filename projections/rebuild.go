package projections

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

// ErrConsumers means that a rebuild would take the feed's consumers with it.
var ErrConsumers = errors.New("rebuilding the feed deletes its consumers")

// Discard deletes a view, which the active projector then makes again from
// the log. It spares a feed that has consumers, unless told to drop them.
func (p *Projector) Discard(ctx context.Context, view View, dropConsumers bool) error {
	name := view.Stream(p.config.Namespace)
	stream, err := p.js.Stream(ctx, name)
	if err == nil {
		if count := stream.CachedInfo().State.Consumers; view == Feed && count > 0 && !dropConsumers {
			return fmt.Errorf("%w, and %s has %d", ErrConsumers, name, count)
		}
		err = p.js.DeleteStream(ctx, name)
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("delete %s: %w", name, err)
	}
	return nil
}

// Await returns once the view shows every event up to position, whichever
// projector keeps it.
func (p *Projector) Await(ctx context.Context, view View, position uint64) error {
	for {
		checkpoint, err := ReadCheckpoint(ctx, p.config.Conn, p.config.Namespace, view)
		if err == nil && (checkpoint.Position >= position || view == Feed && p.addsNothing(ctx, checkpoint, position)) {
			return nil
		}
		if stop := retry.Sleep(ctx, 50*time.Millisecond); stop != nil {
			return errors.Join(stop, err)
		}
	}
}

// addsNothing reports whether the feed has no entry to come up to position.
// Its checkpoint moves only with an entry.
func (p *Projector) addsNothing(ctx context.Context, from Checkpoint, position uint64) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	nothing, stop := false, errors.New("stop")
	_ = p.config.Log.Follow(ctx, from.After, func(commits []*events.Commit) error {
		for _, commit := range commits {
			for _, event := range commit.Events {
				if event.Position > from.Position && len(Feed.Changes(nil, commit.Ledger, event)) > 0 {
					return stop
				}
				if nothing = event.Position == position; nothing {
					return stop
				}
			}
		}
		return nil
	})
	return nothing
}
