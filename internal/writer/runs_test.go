package writer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
)

func (s *simulation) runsIn(state events.RunState) int {
	return int(must.Get(s.index.Current().RunCounts(index.AllRuns)).Of(state))
}

func TestAHandoversTimeOutGoesOnThroughAFailover(t *testing.T) {
	s := newScript(t, `{"type":"trigger.set","trigger":"t","attempts":1,"inputs":[{"artifact":"a"}]}`)
	s.consequences(`{"type":"publish","artifact":"a"}`)
	s.claim("t")
	attempt := events.AttemptRef{RunRef: events.RunRef{Run: s.attempts[0].ID}, Attempt: 1}
	s.require(&events.RunHandover{AttemptRef: attempt})
	pass := func(duration time.Duration) int {
		s.clock = s.clock.Add(duration)
		s.turn((*Group).Tend)
		return s.runsIn(events.Running)
	}
	pass(20 * time.Hour)
	s.crash()
	s.require(&events.RunHeartbeat{AttemptRef: attempt})
	s.skew = 48 * time.Hour
	s.require(&events.RunHandover{AttemptRef: attempt, HandoverSpec: events.HandoverSpec{URL: "https://jobs.example/1"}})
	if before, after := pass(4*time.Hour-time.Second), pass(time.Second); before != 1 || after != 0 {
		t.Errorf("%d runs were running just before 24 hours had passed, and %d after", before, after)
	}
}

func TestADelayMakesOneExecutionOfABurst(t *testing.T) {
	s := newScript(t, `{"type":"trigger.set","trigger":"t","on_republish":"latest","delay_seconds":60,"inputs":[{"artifact":"a"}]}`)
	// correct publishes every 45 seconds, and returns how many it took until a run could start.
	correct := func(most int) int {
		for n := 1; n <= most; n++ {
			s.consequences(`{"type":"publish","artifact":"a"}`)
			if s.clock = s.clock.Add(45 * time.Second); s.claim("t") {
				return n
			}
		}
		return 0
	}
	if n := correct(5); n != 0 {
		t.Fatalf("a run started after %d corrections of a burst", n)
	}
	if s.clock = s.clock.Add(15 * time.Second); !s.claim("t") {
		t.Fatal("no run started a minute after the burst")
	}
	s.require(&events.RunFinish{RunRef: events.RunRef{Run: s.attempts[0].ID}, OK: new(true)})
	if n := correct(100); n != 14 {
		t.Errorf("corrections that never paused got a run after %d, and not once ten minutes had passed", n)
	}
}

func TestRunsThatKeepCausingThemselvesAreStopped(t *testing.T) {
	for name, loop := range map[string]struct {
		// publishes holds, for each trigger, what its job publishes.
		publishes map[string][]string
		uncited   bool
	}{
		"its own input":       {publishes: map[string][]string{"a": {"a"}}},
		"citing no run":       {publishes: map[string][]string{"a": {"a"}}, uncited: true},
		"twice in each run":   {publishes: map[string][]string{"a": {"a", "a"}}},
		"through another job": {publishes: map[string][]string{"a": {"b"}, "b": {"a"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, `{"type":"trigger.set","trigger":"a","inputs":[{"artifact":"a"}]}`, `{"type":"trigger.set","trigger":"b","inputs":[{"artifact":"b"}]}`)
			s.consequences(`{"type":"publish","artifact":"a"}`)
			for s.claim("a") || s.claim("b") {
				if len(s.attempts) > 2*events.MaxRunDepth {
					t.Fatal("the runs go on")
				}
				run := s.attempts[len(s.attempts)-1]
				for _, artifact := range loop.publishes[run.Trigger] {
					publish := &events.Publish{Artifact: artifact, Run: run.ID}
					if loop.uncited {
						publish.Run = ""
					}
					s.require(publish)
				}
				s.require(&events.RunFinish{RunRef: events.RunRef{Run: run.ID}, OK: new(true)})
				s.catchUp()
			}
			if failed := s.runsIn(events.Failed); failed == 0 || len(s.attempts) < events.MaxRunDepth {
				t.Errorf("%d runs failed after %d executions", failed, len(s.attempts))
			}
			if s.consequences(`{"type":"publish","artifact":"a"}`); !s.claim("a") {
				t.Error("a new landing did not run")
			}
		})
	}
}

func TestBusyProducersAndPagingJobsAreNoLoop(t *testing.T) {
	s := newScript(t, `{"type":"trigger.set","trigger":"t","on_republish":"latest","inputs":[{"artifact":"a"}]}`)
	publish := func(n int, members ...string) {
		s.consequences(fmt.Sprintf(`{"type":"publish","artifact":"a","partitions":{"n":"%d"}%s}`, n, strings.Join(members, "")))
	}
	publish(0)
	for n := range 2*events.MaxRunDepth + 20 {
		if !s.claim("t") {
			t.Fatalf("run %d did not come", n)
		}
		run := s.attempts[n]
		if n < events.MaxRunDepth+10 {
			publish(0)
			publish(0)
		} else {
			publish(n, `,"run":"`, run.ID, `"`)
		}
		s.require(&events.RunFinish{RunRef: events.RunRef{Run: run.ID}, OK: new(true)})
	}
}
