package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/bucket"
)

// natsFlags say how to read the KV views without the server's help.
type natsFlags struct{ url, ledger, creds, ca, cert, key string }

func (n *natsFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&n.url, "nats", "", "read the KV views from NATS at this `URL`, not through the server; a token goes in $LEDGER_NATS_TOKEN")
	flags.StringVar(&n.ledger, "ledger", string(events.DefaultNamespace), "with --nats, the ledger's `name`")
	flags.StringVar(&n.creds, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&n.ca, "nats-ca", "", "PEM `file` of the authorities that sign the NATS servers' certificates")
	flags.StringVar(&n.cert, "nats-cert", "", "PEM `file` of a client certificate for NATS")
	flags.StringVar(&n.key, "nats-key", "", "PEM `file` of that certificate's key")
	command.MarkFlagsRequiredTogether("nats-cert", "nats-key")
}

func (n *natsFlags) connect() (open func(context.Context, bucket.View) (*bucket.Bucket, error), disconnect func(), err error) {
	namespace, err := events.ParseNamespace(n.ledger)
	if err != nil {
		return nil, nil, usageError{err}
	}
	options := []nats.Option{nats.Name("ledgerctl audit"), nats.Token(os.Getenv("LEDGER_NATS_TOKEN"))}
	if n.creds != "" {
		options = append(options, nats.UserCredentials(n.creds))
	}
	if n.ca != "" {
		options = append(options, nats.RootCAs(n.ca))
	}
	if n.cert != "" {
		options = append(options, nats.ClientCert(n.cert, n.key))
	}
	nc, err := nats.Connect(n.url, options...)
	// The URL may hold a password, so it stays out of the message.
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, nil, usagef("--nats is not a URL such as nats://host:4222")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("connect to NATS: %w; check --nats and its credentials", err)
	}
	return func(ctx context.Context, view bucket.View) (*bucket.Bucket, error) {
		return bucket.Open(ctx, nc, namespace, view)
	}, nc.Close, nil
}
