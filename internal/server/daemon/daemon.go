// Package daemon assembles ledgerd from its parts, and takes it apart in order.
package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/ledger/repair"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/api"
	"github.com/partledger/partledger/internal/server/files"
	"github.com/partledger/partledger/internal/server/natsapi"
	"github.com/partledger/partledger/projections"
)

// Config is ledgerd's flags.
type Config struct {
	// Data holds the index and, with an embedded NATS, the log itself.
	Data string
	// Listen and NATSListen are host:port; port 0 takes any that is free.
	Listen, NATSListen string
	// NATS, if it has a URL, is used in place of an embedded server.
	NATS broker.Outside
	// NATSMonitor lists where an outside NATS tells whether it syncs; see [broker.SyncSettings].
	NATSMonitor string
	Namespace   events.Namespace
	// Replicas is how many copies a new log gets; 0 means 3 where the cluster can hold them.
	Replicas int
	// NoProjector leaves the views and the feed to other processes.
	NoProjector bool
	// AdminToken, or the content of AdminTokenFile, becomes the secret of the token "admin".
	AdminToken, AdminTokenFile string
	// TLSCert and TLSKey are PEM files. With them, HTTP and the embedded NATS demand TLS.
	TLSCert, TLSKey string
	// Replay, if set, names backups to serve read-only, with no NATS and no data folder.
	Replay []string
	// RepairFrom names backups that may supply commits which the log and the index have both lost.
	RepairFrom []string
	// ScrubRest is the least time between two checks of the data folder. The default is [repair.DefaultRest].
	ScrubRest time.Duration
	Logger    *slog.Logger
}

// Daemon is a running ledgerd.
type Daemon struct {
	URL, NATSURL string
	Ledger       *ledger.Ledger
	// Projector is nil with [Config.NoProjector].
	Projector *projections.Projector
	API       *api.Server
	// Files is nil with [Config.Replay].
	Files *files.Store

	config       Config
	name         string
	broker       *broker.Broker
	outside      *nats.Conn
	bulk         *nats.Conn
	readFile     api.FileReader
	keyring      *access.Keyring
	tls          *tls.Config
	natsListener net.Listener
	// wide is the flag, if any, whose address other machines can reach.
	wide    string
	startup *startup
	// repaired holds the parts that were checked and mended after an earlier try to start.
	repaired map[repair.Part]bool
	// skipped holds the parts whose streams are on disk, but that the embedded NATS passes over.
	skipped []repair.Part
	// cut ends once the embedded NATS has cut a damaged block short.
	cut       context.Context
	reportCut context.CancelCauseFunc
	registry  *prometheus.Registry
	closers   []func() error // run last to first
	failed    chan error
}

// ErrStartAgain marks an error of [Daemon.Failed] whose remedy is to close the server and start another.
var ErrStartAgain = errors.New("the server has to start again")

// Start returns once the index has caught up with the log and requests are
// being taken. ctx bounds only the start. It mends a damaged data folder.
func Start(ctx context.Context, config Config) (*Daemon, error) {
	config.Namespace = cmp.Or(config.Namespace, events.DefaultNamespace)
	for repaired := map[repair.Part]bool{}; ; {
		d := &Daemon{config: config, repaired: repaired, startup: newStartup(), registry: prometheus.NewRegistry(), failed: make(chan error, 1)}
		d.cut, d.reportCut = context.WithCancelCause(context.Background())
		d.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		err := d.start(ctx)
		if err == nil {
			return d, nil
		}
		mend, mayHelp := errors.AsType[*mendError](err)
		if err = errors.Join(err, d.Close()); !mayHelp || repaired[mend.part] {
			return nil, err
		}
		config.Logger.Warn("the ledger did not open; checking the data folder", "cause", err)
		repaired[mend.part] = true
	}
}

// Failed yields the error of a part that has stopped for good.
func (d *Daemon) Failed() <-chan error { return d.failed }

// Close answers the requests under way, then stops everything.
func (d *Daemon) Close() error {
	var errs []error
	for _, closer := range slices.Backward(d.closers) {
		errs = append(errs, closer())
	}
	d.closers = nil
	return errors.Join(errs...)
}

func (d *Daemon) onClose(closer func() error) { d.closers = append(d.closers, closer) }

// background runs a part until it is that part's turn to close.
func (d *Daemon) background(run func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			select {
			case d.failed <- err:
			default:
			}
		}
	}()
	d.onClose(func() error { stop(); <-done; return nil })
}

