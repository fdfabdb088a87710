package daemon_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestAnOutsideNATSMustSyncOrIsShownAsUnverified(t *testing.T) {
	start := func(name string, syncs bool) (ledger, port, system string) {
		s := brokertest.Outside(t, `accounts { A { jetstream: enabled, users: [{user: a, password: a}] }, SYS { users: [{user: sys, password: sys}] } }, system_account: SYS`,
			func(o *server.Options) {
				o.ServerName, o.SyncAlways, o.HTTPHost, o.HTTPPort = name, syncs, "127.0.0.1", server.RANDOM_PORT
			})
		return "nats://a:a@" + s.Addr().String(), "http://" + s.MonitorAddr().String(), "nats://sys:sys@" + s.Addr().String()
	}
	lax, laxPort, laxSystem := start("lax", false)
	safe, safePort, safeSystem := start("safe", true)
	for _, monitor := range []string{laxPort, laxSystem, safePort + "," + laxPort} {
		_, err := daemon.Start(t.Context(), daemon.Config{
			Data: t.TempDir(), Listen: "127.0.0.1:0", NATS: broker.Outside{URL: lax}, NATSMonitor: monitor, Logger: slog.New(slog.DiscardHandler),
		})
		if !errors.Is(err, daemon.ErrNATSDoesNotSync) {
			t.Fatalf("with %s: got %v", monitor, err)
		}
	}
	for _, c := range []struct{ nats, monitor, verified string }{
		{safe, safePort + "," + laxPort, "1"}, {safe, safeSystem, "1"}, {lax, "", "0"}, {lax, safePort, "0"},
	} {
		log := must.Get(os.Create(filepath.Join(t.TempDir(), "log")))
		s := ledgertest.StartWith(t, daemon.Config{
			NATS: broker.Outside{URL: c.nats}, NATSMonitor: c.monitor, NoProjector: true, Logger: slog.New(slog.NewTextHandler(log, nil)),
		})
		_, metrics := s.Do("GET", "/metrics", "")
		must.Do(errors.Join(s.Close(), log.Close()))
		warned := strings.Contains(string(must.Get(os.ReadFile(log.Name()))), "unverified")
		if !strings.Contains(metrics, "\nledger_nats_sync_verified "+c.verified+"\n") || warned != (c.verified == "0") {
			t.Errorf("%+v: the metric differs, or warned is %t", c, warned)
		}
	}
}
