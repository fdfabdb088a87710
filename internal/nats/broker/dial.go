package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"
)

// Outside says how to reach NATS servers that run elsewhere.
type Outside struct {
	// URL is one or more server URLs, separated by commas.
	URL string
	// Token is for a server that takes one: an embedded NATS takes a token with the role server.
	Token string
	// Creds is a NATS credentials file.
	Creds string
	// CA is a PEM file of the authorities to trust, in place of the system's.
	CA string
	// Cert and Key are the PEM files of a client certificate.
	Cert, Key string
}

// Flags registers --nats, --nats-token, --nats-creds, --nats-ca, --nats-cert and --nats-key.
func (o *Outside) Flags(flags *pflag.FlagSet) {
	flags.StringVar(&o.URL, "nats", o.URL, "`URLs` of NATS servers, separated by commas")
	flags.StringVar(&o.Token, "nats-token", "", "`token` for NATS; prefer the variable, since others can read a command line")
	flags.StringVar(&o.Creds, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&o.CA, "nats-ca", "", "PEM `file` of the authorities that sign the NATS servers' certificates")
	flags.StringVar(&o.Cert, "nats-cert", "", "PEM `file` of a client certificate for NATS")
	flags.StringVar(&o.Key, "nats-key", "", "PEM `file` of that certificate's key")
}

// DialedPrefix marks the connections of the ledger's own processes.
const DialedPrefix = "partledger/"

// Dial connects under the given client name. The first attempt must succeed;
// after that the connection mends itself for ever.
func Dial(outside Outside, name string) (*nats.Conn, error) {
	options := append(resilient(), nats.Name(DialedPrefix+name), nats.Token(outside.Token),
		// A frozen server closes nothing, so only unanswered pings reveal it.
		nats.PingInterval(750*time.Millisecond), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(3*time.Second),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				slog.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { slog.Info("reconnected to NATS", "server", nc.ConnectedUrlRedacted()) }),
	)
	if outside.Creds != "" {
		options = append(options, nats.UserCredentials(outside.Creds))
	}
	if outside.CA != "" {
		options = append(options, nats.RootCAs(outside.CA))
	}
	if (outside.Cert == "") != (outside.Key == "") {
		return nil, errors.New("--nats-cert and --nats-key go together: give both or neither")
	}
	if outside.Cert != "" {
		options = append(options, nats.ClientCert(outside.Cert, outside.Key))
	}
	nc, err := nats.Connect(outside.URL, options...)
	// The URL may hold a password, so it stays out of the message.
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, errors.New("--nats is not a list of URLs such as nats://host:4222; percent-encode any punctuation in a password")
	}
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w; check --nats and its credentials", err)
	}
	return nc, nil
}

// IsEmbedded reports whether a connection leads to the server that a ledgerd embeds, in this process or another.
func IsEmbedded(nc *nats.Conn) bool { return nc.ConnectedServerName() == serverName }

func resilient() []nats.Option {
	return []nats.Option{
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("NATS reported an error", "error", err) }),
		// A write must fail now, not be sent long after its caller gave up.
		nats.ReconnectBufSize(-1),
	}
}
