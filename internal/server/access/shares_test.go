package access_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/consumers"
	"github.com/partledger/partledger/internal/server/gate"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

func jetStreamOf(s *ledgertest.Server, secret string) jetstream.JetStream {
	return must.Get(jetstream.New(connect(as(s, secret)), jetstream.WithDefaultTimeout(time.Minute)))
}

// asServer connects with the rights of the ledger's own processes, and so makes consumers without an owner.
func asServer(t *testing.T, s *ledgertest.Server) jetstream.JetStream {
	conn := must.Get(broker.Dial(broker.Outside{URL: s.NATSURL, Token: newToken(t, s, "server", events.RoleServer)}, "test"))
	t.Cleanup(conn.Close)
	return must.Get(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)))
}

func restart(t *testing.T, s *ledgertest.Server) *ledgertest.Server {
	must.Do(s.Close())
	return ledgertest.StartWith(t, s.Config)
}

func wantRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want a refusal with %q", err, cause)
	}
}

func TestAConsumerIsItsOwnersAlone(t *testing.T) {
	s, ctx := startLocked(t), t.Context()
	s.Post(publishing("a"))
	annSecret, bobSecret := newToken(t, s, "ann", events.RoleRead), newToken(t, s, "bob", events.RoleRead)
	ann, reports := jetStreamOf(s, annSecret), jetstream.ConsumerConfig{Durable: "reports"}
	must.Get(ann.CreateConsumer(ctx, "LEDGER_FEED", reports))
	must.Get(ann.CreatePushConsumer(ctx, "LEDGER_FEED", jetstream.ConsumerConfig{Durable: "pushed", DeliverSubject: "_INBOX.ann.feed"}))

	s = restart(t, s)
	ann, bob, admin := jetStreamOf(s, annSecret), jetStreamOf(s, bobSecret), jetStreamOf(s, adminSecret)
	expectPublishing(t, bob.Conn(), true, "$JS.API.CONSUMER.MSG.NEXT.LEDGER_FEED.reports", "$JS.ACK.LEDGER_FEED.reports.1.1.1.1.0",
		"$JS.ACK._.hash.LEDGER_FEED.reports.1.1.1.1.0", "$JS.FC.LEDGER_FEED.pushed.x", "$JS.FC._.hash.LEDGER_FEED.pushed.x")
	for _, inbox := range []string{"_INBOX.ann.feed", "_INBOX.ann.>"} {
		if !refuses(bob.Conn(), func() error { _, err := bob.Conn().SubscribeSync(inbox); return err }) {
			t.Errorf("another token listens on %s", inbox)
		}
	}
	wantRefusal(t, bob.DeleteConsumer(ctx, "LEDGER_FEED", "reports"), "belongs to the token ann")
	stolen := jetstream.ConsumerConfig{Durable: "reports", Metadata: map[string]string{consumers.OwnerKey: "bob"}}
	_, err := bob.UpdateConsumer(ctx, "LEDGER_FEED", stolen)
	wantRefusal(t, err, "belongs to the token ann")
	unnamed := must.Get(bob.Conn().RequestWithContext(ctx, "$JS.API.CONSUMER.CREATE.LEDGER_FEED", []byte(`{"stream_name":"LEDGER_FEED","config":{"name":"reports"}}`)))
	wantRefusal(t, errors.New(string(unnamed.Data)), "belongs to the token ann")

	entry := must.Get(must.Get(ann.CreateConsumer(ctx, "LEDGER_FEED", reports)).Next())
	if must.Do(entry.DoubleAck(ctx)); must.Get(entry.Metadata()).Sequence.Consumer != 1 {
		t.Error("the owner lost an entry")
	}
	must.Get(admin.UpdateConsumer(ctx, "LEDGER_FEED", stolen))
	wantRefusal(t, ann.DeleteConsumer(ctx, "LEDGER_FEED", "reports"), "belongs to the token bob")
	must.Do(bob.DeleteConsumer(ctx, "LEDGER_FEED", "reports"))
	must.Do(admin.DeleteConsumer(ctx, "LEDGER_FEED", "pushed"))
}

