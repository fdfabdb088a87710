package triggers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
)

func (s server) lineage(of events.Verdict, query string) (upstream, downstream []string) {
	s.t.Helper()
	for cursor := ""; ; {
		page := get[events.Lineage](s, fmt.Sprintf("/v1/artifacts/%s/versions/%s/lineage?limit=1%s%s", of.Artifact, of.Version, query, cursor))
		upstream, downstream = append(upstream, names(page.Upstream)...), append(downstream, names(page.Downstream)...)
		if page.Next == "" {
			return upstream, downstream
		}
		cursor = "&cursor=" + page.Next
	}
}

func (s server) hasStale(artifact string, want ...string) {
	s.t.Helper()
	equal(s.t, "stale", names(list[events.Version](s, "/v1/artifacts/"+artifact+"/stale?limit=1")), want)
}

func parent(v events.Verdict) string {
	return fmt.Sprintf(`"parents":[{"artifact":%q,"version":%q}]`, v.Artifact, v.Version)
}

func TestLineageFollowsRunsAndParents(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.publish("raw", "day=2026-08-01", `"quiet":true`)
	raw := s.publish("raw", "day=2026-08-02", `"quiet":true`)
	s.backfill(`"trigger":"clean","strategy":"single_run"`)
	run, clean := s.build("clean")
	aside := s.publish("log", "", cite(run))
	chart := s.publish("chart", "", parent(clean))
	s.Post(`{"type":"trigger.remove","trigger":"clean"}`)

	up, down := s.lineage(clean, "")
	equal(t, "around clean", [][]string{up, down}, [][]string{{"raw day=2026-08-02"}, {"chart"}})
	up, _ = s.lineage(chart, "&depth=5")
	equal(t, "up from the chart", up, []string{"clean day=2026-08-02", "raw day=2026-08-02"})
	_, down = s.lineage(raw, "&depth=5")
	equal(t, "down from raw", down, []string{"clean day=2026-08-02", "chart"})
	_, down = s.lineage(raw, fmt.Sprint("&as_of=", clean.Position-1))
	equal(t, "before it was built", down, []string(nil))
	_, down = s.lineage(s.publish("raw", "day=2026-08-02"), "")
	equal(t, "down from a newer version", down, []string(nil))
	up, _ = s.lineage(aside, "")
	equal(t, "an artifact that is not the output", up, []string(nil))
}

func TestAnyArtifactInheritsFromATriggerWithoutAnOutput(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}]`)
	raw := s.publish("raw", "n=1")
	s.publish("summary", "", cite(s.claim("notify")))
	_, down := s.lineage(raw, "")
	equal(t, "downstream", down, []string{"summary"})
	s.hasStale("summary")
	s.delete(raw)
	s.hasStale("summary", "summary")
}

func TestALateCorrectionMakesItsOutputsStaleUntilTheyRunAgain(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.publishAll("raw", days("2026-08-01", 3))
	s.build("clean")
	s.build("clean")
	_, clean := s.build("clean")
	s.publish("chart", "", parent(clean))
	s.hasStale("clean")

	s.publishAll("raw", days("2026-08-02", 2))
	s.hasStale("clean", "clean day=2026-08-02", "clean day=2026-08-03")
	equal(t, "cells", get[events.Coverage](s, "/v1/artifacts/clean/coverage").Stale, int64(2))
	equal(t, "before", len(list[events.Version](s, fmt.Sprint("/v1/artifacts/clean/stale?as_of=", clean.Position))), 0)
	s.hasStale("chart")
	s.build("clean")
	s.build("clean")
	s.hasStale("clean")
	s.hasStale("chart", "chart")
}

func TestExplainSaysWhyAPartitionWaitsOrRan(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	says := func(ready bool, want string) {
		t.Helper()
		s.settle()
		if e := get[events.Explanation](s, "/v1/triggers/clean/explain?p.day=2026/8/1"); e.Ready != ready || !strings.Contains(e.Reason, want) {
			t.Errorf("ready is %t because %q; want %t and %q", e.Ready, e.Reason, ready, want)
		}
	}
	says(false, "it waits for 1 of 1 partitions of raw")
	s.publish("raw", "day=2026-08-01", `"quiet":true`)
	says(true, "a backfill would run it")
	s.Post(`{"type":"trigger.pause","trigger":"clean"}`)
	landed := s.publish("raw", "day=2026-08-01")
	says(true, "the trigger is paused")
	s.Post(`{"type":"trigger.resume","trigger":"clean"}`)
	says(true, "waits for a worker")
	s.build("clean")
	says(true, fmt.Sprintf("caused by the publish at position %d, succeeded", landed.Position))
	s.publish("raw", "day=2026-08-01", `"quiet":true`)
	says(true, "its inputs have changed since")
}
