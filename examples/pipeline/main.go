// Pipeline runs a small data pipeline on a throwaway ledger: hourly clicks by
// region, joined with weekday rates into a New York daily report, rolled up by
// month. Then one hour is corrected, and the correction flows through.
//
//	go run ./examples/pipeline
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/server/daemon"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "pipeline:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	scratch, err := os.MkdirTemp("", "pipeline")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	// Your own program would skip this, and connect with client.ConfigFromEnv.
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	server, err := daemon.Start(ctx, daemon.Config{Data: filepath.Join(scratch, "ledger"), Listen: "127.0.0.1:0", NATSListen: "127.0.0.1:0", Logger: logger})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	ledger, err := client.New(client.Config{URLs: []string{server.URL}})
	if err != nil {
		return err
	}
	defer ledger.Close()

	p := &pipeline{ledger: ledger, lake: scratch, out: out}
	if err := p.declare(ctx); err != nil {
		return err
	}
	ctx, stopWorkers := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	for trigger, job := range map[string]client.Handler{"report": p.buildReport, "month": p.buildMonth} {
		group.Go(func() error { return ledger.Work(ctx, trigger, job, client.WorkOptions{Parallel: 4, Logger: logger}) })
	}
	group.Go(func() error {
		defer stopWorkers()
		return p.story(ctx)
	})
	return group.Wait()
}