func TestAConsumerWithoutAnOwnerKeepsWorking(t *testing.T) {
	s, ctx := startLocked(t), t.Context()
	old := jetstream.ConsumerConfig{Durable: "old", MaxAckPending: -1, MaxWaiting: 2000}
	must.Get(asServer(t, s).CreateConsumer(ctx, "LEDGER_FEED", old))
	s = restart(t, s)
	s.Post(publishing("a"))
	s.Post(publishing("b"))
	ann, bob := jetStreamOf(s, newToken(t, s, "ann", events.RoleRead)), jetStreamOf(s, newToken(t, s, "bob", events.RoleRead))
	must.Do(must.Get(must.Get(bob.Consumer(ctx, "LEDGER_FEED", "old")).Next()).DoubleAck(ctx))
	must.Do(must.Get(must.Get(ann.CreateConsumer(ctx, "LEDGER_FEED", old)).Next()).DoubleAck(ctx))
	wantRefusal(t, bob.DeleteConsumer(ctx, "LEDGER_FEED", "old"), "only an admin")

	if info := must.Get(ann.CreateOrUpdateConsumer(ctx, "LEDGER_FEED", old)).CachedInfo(); info.AckFloor.Stream != 2 {
		t.Errorf("taking the consumer moved it to %d", info.AckFloor.Stream)
	}
	expectPublishing(t, bob.Conn(), true, "$JS.API.CONSUMER.MSG.NEXT.LEDGER_FEED.old")
}

func TestConsumersAreSharedAndNeverStopTheLedger(t *testing.T) {
	s, ctx := startLocked(t), t.Context()
	s.Post(publishing("a"))
	// These are kept in memory only to spare the disk. The slow tests restart on stored ones.
	create := func(js jetstream.JetStream, name string) error {
		_, err := js.CreateConsumer(ctx, "LEDGER_EVENTS", jetstream.ConsumerConfig{Durable: name, MemoryStorage: true, FilterSubject: "ledger." + name})
		return err
	}
	server := asServer(t, s)
	greedy, made := jetStreamOf(s, newToken(t, s, "greedy", events.RoleRead)), 0
	for ; made <= consumers.Max && create(greedy, fmt.Sprint("c", made)) == nil; made++ {
	}
	if err := create(greedy, "more"); made < consumers.Max/2 || made >= consumers.Max || !errors.Is(err, jetstream.ErrMaximumConsumersLimit) {
		t.Errorf("after %d consumers: %v", made, err)
	}
	must.Do(create(jetStreamOf(s, newToken(t, s, "modest", events.RoleRead)), "modest"))
	for i := made; i < consumers.Max; i++ {
		must.Do(create(server, fmt.Sprint("old", i)))
	}
	expect(t, s, 200, "", "GET", "/v1/backup", "")

	// A consumer that goes without its owner's word, as one that expires does, leaves its place too.
	for i := range 10 {
		must.Do(server.DeleteConsumer(ctx, "LEDGER_EVENTS", fmt.Sprint("c", i)))
	}
	must.Do(create(greedy, "more"))
}

func TestOneMessageReachesFewOfATokensConsumers(t *testing.T) {
	s, ctx := startLocked(t), t.Context()
	ann, bob := jetStreamOf(s, newToken(t, s, "ann", events.RoleRead)), jetStreamOf(s, newToken(t, s, "bob", events.RoleRead))
	set := func(js jetstream.JetStream, name string, filters ...string) error {
		_, err := js.CreateOrUpdateConsumer(ctx, "LEDGER_FEED", jetstream.ConsumerConfig{Durable: name, MemoryStorage: true, FilterSubjects: filters})
		return err
	}
	for i := range consumers.MaxAlike {
		must.Do(set(ann, fmt.Sprint("c", i), "ledger.feed.*.a"))
	}
	must.Do(set(ann, "other", "ledger.feed.landed.b"))
	wantRefusal(t, set(ann, "same", "ledger.feed.*.a"), "limit of 32 consumers that take")
	wantRefusal(t, set(ann, "within", "ledger.feed.landed.c", "ledger.feed.landed.a"), "ledger.feed.landed.a")
	wantRefusal(t, set(ann, "other", "ledger.feed.landed.a"), "limit of 32")
	must.Do(set(ann, "c0", "ledger.feed.*.a"))
	must.Do(set(bob, "bobs", "ledger.feed.*.a"))
	must.Do(ann.DeleteConsumer(ctx, "LEDGER_FEED", "c0"))
	must.Do(set(ann, "same", "ledger.feed.*.a"))
}

