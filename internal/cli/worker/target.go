package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const requestTimeout = time.Minute

func newHTTPClient() *http.Client {
	return &http.Client{
		Timeout: requestTimeout,
		// A redirect would carry the credentials and the body to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// parseURL never quotes the address, which may hold a secret.
func parseURL(what, address string) (*url.URL, error) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, fmt.Errorf("%s must be an http:// or https:// URL", what)
	}
	return target, nil
}

// notStarted has the worker give the run back, with err as the reason.
func notStarted(err error) error { return fmt.Errorf("%w: %w", client.ErrNotStarted, err) }

// jobSeconds brings a time-out within the ledger's limits. Zero leaves it to the ledger.
func jobSeconds(timeout time.Duration) float64 {
	if timeout == 0 {
		return 0
	}
	return min(max(timeout.Seconds(), events.MinLeaseSeconds), events.MaxHandoverSeconds)
}

// handOver outlasts an outage of the ledger, since failing the attempt instead would start its job twice.
func handOver(ctx context.Context, ledger *client.Client, run *events.Run, spec events.HandoverSpec) error {
	for {
		err := ledger.Handover(ctx, run, spec)
		problem, answered := errors.AsType[*events.Problem](err)
		if err == nil || answered && problem.Status < 500 && !errors.Is(err, events.ErrBusy) {
			return err
		}
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}
