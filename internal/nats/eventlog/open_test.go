package eventlog

import (
	"bufio"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/streamscan"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestAnOldNATSIsRefusedByItsVersion(t *testing.T) {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	go func() {
		conn := must.Get(listener.Accept())
		_, _ = fmt.Fprint(conn, `INFO {"version":"2.11.9","max_payload":1048576,"headers":true}`+"\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if lines.Text() == "PING" {
				_, _ = fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	nc := must.Get(nats.Connect(listener.Addr().String(), nats.Timeout(time.Minute)))
	defer nc.Close()
	if _, err := Open(testContext(t), nc, Config{}); err == nil || !strings.Contains(err.Error(), "2.11.9, which has no atomic batches; the oldest that works is 2.12.0") {
		t.Errorf("got %v", err)
	}
	for version, before := range map[string]bool{"2.9.25": true, "2.12.0-RC.1": false, "2.12.0": false, "3.0.0": false, "": false} {
		if VersionBefore(version, OldestVersion) != before {
			t.Errorf("%q is misjudged", version)
		}
	}
}

func TestAnAccountThatRequiresMaxBytesIsNamedAsTheCause(t *testing.T) {
	outside := brokertest.Outside(t, `accounts { A { jetstream { max_bytes_required: true }, users: [{user: a, password: a}] } }`)
	nc := must.Get(nats.Connect(outside.ClientURL(), nats.UserInfo("a", "a"), nats.Timeout(time.Minute)))
	defer nc.Close()
	if _, err := Open(testContext(t), nc, Config{}); err == nil || !strings.Contains(err.Error(), "account has max_bytes_required") {
		t.Errorf("got %v", err)
	}
}

func TestTheLogIsReadWhenNATSAllowsNoMoreConsumers(t *testing.T) {
	outside := brokertest.Outside(t, "", func(o *server.Options) { o.JetStreamLimits.DefaultMaxConsumers = 1 })
	nc := must.Get(nats.Connect(outside.ClientURL(), nats.Timeout(time.Minute)))
	t.Cleanup(nc.Close) // The follower must stop first.
	var logged strings.Builder
	log := must.Get(Open(testContext(t), nc, Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))}))
	must.Get(log.stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "greedy"}))
	head := grow(t, log, events.Head{}, 5)
	wantReplay(t, log, events.Head{}, head)
	if !strings.Contains(logged.String(), "maximum consumers") {
		t.Errorf("the slow read was not explained: %q", logged.String())
	}
	scanned := 0
	must.Do(streamscan.Scan(t.Context(), log.stream, ">", func(*jetstream.RawStreamMsg) error { scanned++; return nil }))
	if scanned != 5 {
		t.Errorf("a scan saw %d of 5 commits", scanned)
	}
	follow(t, log)(grow(t, log, head, 2))
}
