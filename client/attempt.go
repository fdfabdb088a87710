package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/events/redact"
)

// ErrLeaseLost says that an attempt no longer holds its run: the run was
// cancelled, or went to another worker. What the attempt publishes is flagged.
var ErrLeaseLost = errors.New("the attempt has lost its lease")

// Claim starts the next waiting run of a trigger, waiting up to wait for one.
// It returns nil if none came. Most workers want [Client.Work] instead.
func (c *Client) Claim(ctx context.Context, trigger string, wait time.Duration) (*events.Run, error) {
	// With an id, a retry after a lost answer gets the same run.
	response, body, err := c.read(ctx, call{
		method: http.MethodPost, path: route("triggers", trigger, "claim"),
		query: url.Values{"wait": {wait.String()}, "id": {events.NewID()}}, timeout: wait + c.timeout,
	})
	if err != nil || response.StatusCode == http.StatusNoContent {
		return nil, err
	}
	run := new(events.Run)
	if err := decode(body, run); err != nil {
		return nil, err
	}
	return run, nil
}

// Heartbeat extends the lease of a claimed run, or returns [ErrLeaseLost].
func (c *Client) Heartbeat(ctx context.Context, run *events.Run) error {
	_, _, err := c.read(ctx, call{
		method: http.MethodPost, path: route("runs", run.ID, "heartbeat"), body: fmt.Appendf(nil, `{"attempt":%d}`, run.Attempt),
		// A short time-out leaves time to try another server before the lease ends.
		timeout: max(heartbeatInterval(run), time.Second),
	})
	return leaseError(err)
}

// heartbeatInterval is a third of the lease, so that a heartbeat may be lost. It is capped so
// that a worker soon notices a cancelled run.
func heartbeatInterval(run *events.Run) time.Duration {
	const longest = 5 * time.Second
	if third := time.Duration(run.LeaseSeconds * float64(time.Second) / 3); third > 0 {
		return min(third, longest)
	}
	return longest
}

// Finish reports the result of a claimed run: success if failure is nil. The
// client's token and the secrets of the environment are masked in the failure.
func (c *Client) Finish(ctx context.Context, run *events.Run, failure error) error {
	_, err := c.Send(ctx, c.finishRequest(run, failure))
	return leaseError(err)
}

func (c *Client) finishRequest(run *events.Run, failure error) *events.RunFinish {
	finish := &events.RunFinish{OK: new(failure == nil)}
	finish.Run, finish.Attempt = run.ID, run.Attempt
	if failure != nil {
		finish.Error = c.errorText(failure.Error())
	}
	return finish
}

// errorText makes text fit for a run's error: valid, short, and without this process's secrets.
func (c *Client) errorText(text string) string {
	secrets := append(redact.FromEnv(os.Environ()), c.token)
	return redact.Shorten(strings.ToValidUTF8(text, "\uFFFD"), events.MaxRunErrorBytes, secrets...)
}

func leaseError(err error) error {
	if errors.Is(err, events.ErrConflict) || IsNotFound(err) {
		return fmt.Errorf("%w: %w", ErrLeaseLost, err)
	}
	return err
}

// Cite makes a publish cite a run, whose inputs become its lineage.
func Cite(run *events.Run, publish events.Publish) events.Publish {
	publish.Run, publish.Attempt = run.ID, run.Attempt
	return publish
}
