// Command ledgerd serves a partition ledger over HTTP and NATS.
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
	"time"

	"github.com/spf13/pflag"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/ledger/repair"
	"github.com/partledger/partledger/internal/program/buildinfo"
	"github.com/partledger/partledger/internal/program/envflag"
	"github.com/partledger/partledger/internal/server/daemon"
)

// stopDeadline comes before the 10 seconds after which Docker kills a container.
const stopDeadline = 9 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // A second signal ends the process at once.
		time.Sleep(stopDeadline)
		slog.Error("stopping took too long; no acknowledged event is lost, but the next start takes longer", "after", stopDeadline)
		os.Exit(1)
	})
	tuneRuntime()
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	config := daemon.Config{Namespace: events.DefaultNamespace}
	flags := pflag.NewFlagSet("ledgerd", pflag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&config.Data, "data", "ledger-data", "`folder` for the index and, with the embedded NATS, the log")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:7420", "`address` for HTTP")
	flags.StringVar(&config.NATSListen, "nats-listen", "127.0.0.1:4222", "`address` for the embedded NATS server")
	config.NATS.Flags(flags)
	flags.StringVar(&config.NATSMonitor, "nats-monitor", "", "`URLs` of the NATS servers' monitoring ports (http://) or system account (nats://), to check that they sync")
	flags.Func("ledger", "`name` of the ledger, where several share a NATS cluster (default ledger)", func(name string) (err error) {
		config.Namespace, err = events.ParseNamespace(name)
		return err
	})
	flags.IntVar(&config.Replicas, "replicas", 0, "copies of a new log (default 3 where the cluster can hold them, else 1)")
	flags.BoolVar(&config.NoProjector, "no-projector", false, "leave the KV views and the feed to separate projector processes")
	// The secret itself has no flag: other users of a machine can read a command line.
	config.AdminToken = os.Getenv("LEDGER_ADMIN_TOKEN")
	flags.StringVar(&config.AdminTokenFile, "admin-token-file", "", "`file` with the secret of the token \"admin\", which turns tokens on; or put the secret in $LEDGER_ADMIN_TOKEN")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "PEM `file` of a certificate, for HTTPS and the embedded NATS")
	flags.StringVar(&config.TLSKey, "tls-key", "", "PEM `file` of that certificate's key")
	flags.Func("replay", "serve this backup `file` read-only, without NATS or the data folder (repeat it for incremental backups)", func(path string) error {
		config.Replay = append(config.Replay, path)
		return nil
	})
	flags.Func("repair-from", "take commits that the log and the index have both lost from this backup `file` (repeat it for incremental backups)", func(path string) error {
		config.RepairFrom = append(config.RepairFrom, path)
		return nil
	})
	salvageTo := flags.String("salvage", "", "write a backup of all the events that the data folder still holds to this new `file`, and exit")
	flags.DurationVar(&config.ScrubRest, "scrub-rest", repair.DefaultRest, "least `time` between two checks of the data folder for damage")
	var level slog.Level
	flags.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	flags.Func("pprof-port", "serve Go profiles on this loopback `port`", serveProfiles)
	demo := flags.Bool("demo", false, "run an example pipeline in a throwaway ledger, to look around")
	version := flags.Bool("version", false, "print the version")
	switch err := envflag.Parse(flags, args); {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		_, _ = fmt.Fprintf(stderr, "ledgerd takes only flags, not %q; see ledgerd --help\n", flags.Arg(0))
		return 2
	case config.ScrubRest <= 0:
		_, _ = fmt.Fprintf(stderr, "ledgerd: --scrub-rest must be more than 0, not %v\n", config.ScrubRest)
		return 2
	case *version:
		_, _ = fmt.Fprintln(stdout, "ledgerd", buildinfo.Version())
		return 0
	}
	serve := serve
	if *demo {
		if err := checkDemoFlags(flags); err != nil {
			_, _ = fmt.Fprintln(stderr, "ledgerd:", err)
			return 2
		}
		serve = serveDemo
	}
	if *salvageTo != "" {
		serve = func(ctx context.Context, config daemon.Config, stdout io.Writer) error {
			return salvage(ctx, config, *salvageTo, stdout)
		}
	}
	config.Logger = slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: level}))
	slog.SetDefault(config.Logger)
	if err := serve(ctx, config, stdout); err != nil && !errors.Is(err, context.Canceled) {
		_, _ = fmt.Fprintln(stderr, "ledgerd:", err)
		return 1
	}
	return 0
}

func serve(ctx context.Context, config daemon.Config, stdout io.Writer) error {
	for {
		d, err := start(ctx, config, stdout)
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case err = <-d.Failed():
		}
		if !errors.Is(err, daemon.ErrStartAgain) {
			return errors.Join(err, d.Close())
		}
		config.Logger.Warn("starting again", "cause", errors.Join(err, d.Close()))
	}
}

func start(ctx context.Context, config daemon.Config, stdout io.Writer) (*daemon.Daemon, error) {
	d, err := daemon.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	if len(config.Replay) > 0 {
		_, _ = fmt.Fprintf(stdout, "partledger is ready, read-only at position %d\n  HTTP  %s\n", d.Ledger.Index.Head().Position, d.URL)
	} else {
		_, _ = fmt.Fprintf(stdout, "partledger is ready\n  HTTP  %s\n  NATS  %s\n  data  %s\n", d.URL, d.NATSURL, config.Data)
	}
	return d, nil
}
