package projections

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

// bucket reads a whole view with an ordinary KV client.
func (l *ledger) bucket(view View) map[string]string {
	watcher := must.Get(must.Get(l.js.KeyValue(l.ctx, view.Name(events.DefaultNamespace))).WatchAll(l.ctx, jetstream.IgnoreDeletes()))
	defer func() { _ = watcher.Stop() }()
	values := map[string]string{}
	for entry := <-watcher.Updates(); entry != nil; entry = <-watcher.Updates() {
		values[entry.Key()] = string(entry.Value())
	}
	return values
}

// feed reads the whole feed, as "subject body".
func (l *ledger) feed() (entries []string) {
	stream := must.Get(l.js.Stream(l.ctx, "LEDGER_FEED"))
	messages := must.Get(must.Get(stream.OrderedConsumer(l.ctx, jetstream.OrderedConsumerConfig{})).Messages())
	defer messages.Stop()
	for range stream.CachedInfo().State.Msgs {
		msg := must.Get(messages.Next(jetstream.NextContext(l.ctx)))
		entries = append(entries, msg.Subject()+" "+string(msg.Data()))
	}
	return entries
}

// audit compares the views with what the log gives when read from its start.
func (l *ledger) audit() {
	l.t.Helper()
	buckets := map[View]map[string]string{Latest: {}, Schemas: {}}
	var feed []string
	l.check(l.log.CatchUp(l.ctx, events.Head{}, func(commits []*events.Commit) error {
		for _, commit := range commits {
			for _, event := range commit.Events {
				for _, change := range Feed.Changes(nil, commit.Ledger, event) {
					feed = append(feed, "ledger.feed."+change.Key+" "+string(change.Value))
				}
				for view, values := range buckets {
					for _, change := range view.Changes(nil, commit.Ledger, event) {
						if values[change.Key] = string(change.Value); change.Value == nil {
							delete(values, change.Key)
						}
					}
				}
			}
		}
		return nil
	}))
	for view, want := range buckets {
		if diff := cmp.Diff(want, l.bucket(view)); diff != "" {
			l.t.Fatalf("%s differs from the log:\n%s", view, diff)
		}
	}
	if diff := cmp.Diff(feed, l.feed()); diff != "" {
		l.t.Fatalf("the feed differs from the log:\n%s", diff)
	}
}

func TestWhatEachEventDoesToTheViews(t *testing.T) {
	t.Parallel()
	l := newLedger(t, brokertest.Start(t))
	p := l.projector()
	l.run(p)
	const us, v1, v2 = `"partitions":{"region":"u s"}`, `{"artifact":"a.b","version":"v1","partitions":{"region":"u s"}}`, `{"artifact":"a.b","version":"v2","partitions":{"region":"u s"}}`
	for _, step := range []struct{ event, latest, schemas, entry string }{
		{`"type":"publish","version":"v0"`, "map[a=2Eb:v0]", "map[]", "landed.a=2Eb partledger.landed v0"},
		{`"type":"publish","version":"v1",` + us + `,"displaces":true,"schema":{"keys":{"region":"string"}}`, "map[a=2Eb.u=20s:v1]", "map[a=2Eb:false]", "landed.a=2Eb partledger.landed v1"},
		{`"type":"publish","version":"v2",` + us, "map[a=2Eb.u=20s:v2]", "map[a=2Eb:false]", "landed.a=2Eb partledger.landed v2"},
		{`"type":"publish","version":"v3","flagged":true,` + us, "map[a=2Eb.u=20s:v2]", "map[a=2Eb:false]", "flagged.a=2Eb partledger.flagged v3"},
		{`"type":"delete","removed":{"version":"v3",` + us + `}`, "map[a=2Eb.u=20s:v2]", "map[a=2Eb:false]", "deleted.a=2Eb partledger.deleted v3"},
		{`"type":"delete","was_latest":true,"removed":` + v2 + `,"restored":` + v1, "map[a=2Eb.u=20s:v1]", "map[a=2Eb:false]", "deleted.a=2Eb partledger.deleted v2"},
		{`"type":"delete","was_latest":true,"unfixes":true,"removed":` + v1, "map[]", "map[]", "deleted.a=2Eb partledger.deleted v1"},
		{`"type":"declare","schema":{"keys":{},"declared":true}`, "map[]", "map[a=2Eb:true]", "declared.a=2Eb partledger.declared <nil>"},
		{`"type":"run.create","state":{"id":"r","trigger":"t.1","state":"waiting"}`, "map[]", "map[a=2Eb:true]", "run.t=2E1 partledger.run.waiting <nil>"},
	} {
		l.append(must.Get(events.DecodeEvent([]byte(`{"artifact":"a.b",` + step.event + `}`))))
		l.await(p)
		field := func(view View, name string) string {
			fields := map[string]any{}
			for key, value := range l.bucket(view) {
				var object map[string]any
				l.check(json.Unmarshal([]byte(value), &object))
				fields[key] = object[name]
			}
			return fmt.Sprint(fields)
		}
		feed := l.feed()
		subject, body, _ := strings.Cut(strings.TrimPrefix(feed[len(feed)-1], "ledger.feed."), " ")
		var entry struct {
			SpecVersion, ID, Source, Type string
			Data                          map[string]any
		}
		l.check(json.Unmarshal([]byte(body), &entry, json.MatchCaseInsensitiveNames(true)))
		got := []string{field(Latest, "version"), field(Schemas, "declared"), fmt.Sprint(subject, " ", entry.Type, " ", entry.Data["version"]), entry.SpecVersion, entry.ID, entry.Source}
		want := []string{step.latest, step.schemas, step.entry, "1.0", fmt.Sprint(len(feed)), "urn:partledger:" + l.head.Ledger}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("after %s:\n%s", step.event, diff)
		}
	}
	if _, err := must.Get(l.js.KeyValue(l.ctx, "LEDGER_LATEST")).Get(l.ctx, "a=2Eb.u=20s"); !errors.Is(err, jetstream.ErrKeyNotFound) {
		t.Errorf("a missing partition: %v", err)
	}
}

