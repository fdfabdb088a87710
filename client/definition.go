package client

import (
	"context"

	"github.com/partledger/partledger/partition"
)

// Definition compiles an artifact's keys, as [Client.Schema] gave them, under
// the ledger's rules for their time zones. This host's rules may differ.
func (c *Client) Definition(ctx context.Context, artifact string, keys partition.Schema, q Query) (*partition.Definition, error) {
	if len(keys.Timezones()) == 0 {
		return partition.Load(keys)
	}
	zones, err := c.Zones(ctx, artifact, q)
	if err != nil && !IsNotFound(err) { // A server of an earlier release has no rules to give.
		return nil, err
	}
	return zones.Load(keys)
}

// Zones returns the ledger's rules for the time zones of an artifact's keys.
func (c *Client) Zones(ctx context.Context, artifact string, q Query) (partition.Zones, error) {
	return fetch[partition.Zones](ctx, c, call{path: route("artifacts", artifact, "zones"), query: q.values()})
}
