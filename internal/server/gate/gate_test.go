package gate_test

import (
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/consumers"
	"github.com/partledger/partledger/internal/server/gate"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

// startGate lets clients use every subject but "closed".
func startGate(t testing.TB, b *broker.Broker) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	open := func(subject string) bool { return subject != "closed" }
	g := &gate.Gate{
		Broker: b, Consumers: must.Get(consumers.New(brokertest.Connect(t, b), nil)), TokensRequired: func() bool { return false }, Logger: slog.New(slog.DiscardHandler),
		Admit: func(gate.Client) (*gate.Pass, error) {
			return &gate.Pass{Valid: ctx, Publish: open, Subscribe: open, DeliverTo: open}, nil
		},
	}
	go func() { _ = g.Serve(ctx, listener) }()
	return listener.Addr().String()
}

// However a client words it, nothing arrives on the closed subject.
func FuzzGate(f *testing.F) {
	for _, said := range []string{
		"PUB closed 1\r\nx\r\n", "pub\tclosed  1\nx\r\n", "HPUB closed 12 13\r\nNATS/1.0\r\n\r\nx\r\n", "PUB \x00closed 0\r\n\r\n",
		"PUB open 16\r\nPUB closed 0\r\n\r\n\r\n", "PUB open 0\r\n\nPUB closed 0\r\n\r\n", "PUB open +2\r\n\r\nPUB closed 0\r\n\r\n",
		"PING\rPUB closed 0\r\n\r\n", "SUB a 1\rPUB closed 0\r\n\r\n", "PUB $JS.API.INFO closed 0\r\n\r\n", "HPUB open 9 1\r\nx\r\n",
		"CONNECT {}\r\nPUB closed 0\r\n\r\n", "PUB\r\n", "SUB\r\n", "\r\n", strings.Repeat("x", 20_000),
	} {
		f.Add(said)
	}
	b := brokertest.Serve(f, broker.Config{})
	address, inside := startGate(f, b), brokertest.Connect(f, b)
	closed, err := inside.SubscribeSync("closed")
	if err != nil || inside.Flush() != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, said string) {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		// The gate may hang up at any point, and does at the latest when the client has no more to say.
		_, _ = io.WriteString(conn, "CONNECT {\"headers\":true}\r\n"+said)
		_ = conn.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, conn)
		if err := inside.Flush(); err != nil {
			t.Fatal(err)
		}
		if arrived, _, _ := closed.Pending(); arrived > 0 {
			t.Fatalf("%q got through", said)
		}
	})
}

func BenchmarkGate(b *testing.B) {
	server := brokertest.Serve(b, broker.Config{})
	inside := brokertest.Connect(b, server)
	if _, err := inside.Subscribe("echo", func(m *nats.Msg) { _ = m.Respond(m.Data) }); err != nil || inside.Flush() != nil {
		b.Fatal(err)
	}
	for name, address := range map[string]string{"direct": server.URL(), "gated": startGate(b, server)} {
		b.Run(name, func(b *testing.B) {
			conn, err := nats.Connect(address)
			if err != nil {
				b.Fatal(err)
			}
			defer conn.Close()
			for request := make([]byte, 250); b.Loop(); {
				if _, err := conn.RequestWithContext(b.Context(), "echo", request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
