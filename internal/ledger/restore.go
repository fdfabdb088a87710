package ledger

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/internal/writer"
)

// A restore begins in the writer's turn, which records its target and ends
// the term. While a target is recorded, whoever holds the lease starts no
// writer: nothing is judged, fired or expired, and no read is answered. Any
// server may then append the backup's commits, under the log's fence. Clearing
// the target lets an ordinary term begin, as after a restart.

const (
	restoreSubject = "writer.restore.order"
	// restoreReport is how often a restore's progress is logged.
	restoreReport = 10 * time.Second
)

// errRestoreChanged ends a term, so that the next one reads the target afresh.
var errRestoreChanged = errors.New("a restore has begun or ended")

// restoreOrder begins a restore or, with a zero Target, ends it.
type restoreOrder struct {
	events.Restore
	// Abandon ends a restore that has not reached its target.
	Abandon bool `json:"abandon,omitzero"`
}

// RestoreStatus returns where the log ends, and the target of any restore under way.
func (l *Ledger) RestoreStatus(ctx context.Context) (status events.Restore, err error) {
	if status.Target, err = l.Lease.RestoreTarget(ctx); err == nil {
		status.Head, err = l.Log.End(ctx)
	}
	if err != nil {
		return status, events.Unavailable("%v; try again", err)
	}
	return status, nil
}

// BeginRestore closes the ledger to all but [Ledger.Load], if its log still
// ends at restore.Head.
func (l *Ledger) BeginRestore(ctx context.Context, restore events.Restore) error {
	if restore.Target.Commits == 0 || restore.Target.Commits < restore.Head.Commits {
		return events.Malformed("restore: target must be the head of a backup that continues the ledger")
	}
	return l.order(ctx, restoreOrder{Restore: restore})
}

// EndRestore opens the ledger again. Unless told to abandon the restore, it
// refuses while the log is short of the target.
func (l *Ledger) EndRestore(ctx context.Context, abandon bool) error {
	return l.order(ctx, restoreOrder{Abandon: abandon})
}

// order repeats an order until a term finds it carried out. The term that
// carries it out ends without a reply.
func (l *Ledger) order(ctx context.Context, order restoreOrder) error {
	body, err := json.Marshal(order)
	if err != nil {
		return err
	}
	for started := time.Now(); ; {
		reply, err := l.askPeer(ctx, restoreSubject, body, 3*peerTimeout)
		switch {
		case err != nil || string(reply) == askAgain:
		case len(reply) == 0:
			return nil
		default:
			return events.Conflict("%s", reply)
		}
		if time.Since(started) > 2*writerWait || retry.Sleep(ctx, retryPause) != nil {
			return l.unavailable(ctx)
		}
	}
}

// askAgain is the reply of a term that is ending. An empty reply means done;
// any other is a refusal.
const askAgain = "again"

// takeOrders passes each order to obey, until it returns an error that is not a refusal.
func (l *Ledger) takeOrders(ctx context.Context, obey func(restoreOrder) error) error {
	subscription, err := l.Conn.SubscribeSync(l.Namespace.Subject(restoreSubject))
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }()
	for {
		message, err := subscription.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrSlowConsumer) {
			continue
		}
		if err != nil {
			// The rest of the term knows why it ends.
			<-ctx.Done()
			return nil
		}
		var order restoreOrder
		if json.Unmarshal(message.Data, &order) != nil || !l.Lease.Held() || !strings.HasPrefix(message.Reply, "_") {
			continue
		}
		// A peer that gets no reply asks again, so a failure to send one needs no handling.
		switch err := obey(order); {
		case err == nil:
			_ = message.Respond(nil)
		case errors.Is(err, events.ErrConflict):
			_ = message.Respond([]byte(err.Error()))
		case errors.Is(err, events.ErrBusy):
			_ = message.Respond([]byte(askAgain))
		default:
			_ = message.Respond([]byte(askAgain))
			return err
		}
	}
}

// acceptRestores lets a restore end an ordinary term.
func (l *Ledger) acceptRestores(ctx context.Context, w *writer.Writer) error {
	err := l.takeOrders(ctx, func(order restoreOrder) error {
		if order.Target.Commits == 0 {
			return nil
		}
		return w.Do(ctx, func(g *writer.Group) error {
			if head := l.Index.Head(); !head.Equal(order.Head) || g.View().Position() != head.Position {
				return events.Conflict("restore: the ledger is being written to; stop its producers, or restore into an empty ledger")
			}
			return l.changeTarget(ctx, order.Target)
		})
	})
	// Whatever stopped the writer is the better cause.
	if errors.Is(err, writer.ErrDeposed) {
		return nil
	}
	return err
}

// changeTarget always fails, since even a change that timed out may have been made.
func (l *Ledger) changeTarget(ctx context.Context, target events.Head) error {
	return cmp.Or(l.Lease.SetRestoreTarget(ctx, target), errRestoreChanged)
}

// followRestore returns nil if no restore is under way. Otherwise it spends
// the term following the log.
func (l *Ledger) followRestore(ctx context.Context) error {
	target, err := l.Lease.RestoreTarget(ctx)
	if err != nil || target.Commits == 0 {
		return err
	}
	l.restoring.Store(true)
	defer l.restoring.Store(false)
	term, ctx := errgroup.WithContext(ctx)
	term.Go(func() error {
		for waited := error(nil); waited == nil; waited = retry.Sleep(ctx, restoreReport) {
			l.Logger.Info("a restore is under way; if it stands still, run `ledgerctl restore` again", "position", l.Index.Head().Position, "target", target.Position)
		}
		return nil
	})
	term.Go(func() error { return l.Log.Follow(ctx, l.Index.Head(), l.apply) })
	term.Go(func() error {
		return l.takeOrders(ctx, func(order restoreOrder) error { return l.steerRestore(ctx, order, target) })
	})
	return term.Wait()
}

func (l *Ledger) steerRestore(ctx context.Context, order restoreOrder, target events.Head) error {
	if order.Target.Equal(target) {
		return nil
	}
	end, err := l.Log.End(ctx)
	switch begins := order.Target.Commits > 0; {
	case err != nil:
		return err
	case begins && !end.Equal(order.Head):
		return events.Conflict("restore: another restore is loading this ledger")
	case !begins && !order.Abandon && !end.Equal(target):
		return events.Conflict("restore: the log ends at %s, not at %s", backup.Describe(end), backup.Describe(target))
	}
	return l.changeTarget(ctx, order.Target)
}

// AwaitRestore returns once this server is not spending its term on a restore.
func (l *Ledger) AwaitRestore(ctx context.Context) error {
	for l.restoring.Load() && retry.Sleep(ctx, retryPause) == nil {
	}
	return ctx.Err()
}

// checkNoRestore fails while a restore is under way, which explains why there is no writer.
func (l *Ledger) checkNoRestore(ctx context.Context) error {
	target, err := l.Lease.RestoreTarget(ctx)
	if err != nil || target.Commits == 0 {
		return nil
	}
	return events.Unavailable("the ledger is being restored, and is at position %d of %d; if that has stopped, run `ledgerctl restore` again",
		l.Index.Head().Position, target.Position)
}
