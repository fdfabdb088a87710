// Package retry paces repeated tries.
package retry

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Backoff gives pauses that double from Min to Max, with jitter so that many
// callers do not return at once.
type Backoff struct {
	Min, Max time.Duration
	ceiling  time.Duration
}

// Next is the next pause.
func (b *Backoff) Next() time.Duration {
	b.ceiling = min(max(2*b.ceiling, b.Min), b.Max)
	return b.ceiling/2 + rand.N(b.ceiling/2+1)
}

// Reset starts again from Min.
func (b *Backoff) Reset() { b.ceiling = 0 }

// Sleep pauses for d, or until ctx ends, which is its only error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// After reads a Retry-After header, in seconds or as a date. It is zero without one.
func After(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
