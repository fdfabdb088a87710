package access_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/consumers"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/projections"
)

const shippedFile = "../../../deploy/nats.conf"

var update = flag.Bool("update", false, "write the reader's imports into deploy/nats.conf")

func TestTheShippedImportsAreTheGatesPermissions(t *testing.T) {
	var imports strings.Builder
	for _, subject := range access.ReaderSubjects("ledger", access.ViewStreams("ledger")) {
		if action, _ := consumers.ParseSubject(subject); action == consumers.Create || action == consumers.Delete {
			served := strings.Replace(subject, consumers.APIPrefix, consumers.ServicePrefix("ledger", "reader"), 1)
			fmt.Fprintf(&imports, "      { service: { account: LEDGER, subject: %q }, to: %q }\n", served, subject)
		} else {
			fmt.Fprintf(&imports, "      { service: { account: LEDGER, subject: %q } }\n", subject)
		}
	}
	shipped := string(must.Get(os.ReadFile(shippedFile)))
	generated := regexp.MustCompile(`(?s)-update\n(.*?)    ]\n`).FindStringSubmatchIndex(shipped)
	want := shipped[:generated[2]] + imports.String() + shipped[generated[3]:]
	if *update {
		must.Do(os.WriteFile(shippedFile, []byte(want), 0o644))
	} else if shipped != want {
		t.Error("deploy/nats.conf is out of date; run this test with -update")
	}
}

// startShipped runs a ledger with tokens on one server that has the accounts of deploy/nats.conf.
func startShipped(t *testing.T) (s *ledgertest.Server, dial func(user string) *nats.Conn) {
	shipped := string(must.Get(os.ReadFile(shippedFile)))
	accounts := regexp.MustCompile(`\$NATS_\w+_PASSWORD`).ReplaceAllString(shipped[strings.Index(shipped, "\naccounts {"):], "secret")
	address := brokertest.Outside(t, accounts).Addr().String()
	s = ledgertest.StartWith(t, daemon.Config{NATS: broker.Outside{URL: "nats://ledger:secret@" + address}, AdminToken: adminSecret})
	s.NATSURL = address
	ledger := connect(as(s, ""), nats.UserInfo("ledger", "secret"))
	ledgertest.Eventually(t, "the service for consumers", func() bool {
		_, err := ledger.RequestWithContext(t.Context(), "ledger.consumers.test.ping", nil)
		return err == nil
	})
	return s, func(user string) *nats.Conn {
		return connect(as(s, ""), nats.UserInfo(user, "secret"), nats.CustomInboxPrefix("_INBOX_"+user))
	}
}

