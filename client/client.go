// Package client is the Go client of a partition ledger.
//
// A [Client] knows one or more servers of the same ledger and moves to the next
// when one fails. Every write gets its version or id before it is first sent,
// so a retry never has a second effect. Lists are iterators that fetch page
// after page, all showing one moment.
//
// An error that the ledger explains is an [*events.Problem]; [errors.Is] tells
// its sort, such as [events.ErrConflict].
package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/partledger/partledger/events"
)

// DefaultURL is where ledgerd listens when it is given no flags.
const DefaultURL = "http://127.0.0.1:7420"

const (
	defaultTimeout  = time.Minute
	defaultRetryFor = 30 * time.Second
	// firstContactRetryFor keeps a wrong address from looking like a hang.
	firstContactRetryFor = time.Second
)

// Config says how to reach a ledger. The zero Config reaches [DefaultURL].
type Config struct {
	// URLs are servers of one ledger, tried in turn.
	URLs []string
	// Token is sent as a bearer token.
	Token string
	// CAFile names PEM certificates to trust in place of the system's.
	CAFile string
	// Transport replaces the client's own, CAFile included.
	Transport http.RoundTripper
	// Timeout bounds one try against one server. Default: a minute.
	Timeout time.Duration
	// RetryFor bounds the retries of one call; every server is tried at least
	// once. Default: 30 seconds, or one second while no server has ever answered.
	RetryFor time.Duration
}

// ConfigFromEnv reads LEDGER_URL (several are comma-separated), LEDGER_TOKEN and LEDGER_CA_FILE.
func ConfigFromEnv() Config {
	return Config{
		URLs:   SplitURLs(os.Getenv("LEDGER_URL")),
		Token:  os.Getenv("LEDGER_TOKEN"),
		CAFile: os.Getenv("LEDGER_CA_FILE"),
	}
}

// SplitURLs cuts a comma-separated list of addresses.
func SplitURLs(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// Client talks to one ledger. It is safe for concurrent use.
type Client struct {
	urls     []string
	token    string
	http     *http.Client
	timeout  time.Duration
	retryFor time.Duration

	preferred atomic.Int32 // index of the server that answered last
	answered  atomic.Bool
}

// New checks the configuration. It does not contact the ledger.
func New(config Config) (*Client, error) {
	c := &Client{token: strings.TrimSpace(config.Token), timeout: cmp.Or(config.Timeout, defaultTimeout), retryFor: config.RetryFor}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, errors.New("the token holds a line break or another control character")
	}
	for _, address := range config.URLs {
		base, err := baseURL(address)
		if err != nil {
			return nil, err
		}
		c.urls = append(c.urls, base)
	}
	if c.urls == nil {
		c.urls = []string{DefaultURL}
	}
	transport := config.Transport
	if transport == nil {
		var err error
		if transport, err = newTransport(config.CAFile); err != nil {
			return nil, err
		}
	}
	// Following a redirect would turn a write into a GET, or carry it elsewhere.
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, nil
}

// URLs lists the servers, as configured.
func (c *Client) URLs() []string { return append([]string(nil), c.urls...) }

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// IsNotFound reports whether the ledger answered that it holds no such thing.
func IsNotFound(err error) bool { return errors.Is(err, events.ErrUnknown) }

func baseURL(address string) (string, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", fmt.Errorf("%q is not the address of a ledger, such as %s", address, DefaultURL)
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}

func newTransport(caFile string) (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	if caFile == "" {
		return transport, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}
