package ledger

import (
	"context"
	"errors"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/retry"
)

// Read returns a view that shows every write acknowledged before the call.
func (l *Ledger) Read(ctx context.Context) (index.View, error) {
	if l.Replays() {
		return l.present(l.Index.Current()), nil
	}
	if w := l.Writer(); w != nil {
		if position := w.Acknowledged(); l.Lease.Held() && l.Index.Head().Position >= position {
			return l.present(l.Index.Current()), nil
		}
	}
	waiting, cancel := context.WithTimeout(ctx, writerWait)
	defer cancel()
	position, err := l.acknowledged(waiting)
	for ; err != nil; position, err = l.acknowledged(waiting) {
		if err := l.checkNoRestore(waiting); err != nil {
			return index.View{}, err
		}
		if retry.Sleep(waiting, retryPause) != nil {
			return index.View{}, l.unavailable(ctx)
		}
	}
	if l.Index.WaitFor(waiting, position) != nil {
		return index.View{}, events.Unavailable("this server's index is at position %d of %d; try again shortly",
			l.Index.Head().Position, position)
	}
	// A follower may have applied what the writer has yet to, and a read there must not go back.
	view := l.present(l.Index.Current())
	return view.Rewind(position, view.Now()), nil
}

// acknowledged returns a position that no acknowledged write lies beyond.
func (l *Ledger) acknowledged(ctx context.Context) (uint64, error) {
	if w := l.Writer(); w != nil {
		if position := w.Acknowledged(); l.Lease.Held() {
			return position, nil
		}
	}
	position, err := l.askPosition(ctx)
	// A full store takes no lease, so there is no writer; nor can its log grow.
	if err != nil && errors.Is(l.Log.Check(ctx), eventlog.ErrFull) && l.checkNoRestore(ctx) == nil {
		end, err := l.Log.End(ctx)
		return end.Position, err
	}
	return position, err
}