func TestOnlyLiveWatchesOfManyKeysCountAsAlike(t *testing.T) {
	s, ctx := startLocked(t), t.Context()
	s.Post(publishing("a"))
	js := jetStreamOf(s, newToken(t, s, "ann", events.RoleRead))
	latest := must.Get(js.KeyValue(ctx, "LEDGER_LATEST"))
	for range 2 * consumers.MaxAlike {
		must.Get(latest.Watch(ctx, "a"))
		// This is what a client leaves behind that ends a watch by unsubscribing.
		must.Get(js.CreatePushConsumer(ctx, "KV_LEDGER_LATEST", jetstream.ConsumerConfig{
			DeliverSubject: nats.NewInbox(), FilterSubject: "$KV.LEDGER_LATEST.>", MemoryStorage: true, InactiveThreshold: time.Hour,
		}))
	}
	for range consumers.MaxAlike {
		must.Get(latest.WatchAll(ctx))
	}
	_, err := latest.WatchAll(ctx)
	wantRefusal(t, err, "limit of 32")
}

// rawClient speaks the protocol itself, so that it can do what client libraries would not.
type rawClient struct {
	net.Conn
	lines *bufio.Reader
}

func dialRaw(t *testing.T, s *ledgertest.Server, secret string) rawClient {
	conn := must.Get(net.Dial("tcp", strings.TrimPrefix(s.NATSURL, "nats://")))
	t.Cleanup(func() { _ = conn.Close() })
	c := rawClient{conn, bufio.NewReader(conn)}
	if secret != "" {
		must.Get(fmt.Fprintf(c, `CONNECT {"auth_token":%q,"headers":true}`+"\r\n", secret))
	}
	return c
}

// say returns the errors with which the server answers some lines.
func (c rawClient) say(lines string) (refusals []string) {
	go func() { _, _ = io.WriteString(c, lines+"PING\r\n") }()
	for {
		line, err := c.lines.ReadString('\n')
		if err != nil {
			return append(refusals, "closed")
		}
		if strings.HasPrefix(line, "PONG") {
			return refusals
		}
		if strings.HasPrefix(line, "-ERR") {
			refusals = append(refusals, line)
		}
	}
}

func TestSubscriptionsAreShared(t *testing.T) {
	s := startLocked(t)
	secret := newToken(t, s, "greedy", events.RoleRead)
	var lines strings.Builder
	for i := range 500 {
		// So many tokens make each of these count as 251 subscriptions or more.
		fmt.Fprintf(&lines, "SUB _INBOX.%d%s %d\r\n", i, strings.Repeat(".x", 1000), i)
	}
	first, second := dialRaw(t, s, secret), dialRaw(t, s, secret)
	refusals := first.say(lines.String())
	if taken := 500 - len(refusals); taken < 100 || taken > gate.MaxSubscriptions/251 || !strings.Contains(refusals[0], "50,000 subscriptions") {
		t.Fatalf("%d were taken, and then: %.200q", taken, refusals)
	}
	if refusals := second.say(lines.String()); len(refusals) != 500 {
		t.Errorf("another connection got the token %d more", 500-len(refusals))
	}
	s.Post(publishing("a"))
	readViews(t, connect(as(s, newToken(t, s, "modest", events.RoleRead))))

	// Both ways of ending a subscription free its share.
	long := "_INBOX.r" + strings.Repeat(".x", 1000)
	if refusals := first.say("UNSUB 0\r\nUNSUB 1\r\n"); refusals != nil {
		t.Fatal(refusals)
	}
	for i := range 5 {
		if refusals := second.say(fmt.Sprintf("SUB %s r%d\r\nUNSUB r%[2]d 1\r\nPUB $JS.API.CONSUMER.DELETE.LEDGER_FEED.x %[1]s 0\r\n\r\n", long, i)); refusals != nil {
			t.Fatalf("request %d: %.200q", i, refusals)
		}
	}
}

