package client

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

// Head returns the ledger's id, and the position and hash of the commit that holds a moment.
func (c *Client) Head(ctx context.Context, asOf Moment) (events.Head, error) {
	return fetch[events.Head](ctx, c, call{path: route("head"), query: Query{AsOf: asOf}.values()})
}

// Period bounds a history. Its zero value takes all of it.
type Period struct {
	// After is the position before the first one wanted.
	After uint64
	// Since and Until are both included.
	Since, Until time.Time
}

// History lists events, oldest first. The filter selects; q gives the moment, order and page size.
func (c *Client) History(ctx context.Context, filter EventFilter, period Period, q Query) iter.Seq2[*events.Event, error] {
	query := q.values()
	maps.Copy(query, filter.values())
	if period.After > 0 {
		query.Set("after", strconv.FormatUint(period.After, 10))
	}
	setTime(query, "since", period.Since)
	setTime(query, "until", period.Until)
	return func(yield func(*events.Event, error) bool) {
		for raw, err := range list[jsontext.Value](ctx, c, route("events"), query) {
			var event *events.Event
			if err == nil {
				event, err = events.DecodeEvent(raw)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

func setTime(query url.Values, name string, t time.Time) {
	if !t.IsZero() {
		query.Set(name, string(AtTime(t)))
	}
}

// Diff lists what differs between the moment base and the later q.AsOf, in
// one artifact or, with no name, in the whole ledger.
func (c *Client) Diff(ctx context.Context, artifact string, base Moment, q Query) iter.Seq2[events.Change, error] {
	query := q.values()
	query.Set("base", string(base))
	setText(query, "artifact", artifact)
	return list[events.Change](ctx, c, route("diff"), query)
}

// Items yields the items of the list at a path under /v1, as undecoded JSON.
func (c *Client) Items(ctx context.Context, q Query, path ...string) iter.Seq2[jsontext.Value, error] {
	return list[jsontext.Value](ctx, c, route(path...), q.values())
}
