package events

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Problem is an error that the caller can act on, in the shape of RFC 9457.
// Any other error is the server's own failure.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Began is set where a wait has timed out. The next request passes it on, so that relative times keep their meaning.
	Began time.Time `json:"began,omitzero"`
}

func (p *Problem) Error() string { return p.Detail }

// The sorts of [Problem], to be matched with [errors.Is].
var (
	ErrMalformed   error = &Problem{Status: http.StatusBadRequest}
	ErrForbidden   error = &Problem{Status: http.StatusForbidden}
	ErrUnknown     error = &Problem{Status: http.StatusNotFound}
	ErrConflict    error = &Problem{Status: http.StatusConflict}
	ErrOvertaken   error = &Problem{Status: http.StatusPreconditionFailed}
	ErrTooLarge    error = &Problem{Status: http.StatusRequestEntityTooLarge}
	ErrBusy        error = &Problem{Status: http.StatusTooManyRequests}
	ErrUnavailable error = &Problem{Status: http.StatusServiceUnavailable}
)

// Is matches the sort of problem, such as [ErrConflict].
func (p *Problem) Is(target error) bool {
	sort, ok := target.(*Problem)
	return ok && sort.Detail == "" && sort.Status == p.Status
}

// IsProblem reports whether err is the caller's to act on, and not a failure of the server.
func IsProblem(err error) bool {
	_, ok := errors.AsType[*Problem](err)
	return ok
}

// Problemf makes a Problem with an HTTP status.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Malformed is a request that can never succeed as written (400).
func Malformed(format string, args ...any) error {
	return Problemf(http.StatusBadRequest, format, args...)
}

// Forbidden is beyond the caller's role or prefixes (403).
func Forbidden(format string, args ...any) error {
	return Problemf(http.StatusForbidden, format, args...)
}

// Unknown names something that the ledger does not hold (404).
func Unknown(format string, args ...any) error {
	return Problemf(http.StatusNotFound, format, args...)
}

// Conflict contradicts what the ledger holds (409).
func Conflict(format string, args ...any) error {
	return Problemf(http.StatusConflict, format, args...)
}

// Overtaken is a conditional request whose condition no longer holds (412). The caller should read again.
func Overtaken(format string, args ...any) error {
	return Problemf(http.StatusPreconditionFailed, format, args...)
}

// TooLarge is input past a stated limit (413).
func TooLarge(format string, args ...any) error {
	return Problemf(http.StatusRequestEntityTooLarge, format, args...)
}

// Busy is load past a stated limit (429). Nothing was done, so the caller may try again.
func Busy(format string, args ...any) error {
	return Problemf(http.StatusTooManyRequests, format, args...)
}

// Unavailable is a passing failure (503). A write may or may not have landed:
// send it again with the same version or id.
func Unavailable(format string, args ...any) error {
	return Problemf(http.StatusServiceUnavailable, format, args...)
}

// StatusOf is the HTTP status that err deserves: its Problem's, or else 500.
func StatusOf(err error) int {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status
	}
	return http.StatusInternalServerError
}
