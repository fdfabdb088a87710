//go:build linux || darwin

package writer

import (
	"time"

	"golang.org/x/sys/unix"
)

// sinceBoot counts the time that the machine has slept, as Go's own monotonic
// clock does not. Waking from sleep must not look like a jump of the clock.
func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(bootClock, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}
