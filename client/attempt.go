package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/partledger/partledger/events"
)

// ErrLeaseLost says that an attempt no longer holds its run: the run was
// cancelled, or went to another worker. What the attempt publishes is flagged.
var ErrLeaseLost = errors.New("the attempt has lost its lease")

// maxFailureBytes bounds the text that a failed attempt leaves in the log.
const maxFailureBytes = 4096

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
		// A silent server is given up while there is still time to reach another.
		timeout: max(heartbeatInterval(run), time.Second),
	})
	return leaseError(err)
}

// heartbeatInterval lets two heartbeats fail, and a cancellation be noticed soon.
func heartbeatInterval(run *events.Run) time.Duration {
	const longest = 5 * time.Second
	if third := time.Duration(run.LeaseSeconds * float64(time.Second) / 3); third > 0 {
		return min(third, longest)
	}
	return longest
}

// Finish reports the result of a claimed run: success if failure is nil.
func (c *Client) Finish(ctx context.Context, run *events.Run, failure error) error {
	_, err := c.Send(ctx, finishRequest(run, failure))
	return leaseError(err)
}

func finishRequest(run *events.Run, failure error) *events.RunFinish {
	finish := &events.RunFinish{OK: new(failure == nil)}
	finish.Run, finish.Attempt = run.ID, run.Attempt
	if failure != nil {
		const gap = " … "
		text := strings.ToValidUTF8(failure.Error(), "\uFFFD")
		if len(text) > maxFailureBytes {
			start, end := text[:maxFailureBytes/4-len(gap)], text[len(text)-maxFailureBytes*3/4:]
			text = strings.ToValidUTF8(start+gap+end, "") // a cut may fall within a character
		}
		finish.Error = text
	}
	return finish
}

func leaseError(err error) error {
	if err != nil && events.StatusOf(err) == http.StatusConflict || IsNotFound(err) {
		return fmt.Errorf("%w: %w", ErrLeaseLost, err)
	}
	return err
}

// Cite makes a publish cite a run, whose inputs become its lineage.
func Cite(run *events.Run, publish events.Publish) events.Publish {
	publish.Run, publish.Attempt = run.ID, run.Attempt
	return publish
}
