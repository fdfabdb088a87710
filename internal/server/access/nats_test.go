package access_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/projections"
)

// ownSubjects are for the ledger's own processes, with tokens or without.
var ownSubjects = []string{
	"ledger.log", "ledger.lease.writer", "ledger.checkpoint.latest", "ledger.feed.landed.a", "ledger.writer.submit", "ledger.writer.position",
	"ledger.tokens.changed", "$KV.LEDGER_LATEST.a", "$KV.LEDGER_SCHEMAS.a", "$KV.LEDGER_TOKENS.tokens", "$O.LEDGER_FILES.C.a",
	"$JS.API.STREAM.DELETE.LEDGER_EVENTS", "$JS.API.STREAM.UPDATE.LEDGER_EVENTS", "$JS.API.STREAM.PURGE.LEDGER_EVENTS",
	"$JS.API.STREAM.MSG.DELETE.LEDGER_EVENTS", "$JS.API.STREAM.DELETE.LEDGER_LEASES", "$JS.API.STREAM.DELETE.KV_LEDGER_TOKENS",
}

// closedSubjects are also refused once there are tokens.
var closedSubjects = []string{
	"ledger.events.someone-else", "ledger.events.*", "_INBOX.reply", "elsewhere", "$SYS.REQ.SERVER.PING",
	"$JS.API.STREAM.CREATE.MINE", "$JS.API.STREAM.DELETE.KV_LEDGER_LATEST", "$JS.API.STREAM.PURGE.LEDGER_FEED", "$JS.API.STREAM.UPDATE.LEDGER_FEED",
	"$JS.API.STREAM.SNAPSHOT.LEDGER_EVENTS", "$JS.API.STREAM.RESTORE.LEDGER_EVENTS", "$JS.API.CONSUMER.LIST.LEDGER_EVENTS",
	"$JS.API.STREAM.INFO.KV_LEDGER_TOKENS", "$JS.API.STREAM.MSG.GET.KV_LEDGER_TOKENS", "$JS.API.DIRECT.GET.KV_LEDGER_TOKENS.$KV.LEDGER_TOKENS.tokens",
	"$JS.API.CONSUMER.CREATE.KV_LEDGER_TOKENS",
}

var readSubjects = []string{
	"$JS.API.STREAM.INFO.KV_LEDGER_LATEST", "$JS.API.DIRECT.GET.KV_LEDGER_SCHEMAS.$KV.LEDGER_SCHEMAS.a", "$JS.API.STREAM.MSG.GET.LEDGER_EVENTS",
	"$JS.API.CONSUMER.CREATE.LEDGER_FEED", "$JS.API.CONSUMER.MSG.NEXT.LEDGER_FEED.c", "$JS.API.CONSUMER.LIST.LEDGER_FEED",
}

func expectPublishing(t *testing.T, conn *nats.Conn, refused bool, subjects ...string) {
	t.Helper()
	for _, subject := range subjects {
		if got := refuses(conn, func() error { return conn.Publish(subject, []byte("{}")) }); got != refused {
			t.Errorf("publishing on %s: refused is %t", subject, got)
		}
	}
}

