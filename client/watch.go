package client

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/partition"
)

const positionHeader = "Ledger-Position"

// EventFilter picks events. The zero EventFilter takes them all.
type EventFilter struct {
	Artifact string
	Where    partition.Selection // needs Artifact
	Actor    string
	Trigger  string
	Types    []events.Kind
}

func (f EventFilter) values() url.Values {
	values := f.Where.Query()
	setText(values, "artifact", f.Artifact)
	setText(values, "actor", f.Actor)
	setText(values, "trigger", f.Trigger)
	for _, kind := range f.Types {
		values.Add("type", string(kind))
	}
	return values
}

// Position returns the position of the newest event: 0 for an empty ledger.
func (c *Client) Position(ctx context.Context) (uint64, error) {
	response, _, err := c.read(ctx, call{path: route("artifacts"), query: Query{PageSize: 1}.values()})
	if err != nil {
		return 0, err
	}
	position, err := strconv.ParseUint(response.Header.Get(positionHeader), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the answer has no %s, so it is not a ledger's; check the address", positionHeader)
	}
	return position, nil
}

// Watch yields the events after a position, then new ones as they happen, in
// order and once each. Start from [Client.Position] for new ones only.
//
// Once connected it outlasts any outage, and resumes where it was. It ends with
// an error: the ledger's refusal, or the context's.
func (c *Client) Watch(ctx context.Context, filter EventFilter, after uint64) iter.Seq2[*events.Event, error] {
	return func(yield func(*events.Event, error) bool) {
		request := call{path: route("watch"), query: filter.values(), header: http.Header{"Accept": {"text/event-stream"}}}
		backoff := retry.Backoff{Min: 50 * time.Millisecond, Max: 2 * time.Second}
		for position, resuming := after, false; ; resuming = true {
			request.query.Set("after", strconv.FormatUint(position, 10))
			response, err := c.stream(ctx, request)
			if err == nil {
				var more bool
				more, err = readEvents(response.Body, func(event *events.Event) bool {
					position = event.Position
					backoff.Reset()
					return yield(event, nil)
				})
				if !more && err == nil {
					return
				}
			}
			if err == nil || resuming && isTransient(err) {
				err = retry.Sleep(ctx, backoff.Next())
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// readEvents passes server-sent events to take, and closes body. It returns when take refuses
// more, or when the stream breaks and the caller should reconnect.
func readEvents(body io.ReadCloser, take func(*events.Event) bool) (more bool, err error) {
	defer func() { _ = body.Close() }()
	lines := bufio.NewReaderSize(body, 64<<10)
	for {
		// A line cut short comes with an error, and is fetched again.
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return true, nil
		}
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData {
			continue
		}
		event, err := events.DecodeEvent(bytes.TrimSpace(data))
		if err != nil {
			return false, fmt.Errorf("watch: unreadable event: %w", err)
		}
		if !take(event) {
			return false, nil
		}
	}
}
