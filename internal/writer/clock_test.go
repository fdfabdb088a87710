package writer

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
)

func TestTheLedgersTimeOutwaitsAJump(t *testing.T) {
	const day = 24 * time.Hour
	var elapsed, skew time.Duration
	clock := NewClock(func() Instant { return Instant{firstHour.Add(elapsed + skew), elapsed} }, slog.New(slog.DiscardHandler))
	for i, step := range []struct{ pass, skew, want time.Duration }{
		{time.Second, 20 * time.Second, 20 * time.Second},
		{time.Second, day, 20 * time.Second},
		{9 * time.Minute, day, 20 * time.Second},
		{time.Second, 0, 0},
		{time.Hour, -day, 0},
		{9 * time.Minute, day, 0},
		{9 * time.Minute, day, 0},
		{time.Minute, day, day},
	} {
		elapsed, skew = elapsed+step.pass, step.skew
		if got := clock.Now().Time.Sub(firstHour.Add(elapsed)); got != step.want || clock.Skew() != skew-got {
			t.Errorf("step %d: the ledger is ahead by %s, want %s; the skew is %s", i, got, step.want, clock.Skew())
		}
	}
	// A standby keeps the writer's time for as long as it hears of it.
	for range 3 {
		clock.Agree(firstHour.Add(elapsed))
		if elapsed += 9 * time.Minute; !clock.Now().Time.Equal(firstHour.Add(elapsed)) {
			t.Errorf("a standby whose clock is a day ahead reads %s", clock.Now().Time)
		}
	}
}

// A server that starts with its clock ahead cannot tell that from an outage, so its commit does get into the log.
func TestLeasesAndBackoffsCountElapsedTime(t *testing.T) {
	s := newScript(t, `{"type":"trigger.set","trigger":"t","backoff_seconds":60,"inputs":[{"artifact":"a"}]}`)
	s.skew = 24 * time.Hour
	s.consequences(`{"type":"publish","artifact":"a"}`)
	s.skew = 0
	s.claim("t")
	pass := func(duration time.Duration) string {
		s.clock = s.clock.Add(duration)
		s.turn((*Group).Tend)
		return fmt.Sprint(s.claim("t"), " ", s.seen[string(events.KindRunExpire)])
	}
	if got := fmt.Sprint(pass(29*time.Second), ", ", pass(2*time.Second), ", ", pass(59*time.Second), ", ", pass(2*time.Second)); got != "false 0, false 1, false 1, true 1" {
		t.Errorf("claims and expiries went %s", got)
	}
}