// expectNoDetour tries each way of making the server itself publish on the ledger's subjects.
func expectNoDetour(t *testing.T, conn *nats.Conn, allowed string) {
	t.Helper()
	for _, subject := range ownSubjects {
		push := fmt.Appendf(nil, `{"stream_name":"LEDGER_FEED","config":{"Deliver_Subject":%q}}`, subject)
		for _, message := range []*nats.Msg{
			{Subject: "$JS.API.CONSUMER.CREATE.LEDGER_FEED", Data: push},
			{Subject: "$JS.API.CONSUMER.DURABLE.CREATE.LEDGER_FEED.c", Data: push, Header: nats.Header{"A": {"b"}}},
		} {
			if !refuses(conn, func() error { return conn.PublishMsg(message) }) {
				if answer := must.Get(conn.RequestMsgWithContext(t.Context(), message)).Data; !strings.Contains(string(answer), "not one of your inboxes") {
					t.Errorf("a push consumer to %s was answered %s", subject, answer)
				}
			}
		}
		for way, message := range map[string]*nats.Msg{
			"reply": {Subject: allowed, Reply: subject},
			"get":   {Subject: "$JS.API.DIRECT.GET.KV_LEDGER_LATEST.$KV.LEDGER_LATEST.a", Reply: subject},
			"pull":  {Subject: "$JS.API.CONSUMER.MSG.NEXT.LEDGER_FEED.c", Reply: subject},
			"ack":   {Subject: "$JS.ACK.LEDGER_FEED.c.1.1.1.1.0", Reply: subject},
			"trace": {Subject: allowed, Header: nats.Header{"Nats-Trace-Dest": {subject}}},
		} {
			if !refuses(conn, func() error { return conn.PublishMsg(message) }) {
				t.Errorf("%s reached %s", way, subject)
			}
		}
	}
}

func TestEverySubjectAgainstEveryRole(t *testing.T) {
	s := startLocked(t)
	s.Post(`{"type":"publish","artifact":"a","partitions":{"date":"2026-08-02"},"version":"v1"}`)
	requests := []string{
		publishing("a"), publishing("b"), `{"type":"declare","artifact":"a2","keys":{}}`, `{"type":"keys.add","set":"s","keys":["k"]}`,
		`{"type":"delete","artifact":"a","version":"v1"}`,
	}
	for _, c := range []struct {
		name     string
		role     events.Role
		prefixes []string
		// taken has a letter for each request: y or n.
		taken string
	}{
		{"reader", events.RoleRead, nil, "nnnnn"},
		{"writer", events.RoleWrite, nil, "yyyyn"},
		{"confined", events.RoleWrite, []string{"a"}, "ynynn"},
		{"elsewhere", events.RoleAdmin, []string{"b"}, "nynnn"},
		{"boss", events.RoleAdmin, nil, "yyyyy"},
	} {
		t.Run(c.name, func(t *testing.T) {
			conn := connect(as(s, newToken(t, s, c.name, c.role, c.prefixes...)))
			own := "ledger.events." + c.name
			expectPublishing(t, conn, true, slices.Concat(ownSubjects, closedSubjects)...)
			expectPublishing(t, conn, c.prefixes != nil, readSubjects...)
			expectNoDetour(t, conn, own)
			for _, subject := range []string{">", "*.*", "_INBOX.>", "_INBOX.*.*", "_LEDGERD.x.*", "ledger.events.*", "ledger.writer.*", "$KV.>", "$JS.API.>"} {
				if !refuses(conn, func() error { _, err := conn.SubscribeSync(subject); return err }) {
					t.Errorf("subscribed to %s", subject)
				}
			}
			for i, request := range requests {
				for _, body := range []string{request, "[" + request + "]"} {
					reply := string(must.Get(conn.RequestWithContext(t.Context(), own, []byte(body))).Data)
					if refused := strings.Contains(reply, `"code":403`); refused != (c.taken[i] == 'n') || !refused && strings.Contains(reply, "rejected") {
						t.Errorf("%s: %s", body, reply)
					}
				}
			}
		})
	}
	expect(t, s, 200, `"actor":"nats:boss"`, "GET", "/v1/events?type=delete", "")
}

// readViews gets, watches and consumes what one publish of the artifact "a" made.
func readViews(t *testing.T, conn *nats.Conn) {
	t.Helper()
	ctx, js := t.Context(), must.Get(jetstream.New(conn))
	bucket := must.Get(js.KeyValue(ctx, "LEDGER_LATEST"))
	watcher := must.Get(bucket.Watch(ctx, "a.>"))
	for entry := range watcher.Updates() {
		if entry != nil {
			break
		}
	}
	must.Do(watcher.Stop())
	must.Get(bucket.Get(ctx, "a.2026-08-02"))
	watchAsPythonDoes(t, conn)
	consumer := must.Get(js.CreateOrUpdateConsumer(ctx, "LEDGER_FEED", jetstream.ConsumerConfig{Durable: "mine", FilterSubject: "ledger.feed.landed.>"}))
	entry := must.Get(consumer.Next(jetstream.FetchMaxWait(time.Minute)))
	must.Do(entry.DoubleAck(ctx))
	if entry.Subject() != "ledger.feed.landed.a" || conn.LastError() != nil {
		t.Errorf("read %s, with the error %v", entry.Subject(), conn.LastError())
	}
}

