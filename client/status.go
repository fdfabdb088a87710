package client

import (
	"context"

	"github.com/partledger/partledger/events"
)

// Why gives the state of the one partition that the query names. For one that has not landed
// it gives the root causes upstream, and for a stale one the inputs that have changed.
func (c *Client) Why(ctx context.Context, artifact string, q Query) (events.Why, error) {
	return fetch[events.Why](ctx, c, call{path: route("artifacts", artifact, "why"), query: q.values()})
}

// Status lists what needs a person, the oldest first. Of the query it takes only AsOf.
func (c *Client) Status(ctx context.Context, q Query) ([]events.Concern, error) {
	page, err := fetch[events.Page[events.Concern]](ctx, c, call{path: route("status"), query: Query{AsOf: q.AsOf}.values()})
	return page.Items, err
}
