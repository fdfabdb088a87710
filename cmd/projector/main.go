// Command projector keeps a ledger's KV views and feed, apart from ledgerd.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/program/buildinfo"
	"github.com/partledger/partledger/internal/program/envflag"
	"github.com/partledger/partledger/projections"
)

const usage = `Usage:
  projector [flags]               keep the views, or stand by while another projector does
  projector rebuild VIEW [flags]  make latest, schemas or feed again from the log

Flags:
`

// errUsage is wrong usage that has been explained already.
var errUsage = errors.New("wrong usage")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	switch {
	case err == nil, errors.Is(err, pflag.ErrHelp):
	case errors.Is(err, errUsage):
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "projector:", err)
		os.Exit(1)
	}
}

type options struct {
	nats          broker.Outside
	ledger        events.Namespace
	listen        string
	logLevel      slog.Level
	dropConsumers bool
	version       bool
	// rebuild is the view to rebuild, if that is the job.
	rebuild projections.View
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	if o.version {
		_, err := fmt.Fprintln(stdout, "projector", buildinfo.Version())
		return err
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: o.logLevel})))
	nc, err := broker.Dial(o.nats, "projector")
	if err != nil {
		return err
	}
	defer nc.Close()
	if o.rebuild != "" {
		return rebuild(ctx, nc, o, stdout)
	}
	return serve(ctx, nc, o, stdout)
}

func parse(args []string, stderr io.Writer) (options, error) {
	o := options{nats: broker.Outside{URL: nats.DefaultURL}, ledger: events.DefaultNamespace}
	flags := pflag.NewFlagSet("projector", pflag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		_, _ = io.WriteString(stderr, usage)
		flags.PrintDefaults()
	}
	o.nats.Flags(flags)
	flags.Func("ledger", "`name` of the ledger (default \"ledger\")", func(name string) (err error) {
		o.ledger, err = events.ParseNamespace(name)
		return err
	})
	flags.StringVar(&o.listen, "listen", "127.0.0.1:7421", "`address` for /metrics, /healthz and /readyz")
	flags.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
	flags.BoolVar(&o.dropConsumers, "drop-consumers", false, "rebuild the feed even though that deletes its consumers")
	flags.BoolVar(&o.version, "version", false, "print the version and exit")

	err := envflag.Parse(flags, args)
	switch words := flags.Args(); {
	case errors.Is(err, pflag.ErrHelp):
		return o, err
	case err != nil:
		return o, errUsage
	case len(words) == 0:
		return o, nil
	case words[0] != "rebuild" || len(words) != 2:
		err = fmt.Errorf("cannot understand %q; try `projector rebuild latest`, or --help", words)
	default:
		o.rebuild, err = projections.ParseView(words[1])
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "projector:", err)
		return o, errUsage
	}
	return o, nil
}

// connect opens a ledger that exists, and makes a projector for it.
func connect(ctx context.Context, nc *nats.Conn, ledger events.Namespace, metrics prometheus.Registerer) (*eventlog.Log, *projections.Projector, error) {
	log, err := eventlog.Open(ctx, nc, eventlog.Config{Namespace: ledger, Existing: true})
	if err != nil {
		return nil, nil, err
	}
	lease, err := log.Lease(ctx, "projector", events.NewID())
	if err != nil {
		return nil, nil, err
	}
	projector, err := projections.New(projections.Config{Conn: nc, Namespace: ledger, Log: log, Lease: lease, Registerer: metrics})
	return log, projector, err
}