func TestConnectionsAreSharedAndIdleStrangersYield(t *testing.T) {
	s := startLocked(t)
	secret, held := newToken(t, s, "greedy", events.RoleRead), 0
	for ; held <= gate.MaxClients && dialRaw(t, s, secret).say("") == nil; held++ {
	}
	if held < gate.MaxClients/2 || held >= gate.MaxClients {
		t.Errorf("one token holds %d connections", held)
	}
	for range gate.MaxClients - held + 10 {
		must.Get(dialRaw(t, s, "").lines.ReadString('\n'))
	}
	for _, secret := range []string{newToken(t, s, "modest", events.RoleRead), adminSecret, newToken(t, s, "server", events.RoleServer)} {
		if refusals := dialRaw(t, s, secret).say(""); refusals != nil {
			t.Errorf("another token was told %q", refusals)
		}
	}
}

// fillLog publishes count commits of about 60 kB each.
func fillLog(t *testing.T, s *ledgertest.Server, count int) {
	for i := range count {
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":"a","partitions":{"k":%d},"description":%q}`, i, strings.Repeat("x", 60_000)))
	}
}

func TestReadersThatStopAreDroppedAndOthersReadOn(t *testing.T) {
	s, ctx := startLocked(t), t.Context()
	const commits, readers = 100, consumers.MaxAlike
	fillLog(t, s, commits)
	secret := newToken(t, s, "stalled", events.RoleRead)
	js := jetStreamOf(s, secret)
	var stalled []rawClient
	var pulled []jetstream.Consumer
	for i := range readers {
		c := dialRaw(t, s, secret)
		pulled = append(pulled, must.Get(js.CreateConsumer(ctx, "LEDGER_EVENTS", jetstream.ConsumerConfig{Durable: fmt.Sprint("c", i), MemoryStorage: true})))
		// Each commit comes four times, which outgrows what the system's sockets hold.
		must.Get(fmt.Fprintf(c, "SUB %s 1\r\nSUB %[1]s 2\r\nSUB %[1]s 3\r\nSUB %[1]s 4\r\nPUB $JS.API.CONSUMER.MSG.NEXT.LEDGER_EVENTS.c%d %[1]s 7\r\n1000000\r\n", fmt.Sprint("_INBOX.", i), i))
		stalled = append(stalled, c)
	}
	for _, consumer := range pulled {
		ledgertest.Eventually(t, "the pull's end", func() bool {
			info := must.Get(consumer.Info(ctx))
			if info.Delivered.Consumer*60_000 > gate.MaxPullBytes {
				t.Fatalf("one pull brought %d commits", info.Delivered.Consumer)
			}
			return info.Delivered.Consumer > 0 && info.NumWaiting == 0
		})
	}

	// Another token reads it all, with pulls that the limit ends early.
	consumer := must.Get(jetStreamOf(s, newToken(t, s, "modest", events.RoleRead)).CreateConsumer(ctx, "LEDGER_EVENTS", jetstream.ConsumerConfig{}))
	messages := must.Get(consumer.Messages())
	defer messages.Stop()
	for range commits {
		must.Get(messages.Next())
	}
	kept := 0
	for _, c := range stalled {
		if c.say("") == nil {
			kept++
		}
	}
	if kept == 0 || kept > readers/2 {
		t.Errorf("%d of %d connections were kept, each with 16 MiB unread", kept, readers)
	}
}

func TestAPullWithinTheLimitEndsWithNoStatus(t *testing.T) {
	s := startLocked(t)
	for range 4 {
		s.Post(publishing("a"))
	}
	js := jetStreamOf(s, adminSecret)
	must.Get(js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{Durable: "c"}))
	inbox := must.Get(js.Conn().SubscribeSync(nats.NewInbox()))
	for range 2 {
		must.Do(js.Conn().PublishRequest("$JS.API.CONSUMER.MSG.NEXT.LEDGER_FEED.c", inbox.Subject, []byte(`{"batch":2}`)))
		for range 2 {
			if entry := must.Get(inbox.NextMsg(time.Minute)); len(entry.Data) == 0 {
				t.Fatalf("got the status %v", entry.Header)
			}
		}
	}
}
