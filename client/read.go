package client

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Moment is a point in the ledger's history: a position or an RFC 3339 time.
type Moment string

// Now is the present.
const Now Moment = ""

// AtPosition is the moment just after the event at position.
func AtPosition(position uint64) Moment { return Moment(strconv.FormatUint(position, 10)) }

// AtTime is the moment t, which must not lie in the future.
func AtTime(t time.Time) Moment { return Moment(t.UTC().Format(time.RFC3339Nano)) }

// Query narrows a read. The zero Query takes everything, now.
type Query struct {
	Where partition.Selection
	AsOf  Moment
	// Descending reverses a list that is in key order or oldest first.
	Descending bool
	// Flagged keeps only flagged versions. Deleted includes deleted versions.
	Flagged, Deleted bool
	// Retired lists the retired artifacts, in place of those in use.
	Retired bool
	// Ahead has Missing take the windows that have not ended too, where the selection has an end.
	Ahead bool
	// PageSize is how many items one request fetches. Default: 1,000.
	PageSize int
}

func (q Query) values() url.Values {
	values := q.Where.Query()
	setText(values, "as_of", string(q.AsOf))
	if q.Descending {
		values.Set("order", "desc")
	}
	for name, set := range map[string]bool{"flagged": q.Flagged, "deleted": q.Deleted, "retired": q.Retired, "ahead": q.Ahead} {
		if set {
			values.Set(name, "true")
		}
	}
	if q.PageSize != 0 {
		values.Set("limit", strconv.Itoa(min(q.PageSize, events.MaxLimit)))
	}
	return values
}

// setText sets a parameter unless its text is empty.
func setText(values url.Values, name, text string) {
	if text != "" {
		values.Set(name, text)
	}
}

// list yields the items of every page, and stops after an error. A caller who goes past the
// first page probably wants them all, so later pages are prefetched.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		get := func(cursor string) ([]byte, error) {
			request := call{path: path, query: url.Values{}}
			maps.Copy(request.query, query)
			setText(request.query, "cursor", cursor)
			_, body, err := c.read(ctx, request)
			return body, err
		}
		body, err := get("")
		for first := true; err == nil; first = false {
			cursor := trailingCursor(body)
			next := sync.OnceValues(func() ([]byte, error) { return get(cursor) })
			if !first && cursor != "" {
				go func() { _, _ = next() }()
			}
			var page events.Page[T]
			if err = decode(body, &page); err != nil {
				break
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			switch page.Next {
			case "":
				return
			case cursor:
				body, err = next()
			default: // A proxy has laid the page out otherwise.
				body, err = get(page.Next)
			}
		}
		var none T
		yield(none, err)
	}
}

// trailingCursor finds a page's cursor without decoding its items, so that the server can make the next page meanwhile.
func trailingCursor(page []byte) string {
	rest, ends := bytes.CutSuffix(bytes.TrimSpace(page), []byte(`"}`))
	start := bytes.LastIndexByte(rest, '"') + 1
	if !ends || !bytes.HasSuffix(rest[:start], []byte(`],"next":"`)) {
		return ""
	}
	return string(rest[start:])
}

// Collect reads a whole list into memory.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

// Artifacts lists the names that begin with prefix, in order.
func (c *Client) Artifacts(ctx context.Context, prefix string, q Query) iter.Seq2[string, error] {
	query := q.values()
	setText(query, "prefix", prefix)
	return list[string](ctx, c, route("artifacts"), query)
}

// Schema returns an artifact's keys.
func (c *Client) Schema(ctx context.Context, artifact string, q Query) (events.Schema, error) {
	return fetch[events.Schema](ctx, c, call{path: route("artifacts", artifact, "schema"), query: q.values()})
}

// Latest returns the newest live version that the query matches.
func (c *Client) Latest(ctx context.Context, artifact string, q Query) (events.Version, error) {
	return fetch[events.Version](ctx, c, call{path: route("artifacts", artifact, "latest"), query: q.values()})
}

// Version returns one version by its id. A deleted one is a 410 unless q.Deleted is set.
func (c *Client) Version(ctx context.Context, artifact, id string, q Query) (events.Version, error) {
	return fetch[events.Version](ctx, c, call{path: route("artifacts", artifact, "versions", id), query: q.values()})
}

// Versions lists versions, newest first, flagged ones included.
func (c *Client) Versions(ctx context.Context, artifact string, q Query) iter.Seq2[events.Version, error] {
	return list[events.Version](ctx, c, route("artifacts", artifact, "versions"), q.values())
}

// Partitions lists the latest version of each partition, in key order.
func (c *Client) Partitions(ctx context.Context, artifact string, q Query) iter.Seq2[events.Version, error] {
	return list[events.Version](ctx, c, route("artifacts", artifact, "partitions"), q.values())
}

// Values lists the distinct values of one key, in order.
func (c *Client) Values(ctx context.Context, artifact, key string, q Query) iter.Seq2[string, error] {
	return list[string](ctx, c, route("artifacts", artifact, "values", key), q.values())
}

// Stale lists the latest versions whose inputs have changed since they were made.
func (c *Client) Stale(ctx context.Context, artifact string, q Query) iter.Seq2[events.Version, error] {
	return list[events.Version](ctx, c, route("artifacts", artifact, "stale"), q.values())
}

// Lineage returns what a version was made from and what was made from it, to
// depth steps in each direction; zero leaves the depth to the ledger.
func (c *Client) Lineage(ctx context.Context, artifact, id string, depth int, q Query) (events.Lineage, error) {
	request := call{path: route("artifacts", artifact, "versions", id, "lineage"), query: q.values()}
	if depth != 0 {
		request.query.Set("depth", strconv.Itoa(depth))
	}
	var all events.Lineage
	for {
		page, err := fetch[events.Lineage](ctx, c, request)
		all.Upstream = append(all.Upstream, page.Upstream...)
		all.Downstream = append(all.Downstream, page.Downstream...)
		if err != nil || page.Next == "" {
			return all, err
		}
		request.query.Set("cursor", page.Next)
	}
}