func (d *Daemon) start(ctx context.Context) error {
	type step struct {
		waitsFor string
		run      func(context.Context) error
	}
	steps := []step{
		{"a check of the data folder, and any repair", d.repairFolder},
		{"the embedded NATS to read its store", d.startBroker},
		{"NATS to open the log", d.startLedger},
		{"the tokens", d.startAccess},
		{"the store of files", d.startFiles},
		{"NATS to open the views", d.startProjector},
		{"NATS to reopen a damaged stream", d.reopenSkipped},
		{"NATS to take requests", d.startNATSAPI},
		{"the port of the embedded NATS", d.openGate},
		{"the scrubber", d.startScrubber},
	}
	if len(d.config.Replay) > 0 {
		if err := d.useTemporaryFolder(); err != nil {
			return err
		}
		steps = []step{{"the admin's token", d.startReplayAccess}, {"the backups to be verified and indexed", d.startReplay}}
	}
	lock, err := lockFolder(d.config.Data)
	if err != nil {
		return err
	}
	d.onClose(lock.Unlock)
	if d.name, err = serverName(d.config.Data); err != nil {
		return err
	}
	listener, err := d.listen("--listen", d.config.Listen)
	if err != nil {
		return err
	}
	if err := d.loadCertificate(); err != nil {
		return err
	}
	openAPI := d.serveHTTP(listener)
	reporting, stopReporting := context.WithCancel(ctx)
	defer stopReporting()
	go d.startup.report(reporting, d.config.Logger)
	for _, step := range steps {
		d.startup.await(step.waitsFor)
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	openAPI()
	return nil
}

func (d *Daemon) startBroker(context.Context) (err error) {
	if d.config.NATS.URL != "" {
		return nil
	}
	if d.natsListener, err = d.listen("--nats-listen", d.config.NATSListen); err != nil {
		return err
	}
	if err := d.noteSkipped(); err != nil {
		return err
	}
	d.broker, err = broker.Start(broker.Config{Dir: d.config.natsStore(), Logger: d.config.Logger, Damaged: d.noteCut})
	if err != nil {
		return err
	}
	d.NATSURL = d.url("nats", "tls", d.natsListener)
	d.onClose(func() error { d.broker.Close(); return nil })
	d.background(d.watchDisk)
	return nil
}

// connect gives each part its own connection to the embedded server, so that
// none queues behind another's traffic. They share one to a cluster, so that
// all move on together when the lease finds a server cut off from its peers.
func (d *Daemon) connect(part string) (conn *nats.Conn, err error) {
	switch {
	case d.broker != nil:
		conn, err = d.broker.Connect(nats.Name(part))
	case d.outside != nil:
		return d.outside, nil
	default:
		conn, err = broker.Dial(d.config.NATS, "ledgerd "+d.name)
		d.outside = conn
	}
	if err == nil {
		d.onClose(func() error { conn.Close(); return nil })
	}
	return conn, err
}

func (d *Daemon) startLedger(ctx context.Context) error {
	if err := d.diagnose(ctx, d.openLedger(ctx)); err != nil {
		return err
	}
	d.background(d.runLedger)
	// Usually this server or another is the writer at once; if not, /readyz says so.
	settling, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = d.Ledger.Read(settling)
	return nil
}

// openLedger returns once the index has applied the whole log.
func (d *Daemon) openLedger(ctx context.Context) error {
	conn, err := d.connect("ledgerd")
	if err != nil {
		return err
	}
	config := eventlog.Config{Namespace: d.config.Namespace, Replicas: d.config.Replicas, Logger: d.config.Logger}
	if d.broker == nil {
		d.NATSURL = conn.ConnectedUrlRedacted()
	} else {
		config.WriteFault = d.broker.WriteFault
	}
	log, err := eventlog.Open(ctx, conn, config)
	if err != nil {
		return err
	}
	d.registry.MustRegister(log)
	if err := d.verifyNATS(ctx, conn, log); err != nil {
		return err
	}
	lease, err := log.Lease(ctx, "writer", d.name)
	if err != nil {
		return err
	}
	folder := d.config.folder()
	ix, err := index.Open(folder.Index, d.config.Logger)
	if err != nil {
		return err
	}
	d.onClose(ix.Close)
	d.Ledger = ledger.New(ledger.Config{
		Conn: conn, Namespace: d.config.Namespace, Log: log, Lease: lease, Index: ix, Registerer: d.registry, Logger: d.config.Logger,
	})
	end, _ := log.End(ctx) // It only gives the progress a scale.
	d.startup.awaitProgress(func() string {
		return fmt.Sprintf("the index to catch up with the log: it is at position %d of %d", ix.Head().Position, max(end.Position, ix.Head().Position))
	})
	if err := d.Ledger.CatchUp(ctx); err != nil {
		return err
	}
	return folder.CaughtUp(ix)
}

func (d *Daemon) startProjector(ctx context.Context) error {
	if d.config.NoProjector {
		return nil
	}
	conn, err := d.connect("projector")
	if err != nil {
		return err
	}
	lease, err := d.Ledger.Log.Lease(ctx, "projector", d.name)
	if err != nil {
		return err
	}
	d.Projector, err = projections.New(projections.Config{
		Conn: conn, Namespace: d.config.Namespace, Log: yieldingLog{d.Ledger.Log, d.Ledger}, Lease: lease, Registerer: d.registry, Logger: d.config.Logger,
	})
	if err != nil {
		return err
	}
	if err := d.Ledger.Log.Outlast(ctx, "open the views", d.Projector.CreateViews); err != nil {
		return err
	}
	d.background(d.Projector.Run)
	return nil
}

func (d *Daemon) startNATSAPI(context.Context) error {
	conn, err := d.connect("requests")
	if err != nil {
		return err
	}
	service, err := natsapi.Start(context.Background(), natsapi.Config{Conn: conn, Ledger: d.Ledger, Keyring: d.keyring, Files: d.Files, Logger: d.config.Logger})
	if err == nil {
		d.onClose(service.Stop)
	}
	return err
}
