package projections

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// ledger stands in for the writer: it appends events whose outcomes are given.
type ledger struct {
	t    testing.TB
	ctx  context.Context
	nc   *nats.Conn
	js   jetstream.JetStream
	log  *eventlog.Log
	head events.Head
}

func newLedger(t testing.TB, nc *nats.Conn) *ledger {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return &ledger{t: t, ctx: ctx, nc: nc, js: must.Get(jetstream.New(nc)), log: must.Get(eventlog.Open(ctx, nc, eventlog.Config{}))}
}

func (l *ledger) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *ledger) append(batch ...*events.Event) {
	l.t.Helper()
	for i, event := range batch {
		event.Position, event.Actor = l.head.Position+uint64(i)+1, "http:test"
		event.Time = time.Date(2026, 8, 3, 0, 0, 0, 0, time.UTC).Add(time.Duration(event.Position) * 1001 * time.Microsecond)
		event.Raw = must.Get(event.AppendJSON(make([]byte, 0, 384)))
	}
	commits := l.head.Seal(batch, 0)
	l.check(l.log.Append(l.ctx, l.head, commits))
	l.head = commits[len(commits)-1].Head
}

// soleLease is always held, as by a projector that has not noticed its loss.
type soleLease struct{}

func (soleLease) Acquire(ctx context.Context) error { return ctx.Err() }
func (soleLease) Lost() <-chan struct{}             { return nil }
func (soleLease) Release()                          {}

func (l *ledger) projector() *Projector {
	return must.Get(New(Config{Conn: l.nc, Log: l.log, Lease: soleLease{}, Logger: slog.New(slog.DiscardHandler)}))
}

// run runs p until the test ends or stop is called.
func (l *ledger) run(p *Projector) (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := p.Run(ctx); err != nil {
			l.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	l.t.Cleanup(stop)
	return stop
}

func (l *ledger) eventually(what string, holds func() bool) {
	l.t.Helper()
	for !holds() {
		select {
		case <-l.ctx.Done():
			l.t.Fatal("timed out waiting until ", what)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// await waits until p has brought every view to the log's end.
func (l *ledger) await(p *Projector) {
	l.t.Helper()
	for _, view := range Views {
		l.eventually(string(view)+" has caught up", func() bool { return p.Position(view) == l.head.Position })
	}
}

// publish lands a version of the nth partition of raw_events.
func publish(n int) *events.Event {
	day := time.Date(2020, 1, 1+n/1000, 0, 0, 0, 0, time.UTC)
	date, region := day.Format(time.DateOnly), fmt.Sprintf("r%03d", n%1000)
	event := &events.Event{Type: events.KindPublish, Version: events.Version{
		Artifact: "raw_events", ID: events.NewID(), URI: "s3://lake/raw/" + date + "/" + region + ".parquet",
	}}
	event.SetKey(partition.Key{
		{Name: "date", Text: date, Window: partition.Window{Start: day, End: day.AddDate(0, 0, 1)}}, {Name: "region", Text: region},
	})
	return event
}

// publishes lands count versions, the ith of partition pick(i).
func publishes(count int, pick func(i int) int) []*events.Event {
	batch := make([]*events.Event, count)
	for i := range batch {
		batch[i] = publish(pick(i))
	}
	return batch
}
