package client

import (
	"context"
	"iter"
	"strconv"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Defined lists the partitions that should exist, in key order.
func (c *Client) Defined(ctx context.Context, artifact string, q Query) iter.Seq2[events.Slot, error] {
	return list[events.Slot](ctx, c, route("artifacts", artifact, "defined"), q.values())
}

// Missing lists the defined partitions that have ended without a live version,
// in key order.
func (c *Client) Missing(ctx context.Context, artifact string, q Query) iter.Seq2[events.Slot, error] {
	return list[events.Slot](ctx, c, route("artifacts", artifact, "missing"), q.values())
}

// Late lists the missing partitions that are past due, in key order.
func (c *Client) Late(ctx context.Context, artifact string, q Query) iter.Seq2[events.LateSlot, error] {
	return list[events.LateSlot](ctx, c, route("artifacts", artifact, "late"), q.values())
}

// Waived lists the partitions that will not come, in key order.
func (c *Client) Waived(ctx context.Context, artifact string, q Query) iter.Seq2[events.Waiver, error] {
	return list[events.Waiver](ctx, c, route("artifacts", artifact, "waived"), q.values())
}

// Coverage counts partitions by time bucket and by one other key. The ledger chooses a value
// for each field of the layout that is zero.
func (c *Client) Coverage(ctx context.Context, artifact string, layout partition.TableSpec, q Query) (events.Coverage, error) {
	query := q.values()
	query.Del("limit")
	setText(query, "bucket", string(layout.Bucket))
	setText(query, "by", layout.By)
	for name, most := range map[string]int{"columns": layout.MaxColumns, "rows": layout.MaxRows} {
		if most != 0 {
			query.Set(name, strconv.Itoa(most))
		}
	}
	return fetch[events.Coverage](ctx, c, call{path: route("artifacts", artifact, "coverage"), query: query})
}
