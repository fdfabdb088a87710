// Package pace keeps long reads from taking every processor. Go looks at the
// network only every 10 ms while it has other work, so beside reads that left no
// processor idle, a publish would wait that long at each hop.
package pace

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/partledger/partledger/internal/retry"
)

const (
	// A read pays for its time after each slice, so one that is shorter never waits.
	slice = time.Millisecond
	// A slice that seems longer than this was spent waiting for a disk or a client.
	longestSlice = 20 * time.Millisecond
)

// Share is the processor time that some reads divide among themselves.
type Share struct{ nanoseconds *rate.Limiter }

// NewShare lets so many reads run at once, on average.
func NewShare(reads int) Share {
	return Share{rate.NewLimiter(rate.Limit(reads)*rate.Limit(time.Second), int(2*longestSlice))}
}

// Pay waits, at most until ctx ends, for as long as others need in return for some time that was used.
func (s Share) Pay(ctx context.Context, used time.Duration) {
	if delay := s.nanoseconds.ReserveN(time.Now(), int(min(used, longestSlice))).Delay(); delay > 0 {
		_ = retry.Sleep(ctx, delay) // The caller looks at ctx itself.
	} else {
		runtime.Gosched()
	}
}

// read may be worked on by several goroutines, which then pause together.
type read struct {
	Share
	mutex   sync.Mutex
	resumed time.Time
}

type readKey struct{}

// Join returns the context of one more read.
func (s Share) Join(ctx context.Context) context.Context {
	return context.WithValue(ctx, readKey{}, &read{Share: s})
}

// Pause pays for the time since the read's last pause, and returns the
// context's error. Work that has joined no share never waits.
func Pause(ctx context.Context) error {
	r, joined := ctx.Value(readKey{}).(*read)
	if !joined {
		return ctx.Err()
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if now := time.Now(); r.resumed.IsZero() {
		r.resumed = now
	} else if ran := now.Sub(r.resumed); ran >= slice {
		r.Pay(ctx, ran)
		r.resumed = time.Now()
	}
	return ctx.Err()
}

// One who stands back waits for so many times as long as Go's queue is, up to a limit.
const (
	standBackFactor  = 50
	longestStandBack = 250 * time.Millisecond
)

// StandBack costs nothing while a processor is free. Otherwise it waits, at most
// until ctx ends, so that a crowd of callers who all do so keeps Go's queue short.
func StandBack(ctx context.Context) {
	began := time.Now()
	if runtime.Gosched(); time.Since(began) >= slice/4 {
		_ = retry.Sleep(ctx, min(standBackFactor*time.Since(began), longestStandBack)) // The caller looks at ctx itself.
	}
}
