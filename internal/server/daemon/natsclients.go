package daemon

import (
	"context"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/consumers"
	"github.com/partledger/partledger/internal/server/gate"
)

// openGate serves NATS clients: all that they do on the embedded server, and
// on an outside one their requests to create and delete consumers.
func (d *Daemon) openGate(context.Context) error {
	conn, err := d.connect("consumers")
	if err != nil || d.broker == nil && broker.IsEmbedded(conn) {
		return err // The ledgerd that embeds the server has the gate.
	}
	namespace := d.config.Namespace
	streams := access.ReadableStreams(namespace)
	if d.broker == nil {
		streams = access.ViewStreams(namespace)
	}
	registry, err := consumers.New(conn, streams)
	if err != nil {
		return err
	}
	// The ledger starts without waiting for the consumers to be listed. Only NATS clients wait.
	d.background(func(ctx context.Context) error {
		unowned, err := registry.Load(ctx)
		if err != nil && ctx.Err() == nil {
			d.config.Logger.Warn("could not list the NATS consumers, so each counts towards its limit only once it is used", "cause", err)
		}
		if d.broker == nil {
			return registry.Serve(ctx, namespace)
		}
		if unowned > 0 && d.keyring.Required() {
			d.config.Logger.Warn("some durable consumers have no owner, so any reader can advance them; see docs/access.md", "consumers", unowned)
		}
		g := &gate.Gate{Broker: d.broker, Consumers: registry, Admit: d.keyring.Admit, TokensRequired: d.keyring.Required, TLS: d.tls, Logger: d.config.Logger}
		return g.Serve(ctx, d.natsListener)
	})
	return nil
}