func TestTheShippedReaderReadsAndReachesNothingElse(t *testing.T) {
	s, dial := startShipped(t)
	s.Post(publishing("a"))
	must.Do(s.Projector.Await(t.Context(), projections.Feed, 1))
	reader, producer, ledger := dial("reader"), dial("producer"), dial("ledger")
	readViews(t, reader)

	// The ledger's own account listens for whatever is sent to a stream that only it may write.
	heard := make(chan *nats.Msg, 1000)
	targets := []string{"ledger.log", "$KV.LEDGER_TOKENS.tokens", "$KV.LEDGER_LATEST.forged", "ledger.events.admin", "ledger.lease.forged"}
	for _, target := range append(targets, "done") {
		must.Get(ledger.ChanSubscribe(target, heard))
	}
	must.Do(ledger.Flush())
	js := must.Get(jetstream.New(reader))
	for i, target := range targets {
		must.Get(js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{Durable: fmt.Sprint("c", i)}))
		for _, subject := range []string{
			"$JS.API.INFO", "$JS.API.STREAM.INFO.LEDGER_FEED", "$JS.API.DIRECT.GET.KV_LEDGER_LATEST.$KV.LEDGER_LATEST.a.2026-08-02",
			fmt.Sprint("$JS.API.CONSUMER.MSG.NEXT.LEDGER_FEED.c", i), fmt.Sprintf("$JS.ACK.LEDGER_FEED.c%d.1.1.1.1.0", i), "$JS.API.CONSUMER.CREATE.LEDGER_FEED",
		} {
			must.Do(reader.PublishMsg(&nats.Msg{Subject: subject, Reply: target, Header: nats.Header{"Nats-Trace-Dest": {target}}}))
			must.Do(reader.PublishRequest(subject, target, nil))
		}
		must.Do(reader.Publish(target, nil))
		must.Do(producer.PublishMsg(&nats.Msg{Subject: "ledger.events.producer", Reply: target, Header: nats.Header{"Nats-Trace-Dest": {target}}}))
		must.Do(producer.PublishRequest("ledger.events.producer", target, nil))
		if _, err := js.CreatePushConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{DeliverSubject: target}); err == nil || !strings.Contains(err.Error(), "not one of your inboxes") {
			t.Errorf("a push consumer to %s: %v", target, err)
		}
	}
	// Whatever those requests caused is sent before the answers to these.
	must.Get(producer.RequestWithContext(t.Context(), "ledger.events.producer", nil))
	must.Get(must.Get(js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{})).Next())
	must.Get(must.Get(js.KeyValue(t.Context(), "LEDGER_LATEST")).Get(t.Context(), "a.2026-08-02"))
	must.Do(ledger.Publish("done", nil))
	if first := <-heard; first.Subject != "done" {
		t.Errorf("%s got %q", first.Sub.Subject, first.Data)
	}

	for _, subject := range slices.Concat(ownSubjects, closedSubjects, []string{"$JS.API.STREAM.INFO.LEDGER_EVENTS", "$JS.API.CONSUMER.CREATE.LEDGER_EVENTS"}) {
		for _, conn := range []*nats.Conn{reader, producer} {
			if conn == producer && strings.HasPrefix(subject, "ledger.events.") || refuses(conn, func() error { return conn.Publish(subject, nil) }) {
				continue
			}
			if _, err := conn.RequestWithContext(t.Context(), subject, nil); err != nats.ErrNoResponders {
				t.Errorf("a request on %s: %v", subject, err)
			}
		}
	}
	if verdict := s.Post(publishing("b")); verdict.Status != events.Landed {
		t.Errorf("the ledger then answered %+v", verdict)
	}
}

func TestOnAnOutsideNATSANameGivesNoMoreThanWrite(t *testing.T) {
	s, dial := startShipped(t)
	s.Post(`{"type":"publish","artifact":"b","version":"v1"}`)
	producer, ledger := dial("producer"), dial("ledger")
	send := func(conn *nats.Conn, name, request, want string) {
		t.Helper()
		if got := string(must.Get(conn.RequestWithContext(t.Context(), "ledger.events."+name, []byte(request))).Data); !strings.Contains(got, want) {
			t.Errorf("%s as %s: got %s, want %s", request, name, got, want)
		}
	}
	deletion := `{"type":"delete","artifact":"b","version":"v1"}`
	send(producer, "admin", deletion, "producer has the role write")
	// This user may publish under any name, as one with careless permissions could.
	send(ledger, "admin", deletion, "admin has the role write")
	send(producer, "admin", publishing("a"), `"landed"`)
	expect(t, s, 200, `"actor":"nats:producer"`, "GET", "/v1/events?artifact=a", "")

	newToken(t, s, "producer", events.RoleAdmin, "a")
	send(producer, "producer", publishing("c"), "confined")
	expect(t, s, 204, "", "DELETE", "/v1/tokens/producer", "")
	send(producer, "other", publishing("a"), "revoked")
}

func TestTokensThatAnOutsideNATSHasLostDoNotOpenTheLedger(t *testing.T) {
	conn := brokertest.Start(t)
	js, settings := must.Get(jetstream.New(conn)), access.StreamSettings("ledger", 1)
	// A stream that has had a message and holds none is what damage leaves.
	settings.FirstSeq = 2
	stream := must.Get(js.CreateStream(t.Context(), settings))
	if _, err := access.Open(access.Config{Conn: conn, Namespace: "ledger", Stream: stream}); err == nil || !strings.Contains(err.Error(), "has held tokens") {
		t.Errorf("the tokens were read with %v", err)
	}
}
