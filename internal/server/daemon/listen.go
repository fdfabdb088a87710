package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/partledger/partledger/internal/server/api"
	"github.com/partledger/partledger/internal/server/status"
)

// MaxHeaderBytes bounds an HTTP request's line and headers.
const MaxHeaderBytes = 64 << 10

// shutdownGrace is how long HTTP requests under way may go on once the server closes.
const shutdownGrace = 3 * time.Second

// listen takes an address early, so that a clash is reported before anything
// else starts. Nobody is served until the tokens have been read.
func (d *Daemon) listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; %s takes a free host:port: stop what is using it, or choose another", err, flag)
	}
	d.onClose(func() error { _ = listener.Close(); return nil }) // serving closes it too
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		d.wide = flag + " " + address
	}
	return listener, nil
}

func (d *Daemon) loadCertificate() error {
	if d.config.TLSCert == "" && d.config.TLSKey == "" {
		return nil
	}
	if d.config.TLSCert == "" || d.config.TLSKey == "" {
		return errors.New("--tls-cert and --tls-key go together: give both or neither")
	}
	certificate, err := tls.LoadX509KeyPair(d.config.TLSCert, d.config.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	// HTTP/2 is not offered: one request a connection keeps the limits simple.
	d.tls = &tls.Config{Certificates: []tls.Certificate{certificate}}
	return nil
}

func (d *Daemon) url(plain, secure string, listener net.Listener) string {
	if d.tls != nil {
		return secure + "://" + listener.Addr().String()
	}
	return plain + "://" + listener.Addr().String()
}

// serveHTTP tells callers what the start waits for, until openAPI is called.
func (d *Daemon) serveHTTP(listener net.Listener) (openAPI func()) {
	closing, beginClosing := context.WithCancel(context.Background())
	requests, cancelRequests := context.WithCancel(context.Background())
	d.URL, listener = d.url("http", "https", listener), api.Listener(listener)
	if d.tls != nil {
		listener = tls.NewListener(listener, d.tls)
	}
	server := &http.Server{
		Handler:           d.startup,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnContext:       api.ConnContext,
		MaxHeaderBytes:    MaxHeaderBytes - 4096, // net/http adds as much
		ReadTimeout:       api.StallTimeout,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(d.config.Logger.Handler(), slog.LevelWarn),
	}
	d.background(func(context.Context) error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	stop := sync.OnceValue(func() (err error) {
		beginClosing()
		grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			err = server.Close()
		}
		cancelRequests()
		return err
	})
	d.onClose(func() error { cancelRequests(); return stop() })
	return func() {
		monitor := status.NewMonitor()
		metrics := monitor.Gatherer(closing, d.registry, d.Ledger.Present, d.config.Logger)
		d.API = api.New(api.Config{
			Ledger: d.Ledger, Keyring: d.keyring, Metrics: promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}), Logger: d.config.Logger, Closing: closing,
			Monitor: monitor, Files: d.Files, Bulk: d.bulk, ReadFile: d.readFile,
		})
		d.onClose(func() error {
			defer d.API.Stop() // The index must outlive every read of it.
			return stop()
		})
		d.startup.finish(d.API)
	}
}
