// Package brokertest runs real NATS servers for the length of a test.
package brokertest

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/test/storedir"
)

// Start runs a server on a new folder and returns a connection to it.
func Start(t testing.TB) *nats.Conn {
	t.Helper()
	return Connect(t, Serve(t, broker.Config{}))
}

// Serve runs a server, by default on a new folder and a free port. The test
// may close it early, to start another on the same folder.
func Serve(t testing.TB, config broker.Config) *broker.Broker {
	t.Helper()
	if config.Dir == "" {
		config.Dir = storedir.New(t)
	}
	if config.Listen == "" {
		config.Listen = "127.0.0.1:0"
	}
	b, err := broker.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

// Connect makes an in-process connection to b.
func Connect(t testing.TB, b *broker.Broker) *nats.Conn {
	t.Helper()
	nc, err := b.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	return nc
}
