package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/projections"
)

// serve keeps the views until ctx ends. It may start before the ledger exists.
func serve(ctx context.Context, nc *nats.Conn, o options, stdout io.Writer) error {
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	var running atomic.Pointer[projections.Projector]
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: monitoring(metrics, func() error {
		switch projector := running.Load(); {
		case !nc.IsConnected():
			return errors.New("not connected to NATS")
		case projector == nil:
			return errors.New("waiting for the ledger's log")
		default:
			return projector.Check()
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()
	_, _ = fmt.Fprintf(stdout, "projector: ledger %s, metrics at http://%s/metrics\n", o.ledger, listener.Addr())

	for attempt := 0; ; attempt++ {
		_, projector, err := connect(ctx, nc, o.ledger, metrics)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			running.Store(projector)
			return projector.Run(ctx)
		case !errors.Is(err, eventlog.ErrNoLog):
			return err
		case attempt == 0:
			slog.Warn("waiting for the ledger", "reason", err)
		}
		if retry.Sleep(ctx, 250*time.Millisecond) != nil {
			return nil
		}
	}
}

func monitoring(metrics prometheus.Gatherer, ready func() error) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}
