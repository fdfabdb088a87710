//go:build slow && linux

package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/server/gate"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

// startWithLargeLog starts a server whose log and views each hold about 100 MB.
func startWithLargeLog(t *testing.T, flags ...string) (server, jetstream.JetStream) {
	s := startCapped(t, flags...)
	c := dial(t, s.http)
	for i := range 200 {
		var batch strings.Builder
		for j := range 8 {
			fmt.Fprintf(&batch, `{"type":"publish","artifact":"a","partitions":{"k":%d},"description":%q}`+"\n", 8*i+j, strings.Repeat("x", 60_000))
		}
		if response, body, err := c.ask(whole("POST /v1/events/batch", batch.String())); err != nil || response.StatusCode != http.StatusOK {
			t.Fatal(err, body)
		}
	}
	conn := must.Get(nats.Connect(s.nats, nats.Timeout(time.Minute)))
	t.Cleanup(conn.Close)
	return s, must.Get(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)))
}

func natsMessage(subject, reply, body string) string {
	return fmt.Sprintf("PUB %s %s %d\r\n%s\r\n", subject, reply, len(body), body)
}

func TestNATSReadersThatStop(t *testing.T) {
	for _, c := range []struct {
		name           string
		readers, pulls int
	}{{"pull", 40, 4}, {"many pull", 400, 1}, {"push", 40, 0}} {
		t.Run(c.name, func(t *testing.T) {
			s, js := startWithLargeLog(t, "--no-projector")
			stream := must.Get(js.Stream(t.Context(), "LEDGER_EVENTS"))
			var requests []string
			var readers []connection
			for i := range c.readers {
				config := jetstream.ConsumerConfig{Durable: fmt.Sprint("c", i), AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true}
				inbox := fmt.Sprint("_INBOX.", i)
				request := "SUB " + inbox + " 1\r\n"
				if c.pulls == 0 {
					config.DeliverSubject = inbox
					must.Get(stream.CreatePushConsumer(t.Context(), config))
				} else {
					must.Get(stream.CreateConsumer(t.Context(), config))
					request += strings.Repeat(natsMessage("$JS.API.CONSUMER.MSG.NEXT.LEDGER_EVENTS."+config.Durable, inbox, "1000000"), c.pulls)
				}
				readers, requests = append(readers, dial(t, s.nats)), append(requests, request)
				must.Get(readers[i].Write([]byte("CONNECT {\"headers\":true}\r\n")))
			}
			for i, reader := range readers {
				reader.send(requests[i])
			}
			ledgertest.Eventually(t, "every consumer has delivered all that it will", func() bool {
				list, resting := stream.ListConsumers(t.Context()), 0
				for info := range list.Info() {
					if info.Config.Durable != "" && info.Delivered.Consumer > 0 && (info.NumPending == 0 || info.NumWaiting == 0 && !info.PushBound) {
						resting++
					}
				}
				time.Sleep(200 * time.Millisecond) // A list of hundreds is too heavy to ask for more often.
				return resting == c.readers
			})
			s.expectServing(t)
		})
	}
}

func TestNATSBatchGetsThatNobodyReads(t *testing.T) {
	s, js := startWithLargeLog(t)
	get := natsMessage("$JS.API.DIRECT.GET.KV_LEDGER_LATEST", "_INBOX.x", `{"batch":1000,"seq":1,"next_by_subj":">"}`)
	c := dial(t, s.nats).send("CONNECT {\"headers\":true}\r\n" + strings.Repeat(get, 500) + "PING\r\n")
	for line := ""; line != "PONG\r\n"; line = must.Get(c.ReadString('\n')) {
	}
	// This get is answered after those.
	must.Get(must.Get(js.KeyValue(t.Context(), "LEDGER_LATEST")).Get(t.Context(), "a.0"))
	s.expectServing(t)
}

func TestAMillionNATSSubscriptions(t *testing.T) {
	s := startCapped(t)
	var lines strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&lines, "SUB _INBOX.%d.a.b %[1]d\r\n", i)
	}
	c, refused := dial(t, s.nats).send("CONNECT {\"verbose\":false}\r\n"+lines.String()+"PING\r\n"), 0
	for line := ""; line != "PONG\r\n"; line = must.Get(c.ReadString('\n')) {
		if strings.Contains(line, "maximum subscriptions exceeded") {
			refused++
		}
	}
	if refused != 1_000_000-gate.MaxSubscriptions {
		t.Errorf("%d were refused", refused)
	}
	s.expectServing(t)
}
