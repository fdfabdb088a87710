package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/access"
)

// startAccess reads the tokens, and only then lets NATS clients in.
func (d *Daemon) startAccess(ctx context.Context) error {
	log := d.Ledger.Log
	stream, err := log.Companion(ctx, access.StreamSettings(d.config.Namespace, log.Replicas()))
	if err != nil {
		return err
	}
	conn, err := d.connect("tokens")
	if err != nil {
		return err
	}
	err = log.Outlast(ctx, "read the tokens", func(context.Context) (err error) {
		d.keyring, err = access.Open(access.Config{
			Conn: conn, Namespace: d.config.Namespace, Stream: stream, Embedded: broker.IsEmbedded(conn), Keep: d.keepTokens, Logger: d.config.Logger,
		})
		return err
	})
	if err != nil {
		return err
	}
	if err := log.Outlast(ctx, "store the admin token", d.bootstrapAdmin); err != nil {
		return err
	}
	if d.wide != "" && !d.keyring.Required() {
		return fmt.Errorf("%s reaches beyond this machine, and the ledger has no tokens; give an admin's with --admin-token-file or LEDGER_ADMIN_TOKEN, "+
			"or start on loopback and run `ledgerctl token create NAME --role admin`", d.wide)
	}
	if d.wide != "" && d.tls == nil {
		d.config.Logger.Warn("tokens cross the network unencrypted unless a proxy adds TLS; see --tls-cert")
	}
	d.background(d.keyring.Run)
	return nil
}

func (d *Daemon) bootstrapAdmin(ctx context.Context) error {
	secret, given, err := d.adminSecret()
	if err != nil || !given {
		return err
	}
	if err := d.keyring.Bootstrap(ctx, secret); err != nil {
		return fmt.Errorf("the admin token: %w", err)
	}
	return nil
}

func (d *Daemon) adminSecret() (secret string, given bool, err error) {
	file := d.config.AdminTokenFile
	if file == "" {
		return strings.TrimSpace(d.config.AdminToken), d.config.AdminToken != "", nil
	}
	if d.config.AdminToken != "" {
		return "", true, errors.New("both --admin-token-file and LEDGER_ADMIN_TOKEN are set; give one")
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", true, fmt.Errorf("--admin-token-file: %w", err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")), true, nil
}
