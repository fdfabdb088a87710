package writer

import (
	"log/slog"
	"sync"
	"time"
)

const (
	// maxClockStep is the largest change of the machine's clock that the ledger follows at once.
	maxClockStep = time.Minute
	// clockProbation is how long a larger change must last before the ledger follows it.
	clockProbation = 10 * time.Minute
)

// Instant is one reading of a clock.
type Instant struct {
	// Time is the date and time, which may be set forward or back.
	Time time.Time
	// Elapsed counts from some fixed point on this machine, and cannot be set.
	Elapsed time.Duration
}

// SystemClock reads the machine's clock.
func SystemClock() Instant { return Instant{time.Now().UTC(), sinceBoot()} }

// Clock is the ledger's time. It is the machine's, except after a far jump:
// then it goes on at its own pace until the machine's clock returns, or has
// stayed where it is for long enough to be a correction. The time of events can
// never go back, so a jump that was followed at once could not be undone.
type Clock struct {
	system func() Instant
	logger *slog.Logger

	mutex sync.Mutex
	// origin is the ledger's time at an Elapsed of 0.
	origin time.Time
	// skew is how far the machine's clock is ahead while it is not followed, which it has been since jumped.
	skew, jumped time.Duration
}

// NewClock returns a clock that starts at the system's time.
func NewClock(system func() Instant, logger *slog.Logger) *Clock {
	now := system()
	return &Clock{system: system, logger: logger, origin: now.Time.Add(-now.Elapsed)}
}

// Now reads the ledger's time.
func (c *Clock) Now() Instant {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := c.system()
	own := c.origin.Add(now.Elapsed)
	switch skew := now.Time.Sub(own); {
	case skew.Abs() <= maxClockStep:
	case (skew - c.skew).Abs() > maxClockStep:
		c.skew, c.jumped = skew, now.Elapsed
		c.logger.Warn("the machine's clock differs from the ledger's time, which will not follow it yet", "by", skew.Round(time.Second), "for", clockProbation)
		fallthrough
	case now.Elapsed-c.jumped < clockProbation:
		return Instant{own, now.Elapsed}
	default:
		c.logger.Warn("the ledger's time now follows the machine's clock", "by", skew.Round(time.Second))
	}
	c.origin, c.skew = now.Time.Add(-now.Elapsed), 0
	return now
}

// Agree sets the clock by the writer's. A server whose own clock is far off
// then answers reads as the writer does, and keeps that time if it takes over.
func (c *Clock) Agree(writer time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := c.system()
	c.origin, c.jumped = writer.Add(-now.Elapsed), now.Elapsed
}

// Skew is how far the machine's clock is ahead of the ledger's time.
func (c *Clock) Skew() time.Duration {
	c.Now()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.skew
}
