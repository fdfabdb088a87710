package triggers_test

import (
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
)

func TestOlderInputsNeverReplaceTheOutputOfNewer(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.publish("raw", "day=2026-08-01")
	old := s.claim("clean")
	s.finish(old, true)
	s.publish("raw", "day=2026-08-01")
	newer, _ := s.build("clean")
	if verdict := s.publish("clean", "day=2026-08-01", cite(old)); !verdict.Flagged || !strings.Contains(verdict.Reason, newer.ID) {
		t.Errorf("the old job's publish got %+v", verdict)
	}
	s.publish("clean", "day=2026-08-01")
	equal(t, "behind a version that cites no run", s.publish("clean", "day=2026-08-01", cite(old)).Status, events.Flagged)
	equal(t, "the newer run again", s.publish("clean", "day=2026-08-01", cite(newer)).Status, events.Landed)
}

func TestARevisionMakesOutputsStaleAndRunsNothing(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.publishAll("raw", days("2026-08-01", 2))
	s.build("clean")
	s.daily(`,"revision":"2"`, "raw", "clean")
	equal(t, "stale", s.staleOf("clean"), []string{"clean day=2026-08-01"})
	s.hasRuns("clean", "succeeded day=2026-08-01", "waiting day=2026-08-02")
	s.build("clean")
	s.backfill(`"trigger":"clean","only":"stale","order":"newest"`)
	run, _ := s.build("clean")
	equal(t, "the first to run again", []string{keysText(run.Partitions), run.Revision}, []string{"day=2026-08-02", "2"})
	s.build("clean")
	equal(t, "stale afterwards", len(s.staleOf("clean")), 0)

	s.set("notify", `"inputs":[{"artifact":"raw"}]`)
	s.publish("raw", "day=2026-08-01")
	s.finish(s.claim("notify"), true)
	s.set("notify", `"inputs":[{"artifact":"raw"}],"revision":"2"`)
	equal(t, "without an output", s.backfill(`"trigger":"notify","only":"stale"`).Runs, 1)
}
