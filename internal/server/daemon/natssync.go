package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/retry"
)

// syncCheckInterval is how soon a server that was restarted with another setting is noticed.
const syncCheckInterval = 30 * time.Second

// ErrNATSDoesNotSync means that a server with a copy of the log acknowledges writes before they are on its disk.
var ErrNATSDoesNotSync = errors.New("a power cut would lose acknowledged events; set `sync_interval: always` in its jetstream block and restart it")

// verifyNATS refuses an outside NATS that is known not to sync, now and for as
// long as the daemon runs. Where it cannot tell, it says so in the log and in a metric.
func (d *Daemon) verifyNATS(ctx context.Context, conn *nats.Conn, log *eventlog.Log) error {
	verified := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "ledger_nats_sync_verified", Help: "1 if every NATS server with a copy of the log is known to sync each write.",
	})
	d.registry.MustRegister(verified)
	if broker.IsEmbedded(conn) {
		verified.Set(1)
		return nil
	}
	if version := conn.ConnectedServerVersion(); eventlog.VersionBefore(version, eventlog.AdvisedVersion) {
		d.config.Logger.Warn("this NATS can lose acknowledged writes in a crash; upgrade it", "version", version, "advised", eventlog.AdvisedVersion)
	}
	warned := false
	check := func(ctx context.Context) error {
		err := d.checkSync(ctx, log)
		switch {
		case errors.Is(err, ErrNATSDoesNotSync):
			return err
		case err == nil:
			verified.Set(1)
		case !warned && ctx.Err() == nil:
			verified.Set(0)
			d.config.Logger.Warn("unverified: NATS may not sync each write, and would then lose acknowledged events in a power cut", "cause", err)
		}
		warned = err != nil
		return nil
	}
	// Only a log with a leader can name its servers.
	if err := log.Outlast(ctx, "elect the log's leader", func(ctx context.Context) error { _, err := log.Servers(ctx); return err }); err != nil {
		return err
	}
	if err := check(ctx); err != nil {
		return err
	}
	d.background(func(ctx context.Context) (err error) {
		for err == nil && retry.Sleep(ctx, syncCheckInterval) == nil {
			err = check(ctx)
		}
		return err
	})
	return nil
}

// checkSync returns nil only if every server with a copy of the log says that it syncs.
func (d *Daemon) checkSync(ctx context.Context, log *eventlog.Log) error {
	if d.config.NATSMonitor == "" {
		return errors.New("give --nats-monitor the servers' monitoring ports or system account")
	}
	servers, err := log.Servers(ctx)
	if len(servers) == 0 {
		return errors.Join(errors.New("the log's servers are not known"), err)
	}
	settings, failures := broker.SyncSettings(ctx, d.config.NATSMonitor, d.config.NATS, servers)
	for _, name := range servers {
		if syncs, known := settings[name]; !known {
			err = errors.Join(fmt.Errorf("no URL of --nats-monitor answered for the server %s", name), failures)
		} else if !syncs {
			return fmt.Errorf("the NATS server %s does not sync each write, so %w", name, ErrNATSDoesNotSync)
		}
	}
	return err
}
