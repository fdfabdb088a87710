package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"
)

// MaxClients is how many connections the gate holds at once.
const MaxClients = 2048

// Client is what a connection says of itself.
type Client struct {
	// Secret is its token or, failing that, its password.
	Secret string
	// OfLedger is set where it claims to have been made by [Dial].
	OfLedger bool
}

// Pass is what one connection may do.
type Pass struct {
	// Valid closes the connection when it ends.
	Valid              context.Context
	Publish, Subscribe func(subject string) bool
	// DeliverTo judges the subjects that a client asks the server to send to.
	DeliverTo func(subject string) bool
}

// Gate stands between the network and an embedded server. NATS's own
// permissions judge only the subject that a client publishes on: a reader
// could still have the server write into the log, by naming it as a reply
// subject or a consumer's deliver subject. The gate judges those too.
type Gate struct {
	Broker *Broker
	// Admit refuses a client, or says what it may do.
	Admit func(Client) (*Pass, error)
	// TokensRequired tells new clients whether to send credentials.
	TokensRequired func() bool
	// TLS, if set, is required of every client.
	TLS    *tls.Config
	Logger *slog.Logger
}

// Serve takes clients until ctx ends, and then closes them and the listener.
func (g *Gate) Serve(ctx context.Context, listener net.Listener) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	seats := make(chan struct{}, MaxClients)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			g.Logger.Warn("could not accept a NATS client", "cause", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		select {
		case seats <- struct{}{}:
			serving.Go(func() {
				defer func() { <-seats }()
				g.Logger.Debug("a NATS client left", "address", conn.RemoteAddr(), "cause", g.relay(ctx, conn))
			})
		default:
			_, _ = conn.Write([]byte("-ERR 'maximum connections exceeded'\r\n"))
			_ = conn.Close()
		}
	}
}
