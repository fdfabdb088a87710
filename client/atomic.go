package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/partledger/partledger/events"
)

// SendAtomic stores all of the requests or none, and triggers see only the state
// after the last. They must fit one batch. A rejection is an error, and comes with the verdicts.
func (c *Client) SendAtomic(ctx context.Context, requests ...events.Request) (events.BatchAnswer, error) {
	for _, request := range requests {
		events.Identify(request)
	}
	return c.postAtomic(ctx, requests, url.Values{})
}

// JudgeAtomic returns what [Client.SendAtomic] would, and changes nothing. Where
// the requests change sets, keys or triggers, the answer has their impact.
func (c *Client) JudgeAtomic(ctx context.Context, requests ...events.Request) (events.BatchAnswer, error) {
	return c.postAtomic(ctx, requests, dryRun())
}

func (c *Client) postAtomic(ctx context.Context, requests []events.Request, query url.Values) (answer events.BatchAnswer, err error) {
	parts := slices.Collect(batches(slices.Values(requests)))
	for _, part := range parts {
		if part.refusal != nil {
			return answer, part.refusal
		}
	}
	if len(parts) == 0 {
		return answer, nil
	}
	if len(parts) > 1 {
		return answer, events.TooLarge("an atomic batch is limited to %s requests and %s; send these in parts",
			events.FormatCount(events.MaxBatchRequests), events.FormatBytes(events.MaxBatchBytes))
	}
	query.Set("atomic", "true")
	answer, err = fetch[events.BatchAnswer](ctx, c, call{method: http.MethodPost, path: route("events", "batch"), query: query, body: parts[0].lines})
	for i := 0; i < len(answer.Items) && err == nil; i++ {
		if verdict := &answer.Items[i]; !verdict.Undone() {
			err = verdict.Err()
		}
	}
	return answer, err
}
