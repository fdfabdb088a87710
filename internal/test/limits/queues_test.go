//go:build slow && linux

package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/api"
	"github.com/partledger/partledger/internal/server/natsapi"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/writer"
)

func TestHeavyReads(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	declareSeconds(t, s)
	s.expectServing(t)
	const admitted = api.MaxHeavyReads + api.MaxQueuedReads
	slow := planSeconds(events.MaxBackfill)
	// flood makes n slow reads at once, and counts those that found the queue full.
	// How many of the others are served before they time out depends on the machine.
	flood := func(n int) int64 {
		var queueFull atomic.Int64
		readers := hold(t, s, n, "")
		crowd(t, n, n, func(_, i int) error {
			defer func() { _ = readers[i].Close() }()
			switch response, answer, err := readers[i].ask(slow); {
			case err != nil:
				return err
			case response.StatusCode == http.StatusOK:
			case response.StatusCode == http.StatusServiceUnavailable && strings.Contains(answer, "busy with other reads"):
			case response.StatusCode == http.StatusTooManyRequests && strings.Contains(answer, "1,000 queued reads"):
				queueFull.Add(1)
			default:
				return fmt.Errorf("%s: %.200s", response.Status, answer)
			}
			return nil
		})
		return queueFull.Load()
	}
	if refused := flood(admitted); refused > 0 {
		t.Errorf("%d reads within the limit found the queue full", refused)
	}
	if flood(3*admitted) == 0 {
		t.Error("no read past the limit found the queue full")
	}
	get[events.Version](t, s, "GET /v1/artifacts/small/latest")
	s.post(t, `{"type":"publish","artifact":"small"}`)
}

// stalledLedger is a ledgerd whose log takes no commit, while its lease goes on.
type stalledLedger struct {
	server
	conn    *nats.Conn
	inbox   string
	replies *nats.Subscription
	resume  func()
}

func startStalled(t *testing.T) stalledLedger {
	outside := brokertest.Serve(t, broker.Config{})
	l := stalledLedger{server: startCapped(t, "--nats", outside.URL()), conn: brokertest.Connect(t, outside), inbox: nats.NewInbox()}
	l.replies = must.Get(l.conn.SubscribeSync(l.inbox))
	l.expectServing(t)
	js := must.Get(jetstream.New(l.conn))
	config := must.Get(js.Stream(t.Context(), "LEDGER_EVENTS")).CachedInfo().Config
	deaf := config
	deaf.Subjects = []string{"elsewhere"}
	must.Get(js.UpdateStream(t.Context(), deaf))
	appends := must.Get(l.conn.SubscribeSync(config.Subjects[0]))
	must.Do(l.conn.Publish("ledger.events.first", []byte(`{"type":"publish","artifact":"small"}`)))
	must.Get(appends.NextMsgWithContext(t.Context()))
	l.resume = func() { must.Get(js.UpdateStream(t.Context(), config)) }
	return l
}

func (l stalledLedger) send(subject, request string) {
	must.Do(l.conn.PublishRequest(subject, l.inbox, []byte(request)))
}

func (l stalledLedger) expect(t *testing.T, n int, said string) {
	t.Helper()
	for range n {
		if reply := must.Get(l.replies.NextMsg(5 * time.Minute)); !strings.Contains(string(reply.Data), said) {
			t.Fatalf("want %s, got %.300s", said, reply.Data)
		}
	}
}

// expectOnly lets the log go on. All that was admitted must land, and nothing that was refused.
func (l stalledLedger) expectOnly(t *testing.T, admitted int) {
	t.Helper()
	l.resume()
	l.expect(t, admitted, `"landed"`)
	if page, _ := get[events.Page[events.Version]](t, l.server, "GET /v1/artifacts/queued/versions?limit=10000"); len(page.Items) != admitted {
		t.Errorf("%d requests were admitted, and %d landed", admitted, len(page.Items))
	}
}

const queued = `{"type":"publish","artifact":"queued"}`

func TestWaitingWrites(t *testing.T) {
	t.Parallel()
	l, producers := startStalled(t), 0
	// One producer's requests would wait as one batch.
	produce := func(n int) {
		for range n {
			producers++
			l.send(fmt.Sprint("ledger.events.p", producers), queued)
		}
	}
	const admitted = writer.MaxWaitingJobs + writer.ReservedJobs
	produce(admitted + 1)
	l.expect(t, 1, "4,096 waiting writes")
	expectBusy(t, dial(t, l.http).send(whole("POST /v1/events", queued)), "4,096 waiting writes")
	for range (*overload - 1) * 4 {
		produce(writer.MaxWaitingJobs / 4)
		l.expect(t, writer.MaxWaitingJobs/4, "4,096 waiting writes")
	}
	l.expectOnly(t, admitted)
}

func TestWaitingBytes(t *testing.T) {
	t.Parallel()
	const whole = natsapi.MaxWaitingBytes / events.MaxBatchBytes
	for named, to := range map[string]struct {
		subject, batch string
		fit            int
	}{
		"64 MiB of NATS requests":             {"ledger.events.p", "[" + queued + "]", whole - 1}, // Each message counts for a little more.
		"64 MiB of writes from other servers": {"ledger.writer.submit", `{"actor":"a","requests":[` + queued + `]}`, whole},
	} {
		t.Run(named, func(t *testing.T) {
			l, batch, fit := startStalled(t), padded(to.batch, events.MaxBatchBytes), to.fit
			for range fit {
				// NATS drops what is not read in time. This is refused once the last batch has been.
				must.Get(l.conn.RequestWithContext(t.Context(), to.subject, []byte("[")))
				l.send(to.subject, batch)
			}
			for range (*overload - 1) * fit {
				l.send(to.subject, batch)
				l.expect(t, 1, named)
			}
			l.expectOnly(t, fit)
		})
	}
}
