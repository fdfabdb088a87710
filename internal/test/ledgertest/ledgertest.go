// Package ledgertest runs a whole ledgerd, with a real NATS server, inside a test.
package ledgertest

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/storedir"
)

// Server is a ledgerd that closes with its test, or earlier by Close.
type Server struct {
	*daemon.Daemon
	// Config starts the server again on the same folder.
	Config daemon.Config
	// Token is sent with each request; at first it is the Config's AdminToken.
	Token string
	t     testing.TB
}

// Start runs a server on a new folder and free ports.
func Start(t testing.TB) *Server { return StartWith(t, daemon.Config{}) }

// StartWith is Start with some settings chosen.
func StartWith(t testing.TB, config daemon.Config) *Server {
	t.Helper()
	if config.Data == "" {
		config.Data = storedir.New(t)
	}
	config.Listen, config.NATSListen = cmp.Or(config.Listen, "127.0.0.1:0"), cmp.Or(config.NATSListen, "127.0.0.1:0")
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	d, err := daemon.Start(context.Background(), config)
	if err != nil {
		t.Fatalf("start ledgerd: %v", err)
	}
	return Adopt(t, d, config)
}

// Adopt makes a Server of one that the test has started itself.
func Adopt(t testing.TB, d *daemon.Daemon, config daemon.Config) *Server {
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Errorf("close ledgerd: %v", err)
		}
	})
	return &Server{Daemon: d, Config: config, Token: config.AdminToken, t: t}
}

// Do makes an HTTP request, and returns the status and body of its answer.
func (s *Server) Do(method, path, body string) (int, string) {
	s.t.Helper()
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if s.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(answer)
}

// Post sends one request as JSON, and fails the test if it is rejected.
func (s *Server) Post(request string) events.Verdict {
	s.t.Helper()
	return decode[events.Verdict](s, http.MethodPost, "/v1/events", request)
}

// Get reads a path as a T, and fails the test on an error.
func Get[T any](s *Server, path string) T {
	s.t.Helper()
	return decode[T](s, http.MethodGet, path, "")
}

func decode[T any](s *Server, method, path, body string) (value T) {
	s.t.Helper()
	status, answer := s.Do(method, path, body)
	if status >= http.StatusBadRequest {
		s.t.Fatalf("%s %s %s: %d %s", method, path, body, status, answer)
	}
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		s.t.Fatalf("%s %s: %v in %s", method, path, err, answer)
	}
	return value
}

// Client is a Go client that sends the server's Token, and closes with the test.
func (s *Server) Client() *client.Client {
	s.t.Helper()
	c, err := client.New(client.Config{URLs: []string{s.URL}, Token: s.Token})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(c.Close)
	return c
}

// NATS connects to the server's NATS as any client would.
func (s *Server) NATS(options ...nats.Option) *nats.Conn {
	s.t.Helper()
	conn, err := nats.Connect(s.NATSURL, options...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	return conn
}

// NATSAsServer connects as a projector would, so it may write the log and the views.
func (s *Server) NATSAsServer() *nats.Conn {
	s.t.Helper()
	conn, err := broker.Dial(broker.Outside{URL: s.NATSURL}, "test")
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	return conn
}

// Eventually polls until done, and fails the test if that takes a minute.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
