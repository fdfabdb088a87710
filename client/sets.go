package client

import (
	"context"
	"iter"

	"github.com/partledger/partledger/partition"
)

// Sets lists the names of the dynamic sets.
func (c *Client) Sets(ctx context.Context, q Query) iter.Seq2[string, error] {
	return list[string](ctx, c, route("sets"), q.values())
}

// Keys lists, in key order, the keys of a dynamic set that have not been removed.
func (c *Client) Keys(ctx context.Context, set string, q Query) iter.Seq2[string, error] {
	return list[string](ctx, c, route("sets", set), q.values())
}

// Members lists the keys of a dynamic set with their spans, in key order. It
// includes those that have been removed but are still part of the past.
func (c *Client) Members(ctx context.Context, set string, q Query) iter.Seq2[partition.Member, error] {
	query := q.values()
	query.Set("spans", "true")
	return list[partition.Member](ctx, c, route("sets", set), query)
}

// HasKey reports whether [Client.Keys] lists key.
func (c *Client) HasKey(ctx context.Context, set, key string, q Query) (bool, error) {
	_, err := fetch[struct{}](ctx, c, call{path: route("sets", set, key), query: q.values()})
	if IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
