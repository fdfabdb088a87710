package ledger

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/writer"
	"github.com/partledger/partledger/triggers"
)

// Every writer here is deposed between its first commit and the answer.
func TestARequestIsJudgedOnceThoughTheWriterChanges(t *testing.T) {
	conn := must.Get(brokertest.Serve(t, broker.Config{}).Connect())
	defer conn.Close()
	log := must.Get(eventlog.Open(t.Context(), conn, eventlog.Config{Namespace: events.DefaultNamespace, Logger: slog.Default()}))
	ix := must.Get(index.Open("", slog.Default()))
	defer func() { must.Do(ix.Close()) }()
	l := New(Config{
		Conn: conn, Namespace: events.DefaultNamespace, Log: log, Lease: must.Get(log.Lease(t.Context(), "writer", "test")),
		Index: ix, Registerer: prometheus.NewRegistry(), Logger: slog.Default(),
	})
	must.Do(l.Lease.Acquire(t.Context()))
	defer l.Lease.Release()

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	defer func() { stop(); <-stopped }()
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			var committed atomic.Bool
			w := writer.New(writer.Config{
				Index: ix, Log: appendHook{log, func() { committed.Store(true) }}, Held: func() bool { return !committed.Load() },
			})
			l.writer.Store(w)
			_ = w.Run(ctx)
		}
	}()

	send := func(text string, want events.Status) events.Verdict {
		t.Helper()
		before := ix.Head().Position
		verdict := must.Get(l.SubmitOne(ctx, "http:anonymous", must.Get(events.ParseRequest([]byte(text))), false))
		if verdict.Status != want || verdict.Position != before+1 {
			t.Fatalf("%s after position %d: %+v", text, before, verdict)
		}
		return verdict
	}
	send(`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"a"}]}`, events.Applied)
	send(`{"type":"publish","artifact":"a","partitions":{"k":"1"}}`, events.Landed)
	send(`{"type":"publish","artifact":"a","partitions":{"k":"2"}}`, events.Landed)
	_ = triggers.NewConsumer(ix.Current, recorder{ix, l.Writer()}, 0).Step(ctx) // Its answer is lost too.
	run := send(`{"type":"run.claim","trigger":"t"}`, events.Applied).Run
	send(`{"type":"run.finish","run":"`+run+`","attempt":1,"ok":false}`, events.Applied)
	send(`{"type":"backfill.start","trigger":"t"}`, events.Applied)
	send(`{"type":"trigger.remove","trigger":"t"}`, events.Applied)
}

type appendHook struct {
	writer.Log
	appended func()
}

func (h appendHook) Append(ctx context.Context, after events.Head, commits []*events.Commit) error {
	defer h.appended()
	return h.Log.Append(ctx, after, commits)
}
