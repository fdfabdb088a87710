package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/partition"
)

// Landing is the end of a wait. Reads as of its Position see all its partitions.
type Landing = events.Landing

// Wait blocks until every defined partition of a selection has a live version or
// is waived, all at one moment. Windows that have not ended count too; a time key
// with no end in the selection reaches to the present. The artifact need not exist yet.
// Relative times such as "yesterday" keep the meaning that they had when the wait began.
//
// If ctx ends first, the error says what is still missing.
func (c *Client) Wait(ctx context.Context, artifact string, where partition.Selection) (Landing, error) {
	const longPoll, lastLook = 25 * time.Second, time.Second
	if err := errors.Join(partition.CheckName("artifact", artifact), where.Check()); err != nil {
		return Landing{}, err
	}
	query := where.Query()
	ask := func(ctx context.Context, timeout time.Duration) (landing Landing, lacks bool, err error) {
		query.Set("timeout", timeout.String())
		landing, err = fetch[Landing](ctx, c, call{path: route("artifacts", artifact, "wait"), query: query, timeout: timeout + c.timeout})
		return landing, err != nil && events.StatusOf(err) == http.StatusRequestTimeout, err
	}
	// Only a wait that has once reached the ledger sits out an outage.
	landing, lacks, lacking := ask(ctx, 0)
	if !lacks {
		return landing, lacking
	}
	if problem, ok := errors.AsType[*events.Problem](lacking); ok && !problem.Began.IsZero() {
		query.Set("began", problem.Began.Format(time.RFC3339Nano))
	}
	for ctx.Err() == nil {
		switch landing, lacks, err := ask(ctx, longPoll); {
		case lacks:
			lacking = err
		case isOutage(err):
			_ = retry.Sleep(ctx, time.Second)
		case err == nil || ctx.Err() == nil:
			return landing, err
		}
	}
	looking, stop := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
	defer stop()
	if _, lacks, err := ask(looking, 0); lacks {
		lacking = err
	}
	return Landing{}, fmt.Errorf("%w: %s", context.Cause(ctx), lacking)
}
