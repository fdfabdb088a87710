package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events/redact"
)

const (
	maxAnswerBytes = 32 << 20
	maxDetailBytes = 1000
)

// api calls an orchestrator's JSON API, and renews its credentials when they are refused.
type api struct {
	name   string // of the product, for messages
	base   string
	header http.Header
	// renew returns headers with new credentials, which add to header.
	renew   func(context.Context) (http.Header, error)
	renewed atomic.Pointer[http.Header]
	http    *http.Client
}

// newAPI refuses an address that holds more than a host and a path, because runs link to it.
func newAPI(name, address string, header http.Header) (*api, error) {
	target, err := parseURL(name+"'s address", address)
	if err != nil {
		return nil, err
	}
	if target.User != nil || target.RawQuery != "" || target.Fragment != "" {
		return nil, fmt.Errorf("%s's address must hold no password or query, since runs link to it; give credentials in the environment", name)
	}
	a := &api{name: name, base: strings.TrimRight(target.String(), "/"), header: http.Header{}, http: newHTTPClient()}
	maps.Copy(a.header, header)
	a.renewed.Store(&http.Header{})
	return a, nil
}

// refusal is an answer other than 2xx.
type refusal struct {
	api    string
	status int
	detail string
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s answered %d %s: %s", r.api, r.status, http.StatusText(r.status), r.detail), ": ")
}

func hasStatus(err error, statuses ...int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, refused.status)
}

// orNoJob turns the orchestrator's own 404 into errNoJob. A proxy's 404, or one
// for an unknown route, says nothing of the job.
func orNoJob(err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusNotFound && refused.detail != "" && refused.detail != "Not Found" {
		return errNoJob
	}
	return err
}

// orRejected marks the answers that blame a job's parameters.
func orRejected(err error) error {
	if hasStatus(err, http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity) {
		return fmt.Errorf("%w: %w", errRejected, err)
	}
	return err
}

// call sends body and decodes into answer. Either may be nil.
func (a *api) call(ctx context.Context, method, path string, body, answer any) error {
	err := a.send(ctx, method, path, *a.renewed.Load(), body, answer)
	if !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden) {
		return err
	}
	credentials, failure := a.renew(ctx)
	if failure != nil {
		// Only the text is kept, so that the status of a login is never taken for the call's.
		return fmt.Errorf("%w; %s", err, failure.Error())
	}
	a.renewed.Store(&credentials)
	return a.send(ctx, method, path, credentials, body, answer)
}

func (a *api) send(ctx context.Context, method, path string, credentials http.Header, body, answer any) (err error) {
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body, json.Deterministic(true)); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.base+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, a.header)
	maps.Copy(request.Header, credentials)
	response, err := a.http.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", a.name, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	content, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s's answer: %w", a.name, err)
	case response.StatusCode/100 != 2:
		return &refusal{a.name, response.StatusCode, detailOf(content)}
	case answer != nil && json.Unmarshal(content, answer) != nil:
		return fmt.Errorf("%s does not answer as %s does; check the address", a.base, a.name)
	}
	return nil
}

// detailOf reads the cause from an error answer, where it is text or a list of fields at fault.
func detailOf(content []byte) string {
	var answer struct {
		Detail jsontext.Value `json:"detail"`
		// Prefect puts the faults of a request's fields here.
		ExceptionDetail jsontext.Value `json:"exception_detail"`
	}
	_ = json.Unmarshal(content, &answer) // a proxy's page has no detail
	var detail string
	if json.Unmarshal(answer.Detail, &detail) != nil {
		detail = string(answer.Detail) + string(answer.ExceptionDetail)
	}
	return redact.Shorten(detail, maxDetailBytes)
}
