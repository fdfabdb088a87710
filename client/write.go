package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Send sends one request. It first gives the request a version or id if it has
// none, so after an error the same request can safely be sent again. A
// rejection is an error; a flagged publish is not.
func (c *Client) Send(ctx context.Context, request events.Request) (events.Verdict, error) {
	events.Identify(request)
	return c.post(ctx, request, nil)
}

// Judge returns what [Client.Send] would, and changes nothing.
func (c *Client) Judge(ctx context.Context, request events.Request) (events.Verdict, error) {
	return c.post(ctx, request, dryRun())
}

func dryRun() url.Values { return url.Values{"dry_run": {"true"}} }

func (c *Client) post(ctx context.Context, request events.Request, query url.Values) (events.Verdict, error) {
	body, err := events.EncodeRequest(request)
	if err != nil {
		return events.Verdict{}, err
	}
	return fetch[events.Verdict](ctx, c, call{method: http.MethodPost, path: route("events"), query: query, body: body})
}

// Publish records a new version of one partition.
func (c *Client) Publish(ctx context.Context, publish events.Publish) (events.Verdict, error) {
	return c.Send(ctx, &publish)
}

// Declare fixes an artifact's keys.
func (c *Client) Declare(ctx context.Context, artifact string, keys partition.Schema) (events.Verdict, error) {
	return c.Send(ctx, &events.Declare{Artifact: artifact, Keys: keys})
}

// Delete withdraws one version. Its partition falls back to the one before.
func (c *Client) Delete(ctx context.Context, artifact, version, reason string) (events.Verdict, error) {
	return c.Send(ctx, &events.Delete{Artifact: artifact, Version: version, Reason: reason})
}

// SendBatch sends any number of requests in order, in as few batches as the
// limits allow, and returns a verdict for each. Rejections are verdicts here,
// not errors. With an error come the verdicts of the batches that were stored.
func (c *Client) SendBatch(ctx context.Context, requests []events.Request) ([]events.Verdict, error) {
	return Collect(c.SendAll(ctx, slices.Values(requests)))
}

// SendAll is [Client.SendBatch] for more requests than are worth holding in memory.
func (c *Client) SendAll(ctx context.Context, requests iter.Seq[events.Request]) iter.Seq2[events.Verdict, error] {
	identified := func(yield func(events.Request) bool) {
		for request := range requests {
			events.Identify(request)
			if !yield(request) {
				return
			}
		}
	}
	return c.postAll(ctx, identified, nil)
}

// JudgeAll returns what [Client.SendAll] would, and changes nothing. Each request sees the
// effects of the earlier ones in its batch, but not those of earlier batches.
func (c *Client) JudgeAll(ctx context.Context, requests iter.Seq[events.Request]) iter.Seq2[events.Verdict, error] {
	return c.postAll(ctx, requests, dryRun())
}

func (c *Client) postAll(ctx context.Context, requests iter.Seq[events.Request], query url.Values) iter.Seq2[events.Verdict, error] {
	return func(yield func(events.Verdict, error) bool) {
		for batch := range batches(requests) {
			verdicts, err := c.postBatch(ctx, batch, query)
			if err != nil {
				yield(events.Verdict{}, err)
				return
			}
			for _, verdict := range verdicts {
				if !yield(verdict, nil) {
					return
				}
			}
		}
	}
}

// batch is requests as JSON lines, or else one request that cannot be sent.
type batch struct {
	lines   []byte
	count   int
	refusal error
}

func batches(requests iter.Seq[events.Request]) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		var open batch
		for request := range requests {
			line, err := events.EncodeRequest(request)
			if len(line) > events.MaxRequestBytes {
				err = events.TooLarge("the request is past the limit of %s (%d bytes)", events.FormatBytes(events.MaxRequestBytes), events.MaxRequestBytes)
			}
			full := open.count == events.MaxBatchRequests || len(open.lines)+len(line) >= events.MaxBatchBytes
			if open.count > 0 && (full || err != nil) {
				if !yield(open) {
					return
				}
				open = batch{lines: make([]byte, 0, len(open.lines))}
			}
			if err == nil {
				open.lines, open.count = append(append(open.lines, line...), '\n'), open.count+1
			} else if !yield(batch{refusal: err}) {
				return
			}
		}
		if open.count > 0 {
			yield(open)
		}
	}
}

func (c *Client) postBatch(ctx context.Context, b batch, query url.Values) ([]events.Verdict, error) {
	if b.refusal != nil {
		return []events.Verdict{events.Reject(b.refusal)}, nil
	}
	page, err := fetch[events.Page[events.Verdict]](ctx, c, call{method: http.MethodPost, path: route("events", "batch"), query: query, body: b.lines})
	if err == nil && len(page.Items) != b.count {
		err = fmt.Errorf("a batch of %d requests was answered with %d verdicts", b.count, len(page.Items))
	}
	return page.Items, err
}

// KeyRequests cuts a list of keys into requests that fit the size limit.
// request makes the [events.KeysAdd] or [events.KeysRemove] for one part.
func KeyRequests(keys []string, request func(part []string) events.Request) []events.Request {
	const room = events.MaxRequestBytes - 1024 // less the other fields
	var requests []events.Request
	start, size := 0, 0
	for i, key := range keys {
		quoted, _ := jsontext.AppendQuote(nil, key) // invalid text is reported when the request is encoded
		if size += len(quoted) + 1; size > room && i > start {
			requests = append(requests, request(keys[start:i]))
			start, size = i, len(quoted)+1
		}
	}
	if start < len(keys) {
		requests = append(requests, request(keys[start:]))
	}
	return requests
}
