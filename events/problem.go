package events

import (
	"errors"
	"fmt"
	"net/http"
)

// Problem is an error that the caller can act on, in the shape of RFC 9457.
// Any other error is the server's own failure.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// Problemf makes a Problem with an HTTP status.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Malformed is a request that can never succeed as written (400).
func Malformed(format string, args ...any) error {
	return Problemf(http.StatusBadRequest, format, args...)
}

// Unknown names something that the ledger does not hold (404).
func Unknown(format string, args ...any) error {
	return Problemf(http.StatusNotFound, format, args...)
}

// Conflict contradicts what the ledger holds (409).
func Conflict(format string, args ...any) error {
	return Problemf(http.StatusConflict, format, args...)
}

// TooLarge is input past a stated limit (413).
func TooLarge(format string, args ...any) error {
	return Problemf(http.StatusRequestEntityTooLarge, format, args...)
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
