// Package gate stands between the network and the embedded NATS server.
//
// NATS's own permissions judge only the subject that a client publishes on. A
// reader could still have the server write into the log, by naming it as a
// reply subject or a consumer's deliver subject, so the gate judges those too.
// It also divides the server's connections, subscriptions and buffers among tokens.
package gate

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/internal/server/consumers"
	"github.com/partledger/partledger/internal/server/quota"
)

// Limits that all tokens share.
const (
	MaxClients       = 2048
	MaxSubscriptions = 50_000
	// MaxBufferedBytes bounds the messages that wait for clients to read them.
	MaxBufferedBytes = 128 << 20
)

// Client is what a connection says of itself.
type Client struct {
	// Secret is its token or, failing that, its password.
	Secret string
	// OfLedger is set where it claims to have been made by [broker.Dial].
	OfLedger bool
}

// Pass is what one connection may do.
type Pass struct {
	// Valid closes the connection when it ends.
	Valid context.Context
	// Holder is whose shares the connection uses.
	Holder quota.Holder
	// Trusted marks one of the ledger's own processes, which takes from no share and may use any consumer.
	Trusted            bool
	Publish, Subscribe func(subject string) bool
	// DeliverTo judges the subjects that a client asks the server to send to.
	DeliverTo func(subject string) bool
}

// Gate serves the clients of one embedded server.
type Gate struct {
	Broker    *broker.Broker
	Consumers *consumers.Registry
	// Admit refuses a client, or says what it may do.
	Admit func(Client) (*Pass, error)
	// TokensRequired tells new clients whether to send credentials.
	TokensRequired func() bool
	// TLS, if set, is required of every client.
	TLS    *tls.Config
	Logger *slog.Logger

	connections *quota.Quota
	shared      *limits
	pacer       *pacer
}

// limits are what connections draw on once they are admitted.
type limits struct {
	subscriptions *quota.Quota
	buffers       *buffers
}

func newLimits() *limits {
	return &limits{subscriptions: quota.New(MaxSubscriptions, "subscriptions"), buffers: newBuffers()}
}

// Serve takes clients until ctx ends, and then closes them and the listener.
func (g *Gate) Serve(ctx context.Context, listener net.Listener) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	g.connections, g.shared, g.pacer = quota.New(MaxClients, "connections"), newLimits(), newPacer(g.Broker)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			g.Logger.Warn("could not accept a NATS client", "cause", err)
			_ = retry.Sleep(ctx, 100*time.Millisecond) // The end of ctx closes the listener.
			continue
		}
		// Until a client has shown its token, it yields its place to any newcomer.
		place, err := g.connections.Displace()
		if err != nil {
			_, _ = conn.Write(errorLine(tooManyConnections))
			_ = conn.Close()
			continue
		}
		place.AllowEviction(func() { _ = conn.Close() })
		serving.Go(func() {
			defer place.Release()
			g.Logger.Debug("a NATS client left", "address", conn.RemoteAddr(), "cause", g.serveClient(ctx, conn, place))
		})
	}
}

// serveClient returns why the connection ended.
func (g *Gate) serveClient(ctx context.Context, conn net.Conn, place *quota.Lease) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	inner, err := g.Broker.InProcessConn()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = inner.Close() })
	r := newRelay(inner, g.Consumers, g.pacer)
	client, err := g.greet(r, conn)
	if err != nil {
		return err
	}
	defer context.AfterFunc(r.pass.Valid, cancel)()

	place.Release()
	limits, holder := g.shared, r.pass.Holder
	if r.pass.Trusted {
		limits, holder = newLimits(), quota.Holder{Sole: true}
	} else if place, err = g.connections.Take(holder, 1); err != nil {
		_, _ = client.Write(errorLine(tooManyConnections))
		return err
	}
	defer place.Release()

	r.subscriptions = newSubscriptions(limits.subscriptions, holder)
	defer r.subscriptions.releaseAll()
	r.toClient = limits.buffers.open(holder, func() {
		g.Logger.Warn("dropped a NATS client that reads too slowly", "token", r.pass.Holder.Name, "address", conn.RemoteAddr())
		cancel()
	})
	defer r.toClient.discard()
	go func() {
		_ = r.deliver() // The client's side then fails too, and is reported.
		r.toClient.finish()
	}()
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		defer cancel()
		_ = r.toClient.sendTo(ctx, client)
	})
	// What came before a fault still counts, as it would without the gate.
	return errors.Join(r.forward(ctx), r.toServer.Flush(), inner.Close())
}
