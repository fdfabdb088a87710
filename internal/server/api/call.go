package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/quota"
	"github.com/partledger/partledger/partition"
)

// selectionParams stands in a route's Params for p.KEY, from.KEY and to.KEY.
const selectionParams = "p.KEY"

var (
	repeatableParams = []string{selectionParams, "type", "arg", "path"}

	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
)

// call is one request being answered.
type call struct {
	server   *Server
	response http.ResponseWriter
	request  *http.Request
	params   url.Values
	// caller is nil on a public route.
	caller *access.Caller
	holder quota.Holder
	held   leases
	// selection is set on routes that take one.
	selection partition.Selection
}

func (c *call) ctx() context.Context { return c.request.Context() }

func (c *call) path(name string) string { return c.request.PathValue(name) }

// waitContext returns a context for waiting, which also ends when the server
// closes or the caller's token is revoked.
func (c *call) waitContext() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c.ctx())
	stopClosing, stopRevoked := context.AfterFunc(c.server.Closing, cancel), context.AfterFunc(c.caller.Valid(), cancel)
	return ctx, func() { stopClosing(); stopRevoked(); cancel() }
}

// parseParams refuses what the route does not take, so that a typo never widens an answer.
func (c *call) parseParams(known []string) (err error) {
	if c.request.URL.RawQuery == "" {
		return nil
	}
	if c.params, err = url.ParseQuery(c.request.URL.RawQuery); err != nil {
		return events.Malformed("the query string: %v", err)
	}
	selects := false
	for name, values := range c.params {
		kind := name
		if prefix, _, dotted := strings.Cut(name, "."); dotted && (prefix == "p" || prefix == "from" || prefix == "to") {
			kind, selects = selectionParams, true
		}
		if !slices.Contains(known, kind) {
			return events.Malformed("unknown query parameter %q; this route takes %v", name, known)
		}
		if len(values) > 1 && !slices.Contains(repeatableParams, kind) {
			return events.Malformed("the query parameter %q is given %d times; it takes one value", name, len(values))
		}
	}
	if selects {
		if c.selection, err = partition.ParseQuery(c.params); err != nil {
			return events.Malformed("%v", err)
		}
	}
	return nil
}

// checkName refuses a name that nothing could have, where a read would otherwise find nothing.
func checkName(what, name string) error {
	if err := partition.CheckName(what, name); err != nil {
		return events.Malformed("%v", err)
	}
	return nil
}

// flag reads a parameter that is true or false.
func (c *call) flag(name string) (bool, error) {
	if !c.params.Has(name) {
		return false, nil
	}
	set, err := strconv.ParseBool(c.params.Get(name))
	if err != nil {
		return false, events.Malformed("%s: %q is not true or false", name, c.params.Get(name))
	}
	return set, nil
}

// number reads a whole-number parameter.
func (c *call) number(name string, fallback uint64) (uint64, error) {
	if !c.params.Has(name) {
		return fallback, nil
	}
	n, err := strconv.ParseUint(c.params.Get(name), 10, 48)
	if err != nil {
		return 0, events.Malformed("%s: %q is not a whole number", name, c.params.Get(name))
	}
	return n, nil
}

func (c *call) descending() (bool, error) {
	switch order := c.params.Get("order"); order {
	case "", "asc", "desc":
		return order == "desc", nil
	default:
		return false, events.Malformed("order: %q is not asc or desc", order)
	}
}

// body reads the request's body, refusing one past limit without reading it.
func (c *call) body(limit int64) ([]byte, error) {
	if size := c.request.ContentLength; size <= limit {
		if size < 0 {
			size = limit
		}
		if err := c.reserveBody(size); err != nil {
			return nil, err
		}
		body := bytes.NewBuffer(make([]byte, 0, max(c.request.ContentLength, 0)+bytes.MinRead))
		_, err := body.ReadFrom(http.MaxBytesReader(c.response, c.request.Body, limit))
		if err == nil {
			return events.TrimByteOrderMark(body.Bytes()), nil
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
			return nil, events.Malformed("the body could not be read: %v", err)
		}
	}
	return nil, events.TooLarge("the body is past the limit of %s (%d bytes)", events.FormatBytes(limit), limit)
}

// reply sends a value as JSON.
func (c *call) reply(status int, value any) error {
	var body answerBuffer
	if err := json.MarshalWrite(&body, value, json.Deterministic(true)); errors.Is(err, errAnswerTooLarge) {
		return errAnswerTooLarge
	} else if err != nil {
		return err
	}
	return c.replyRaw(status, body.held.Bytes())
}

func send(w http.ResponseWriter, status int, contentType []string, body []byte) {
	body = append(body, '\n')
	w.Header()["Content-Type"] = contentType
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	// net/http counts a short body by itself, and would send a long one in chunks.
	if len(body) > 1024 {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller has gone, and there is nobody to tell
}