// watchAsPythonDoes sends the requests of kv.watch and kv.keys in nats.py, whose consumers have no name in the subject.
func watchAsPythonDoes(t *testing.T, conn *nats.Conn) {
	t.Helper()
	inbox := must.Get(conn.SubscribeSync(conn.NewInbox()))
	must.Get(conn.RequestWithContext(t.Context(), "$JS.API.STREAM.NAMES", []byte(`{"subject":"$KV.LEDGER_LATEST.>"}`)))
	answer := must.Get(conn.RequestWithContext(t.Context(), "$JS.API.CONSUMER.CREATE.KV_LEDGER_LATEST", fmt.Appendf(nil,
		`{"stream_name":"KV_LEDGER_LATEST","config":{"deliver_policy":"last_per_subject","ack_policy":"none","max_deliver":1,"filter_subject":"$KV.LEDGER_LATEST.>",`+
			`"flow_control":true,"idle_heartbeat":5000000000,"headers_only":true,"deliver_subject":%q,"num_replicas":1,"mem_storage":true}}`, inbox.Subject)))
	if strings.Contains(string(answer.Data), `"error"`) {
		t.Fatalf("the watch was answered %s", answer.Data)
	}
	if key := must.Get(inbox.NextMsg(time.Minute)).Subject; !strings.HasPrefix(key, "$KV.LEDGER_LATEST.") {
		t.Errorf("the watch began with %s", key)
	}
}

func TestAReaderGetsWatchesAndConsumes(t *testing.T) {
	s := startLocked(t)
	s.Post(publishing("a"))
	readViews(t, s.NATS(nats.UserInfo("anyone", newToken(t, s, "reader", events.RoleRead))))
}

// A watch of several megabytes stalls unless its answers to flow control get through.
func TestALongWatchFlows(t *testing.T) {
	s := startLocked(t)
	const keys = 80
	conn := connect(s)
	for i := range keys {
		request := fmt.Appendf(nil, `{"type":"publish","artifact":"a","partitions":{"k":%d},"description":%q}`, i, strings.Repeat("x", 60_000))
		must.Get(conn.RequestWithContext(t.Context(), "ledger.events.admin", request))
	}
	must.Do(s.Projector.Await(t.Context(), projections.Latest, keys))
	watcher := must.Get(must.Get(must.Get(jetstream.New(conn)).KeyValue(t.Context(), "LEDGER_LATEST")).WatchAll(t.Context()))
	for range keys {
		if version := must.Get(events.DecodeVersion((<-watcher.Updates()).Value())); len(version.Description) != 60_000 {
			t.Fatalf("%s arrived cut", version.ID)
		}
	}
	if err := conn.LastError(); err != nil {
		t.Error(err)
	}
}

func TestWithoutTokensMistakesAreRefused(t *testing.T) {
	s := ledgertest.StartWith(t, daemon.Config{NoProjector: true})
	conn := connect(s)
	expectPublishing(t, conn, true, ownSubjects...)
	expectNoDetour(t, conn, "ledger.events.etl")
	expectPublishing(t, conn, false, "elsewhere", "ledger.events.anyone", "$JS.API.STREAM.DELETE.KV_LEDGER_LATEST")

	// Another server needs no set-up: it forwards this write, and projects it.
	ledgertest.StartWith(t, daemon.Config{NATS: broker.Outside{URL: s.NATSURL}}).Post(publishing("a"))
	readViews(t, connect(s))
}
