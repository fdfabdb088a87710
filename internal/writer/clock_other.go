//go:build !linux && !darwin

package writer

import "time"

var started = time.Now()

func sinceBoot() time.Duration { return time.Since(started) }
