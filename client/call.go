package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

// ErrUnreachable is in the error of a call that no server answered. A write
// may have landed all the same; sending the same request again is safe.
var ErrUnreachable = errors.New("cannot reach the ledger")

// call is one HTTP request, which must be safe to send more than once.
type call struct {
	method string // default GET
	path   string // from [route]
	query  url.Values
	header http.Header
	body   []byte
	// upload replaces body with a stream of uploadSize bytes, opened afresh for each try.
	upload     func() (io.ReadCloser, error)
	uploadSize int64
	// timeout replaces the client's limit on one try.
	timeout time.Duration
}

// route joins a path under /v1. Each segment stays one segment, whatever it holds.
func route(segments ...string) string {
	path := "/v1"
	for _, segment := range segments {
		escaped := url.PathEscape(segment)
		if segment == "." || segment == ".." {
			escaped = strings.Repeat("%2E", len(segment))
		}
		path += "/" + escaped
	}
	return path
}

// fetch makes a call and decodes its answer.
func fetch[T any](ctx context.Context, c *Client, request call) (T, error) {
	var answer T
	_, body, err := c.read(ctx, request)
	if err != nil {
		return answer, err
	}
	return answer, decode(body, &answer)
}

// decode does not check for duplicate member names, because that check is much of the cost of a page.
func decode(body []byte, into any) error {
	if err := json.Unmarshal(body, into, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("the answer is not a ledger's; check the address: %w", err)
	}
	return nil
}

// read makes a call and returns all of its answer.
func (c *Client) read(ctx context.Context, request call) (response *http.Response, body []byte, err error) {
	err = c.retrying(ctx, func(base string) error {
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(request.timeout, c.timeout))
		defer cancel()
		if response, err = c.try(ctx, base, request); err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		buffer := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), 16<<20)+bytes.MinRead))
		if _, err := buffer.ReadFrom(response.Body); err != nil {
			return unreachable(base, err)
		}
		body = buffer.Bytes()
		return nil
	})
	return response, body, err
}

// stream makes a call whose request or answer is too long for a time limit.
// The caller closes the body.
func (c *Client) stream(ctx context.Context, request call) (response *http.Response, err error) {
	err = c.retrying(ctx, func(base string) error {
		response, err = c.try(ctx, base, request)
		return err
	})
	return response, err
}

// transientError is a failure that is worth a retry, on this server or another.
type transientError struct {
	error
	after time.Duration // from Retry-After
}

func (p transientError) Unwrap() error { return p.error }

func isTransient(err error) bool {
	_, ok := errors.AsType[transientError](err)
	return ok
}

// retrying calls try with one server after another, pausing between rounds. It stops at a
// success, at an error that is not transient, or when the retry budget is spent.
func (c *Client) retrying(ctx context.Context, try func(base string) error) error {
	began := time.Now()
	backoff := retry.Backoff{Min: 50 * time.Millisecond, Max: 2 * time.Second}
	for {
		var failure transientError
		var after time.Duration
		first := int(c.preferred.Load())
		for i := range c.urls {
			server := (first + i) % len(c.urls)
			err := try(c.urls[server])
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if !errors.As(err, &failure) {
				c.preferred.Store(int32(server))
				return err
			}
			after = max(after, failure.after)
		}
		pause := max(backoff.Next(), after)
		if time.Since(began)+pause > c.retryBudget() {
			return failure
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (c *Client) retryBudget() time.Duration {
	if c.answered.Load() {
		return cmp.Or(c.retryFor, defaultRetryFor)
	}
	return cmp.Or(c.retryFor, firstContactRetryFor)
}

// try sends a call to one server. Any status but 2xx is an error.
func (c *Client) try(ctx context.Context, base string, call call) (*http.Response, error) {
	request, err := c.newRequest(ctx, base, call)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, unreachable(base, err)
	}
	c.answered.Store(true)
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	problem := readProblem(response)
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return nil, transientError{problem, retry.After(response.Header)}
	}
	return nil, problem
}

func (c *Client) newRequest(ctx context.Context, base string, call call) (*http.Request, error) {
	address := base + call.path
	if len(call.query) > 0 {
		address += "?" + call.query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, call.method, address, bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	if call.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	maps.Copy(request.Header, call.header)
	if call.upload != nil {
		request.GetBody, request.ContentLength = call.upload, call.uploadSize
		request.Body, err = call.upload()
	}
	return request, err
}

func unreachable(base string, err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s: %w; to trust a private CA, set LEDGER_CA_FILE", base, err)
	}
	return transientError{error: fmt.Errorf("%w at %s: %w", ErrUnreachable, base, err)}
}

// readProblem decodes an error answer. If a proxy sent it, the problem names only the status.
func readProblem(response *http.Response) *events.Problem {
	// A rejected request's "status" is its verdict's, so it is not read.
	var document struct {
		Detail string    `json:"detail"`
		Began  time.Time `json:"began"`
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &document) != nil || document.Detail == "" {
		document.Detail = fmt.Sprintf("%s answered %s", response.Request.URL.Redacted(), response.Status)
	}
	problem := events.Problemf(response.StatusCode, "%s", document.Detail)
	problem.Began = document.Began
	return problem
}
