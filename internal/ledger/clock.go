package ledger

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/retry"
)

// The writer tells the other servers its time on this subject, so that they
// agree on which windows have ended, whatever their own clocks say.
const (
	clockSubject  = "writer.clock"
	clockInterval = 5 * time.Second
)

// Now is the ledger's time.
func (l *Ledger) Now() time.Time { return l.clock.Now().Time }

// Present is the view of what this server has applied, at the ledger's time. Unlike [Ledger.Read] it needs no writer, and may be behind.
func (l *Ledger) Present() index.View { return l.present(l.Index.Current()) }

// present gives a view the ledger's time. An event from a clock that was far
// ahead does not count, or windows would end before their time.
func (l *Ledger) present(view index.View) index.View {
	now := l.Now()
	if last := l.Index.Head().Time; last.After(now) && last.Sub(now) < time.Minute {
		now = last
	}
	return view.Rewind(view.Position(), now)
}

func (l *Ledger) announceTime(ctx context.Context) error {
	for ctx.Err() == nil {
		// A server that misses this hears the next one.
		_ = l.Conn.Publish(l.Namespace.Subject(clockSubject), l.Now().AppendFormat(nil, time.RFC3339Nano))
		_ = retry.Sleep(ctx, clockInterval)
	}
	return nil
}

func (l *Ledger) followTime() (*nats.Subscription, error) {
	return l.Conn.Subscribe(l.Namespace.Subject(clockSubject), func(message *nats.Msg) {
		if now, err := time.Parse(time.RFC3339Nano, string(message.Data)); err == nil && !l.Lease.Held() {
			l.clock.Agree(now)
		}
	})
}