// churn appends seeded commits of republishes and deletes.
func (l *ledger) churn(random *rand.Rand, commits, size int) {
	for range commits {
		batch := publishes(1+random.IntN(size), func(int) int { return random.IntN(size) })
		for i, event := range batch {
			if random.IntN(8) == 0 {
				batch[i] = &events.Event{Type: events.KindDelete, Version: events.Version{Artifact: event.Artifact}, Detail: events.Detail{Removed: &event.Version, WasLatest: true}}
			}
		}
		l.append(batch...)
	}
}

func TestRestartsRivalsAndBatchSizesLeaveNoTrace(t *testing.T) {
	t.Parallel()
	l, random := newLedger(t, brokertest.Start(t)), rand.New(rand.NewPCG(1, 2))
	for round := range 12 {
		p, rival := l.projector(), l.projector()
		p.batchLimit = 4 + random.IntN(30)
		stop, stopRival := l.run(p), l.run(rival)
		reached := l.head.Position
		l.churn(random, 5, 40)
		if round%2 == 0 {
			stopRival()
			l.eventually("the feed moves", func() bool { return p.Position(Feed) > reached })
		}
		stop()
		stopRival()
	}
	p := l.projector()
	l.run(p)
	l.await(p)
	l.audit()
}

func TestPausedProjectorCannotMoveAViewBackwards(t *testing.T) {
	t.Parallel()
	l := newLedger(t, brokertest.Start(t))
	p := l.projector()
	l.run(p)
	l.append(publish(1))
	l.await(p)
	paused := must.Get(p.open(l.ctx))
	wake := func() {
		t.Helper()
		for _, s := range []*store{paused[0], paused[2]} {
			for size := 1; size <= 2; size++ {
				old := []Change{{"raw_events.2020-01-01.r001", []byte("old")}, {"x", []byte("old")}}
				if err := s.write(l.ctx, old[:size], s.saved); err == nil {
					t.Fatalf("%s took a write from the past", s.view)
				}
			}
		}
		l.audit()
	}
	l.append(publish(1))
	l.await(p)
	wake()

	l.check(p.Discard(l.ctx, Latest, false))
	l.check(p.Await(l.ctx, Latest, l.head.Position))
	wake()
}

func TestEmptiedFeedDoesNotRepeatItself(t *testing.T) {
	t.Parallel()
	l := newLedger(t, brokertest.Start(t))
	p := l.projector()
	stop := l.run(p)
	l.append(publish(1), publish(2), publish(3))
	l.await(p)
	stop()
	l.check(must.Get(l.js.Stream(l.ctx, "LEDGER_FEED")).Purge(l.ctx))
	l.append(publish(4))
	p = l.projector()
	l.run(p)
	l.await(p)
	if feed := l.feed(); len(feed) != 1 || !strings.Contains(feed[0], `"id":"4"`) {
		t.Errorf("the feed holds %q", feed)
	}
}

func TestViewsOfAnotherLedgerAreLeftAloneUntilRebuilt(t *testing.T) {
	t.Parallel()
	nc := brokertest.Connect(t, brokertest.Serve(t, broker.Config{}))
	l := newLedger(t, nc)
	p := l.projector()
	stop := l.run(p)
	l.append(publish(1))
	l.await(p)
	stop()
	l.check(l.js.DeleteStream(l.ctx, "LEDGER_EVENTS"))

	l = newLedger(t, nc)
	l.append(publish(2), publish(3))
	p = l.projector()
	l.run(p)
	l.eventually("the projector says why it is stuck", func() bool { return errors.Is(p.Check(), events.ErrChain) })
	if entries := len(l.feed()); entries != 1 {
		t.Errorf("the old feed now has %d entries", entries)
	}
	for _, view := range Views {
		l.check(p.Discard(l.ctx, view, true))
	}
	l.await(p)
	l.audit()
}

func TestAStoppedProjectorLeavesNoBatchUnderWay(t *testing.T) {
	t.Parallel()
	l := newLedger(t, brokertest.Start(t))
	p := l.projector()
	p.stopGrace = time.Minute
	staged := must.Get(l.nc.SubscribeSync(Latest.Prefix(events.DefaultNamespace) + ">"))
	l.append(publishes(200, func(i int) int { return i })...)
	stop := l.run(p)
	must.Get(staged.NextMsgWithContext(l.ctx))
	stop()
	if reached := p.Position(Latest); reached != l.head.Position {
		t.Errorf("the projector left at position %d, without the answer to its batch that ends at %d", reached, l.head.Position)
	}
}
