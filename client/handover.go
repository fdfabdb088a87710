package client

import (
	"context"
	"time"

	"github.com/partledger/partledger/events"
)

// Handover says that a claimed run's job goes on elsewhere. The run then needs
// no heartbeat, and ends by [Client.Finish] or at its time-out. It returns
// [ErrLeaseLost] if the attempt no longer holds the run.
func (c *Client) Handover(ctx context.Context, run *events.Run, spec events.HandoverSpec) error {
	_, err := c.Send(ctx, &events.RunHandover{AttemptRef: attemptOf(run), HandoverSpec: spec})
	return leaseError(err)
}

// Release gives back a claimed run whose job could not be started. It can be
// claimed again after delay, as the same attempt. For an attempt that was handed
// over and has since been cancelled or timed out, it says that the job has been stopped.
func (c *Client) Release(ctx context.Context, run *events.Run, reason string, delay time.Duration) error {
	_, err := c.Send(ctx, c.releaseRequest(run, reason, delay))
	return leaseError(err)
}

func (c *Client) releaseRequest(run *events.Run, reason string, delay time.Duration) *events.RunRelease {
	return &events.RunRelease{AttemptRef: attemptOf(run), Reason: c.errorText(reason), DelaySeconds: delay.Seconds()}
}

func attemptOf(run *events.Run) events.AttemptRef {
	return events.AttemptRef{RunRef: events.RunRef{Run: run.ID}, Attempt: run.Attempt}
}
