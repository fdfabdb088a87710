package triggers_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

const firstOfAugust = `"where":{"day":{"from":"2026-08-01","to":"2026-08-05"}}`

func TestABackfillTakesMissingStaleFailedOrAll(t *testing.T) {
	s := start(t)
	s.daily(`,"attempts":1`, "raw", "clean")
	s.publishAll("raw", days("2026-08-01", 3))
	s.build("clean")
	s.build("clean")
	s.finish(s.claim("clean"), false)
	s.publishAll("raw", []string{"day=2026-08-02", "day=2026-08-04"}, `"quiet":true`)
	for only, want := range map[string][]int{"missing": {2, 1}, "stale": {1, 0}, "failed": {1, 0}, "all": {4, 1}} {
		plan := s.backfill(`"trigger":"clean","dry_run":true,"only":"` + only + `",` + firstOfAugust)
		equal(t, only, []int{plan.Partitions, plan.NotReady}, want)
	}
	equal(t, "backfills after dry runs", len(list[events.Backfill](s, "/v1/backfills")), 0)

	backfill := s.backfill(`"id":"once","trigger":"clean",` + firstOfAugust)
	equal(t, "not ready", keysText(backfill.NotReadySample), "day=2026-08-05")
	equal(t, "sent again", s.backfill(`"id":"once","trigger":"clean",`+firstOfAugust).ID, backfill.ID)
	again := s.backfill(`"trigger":"clean",` + firstOfAugust)
	equal(t, "asked again", []int{again.Runs, again.Underway}, []int{0, 2})
	s = s.restart()
	s.build("clean")
	s.build("clean")
	backfill = get[events.Backfill](s, "/v1/backfills/"+backfill.ID)
	equal(t, "progress", []any{backfill.State, backfill.Progress[events.Succeeded]}, []any{"done", 2})
}

func TestBackfillStrategies(t *testing.T) {
	s := start(t)
	s.declare("raw", `{"day":"day","region":"string"}`)
	s.declare("clean", `{"day":"day","region":"string"}`)
	for _, day := range days("2026-08-01", 3) {
		s.publishAll("raw", []string{day + " region=us", day + " region=eu"})
	}
	s.set("clean", `"output":"clean","inputs":[{"artifact":"raw"}]`)
	for strategy, runs := range map[string]int{
		`"per_partition"`: 6, `"single"`: 1, `"single-run"`: 1, `["region"]`: 2, `"per_key","by":["day"]`: 3, `["day","region"]`: 6,
	} {
		plan := s.backfill(`"trigger":"clean","dry_run":true,"strategy":` + strategy)
		equal(t, strategy, []int{plan.Partitions, plan.Runs}, []int{6, runs})
	}
	s.backfill(`"trigger":"clean","strategy":["region"]`)
	run := s.claim("clean")
	equal(t, "inputs", names(run.Inputs[0].Versions), []string{"raw day=2026-08-01 region=eu", "raw day=2026-08-02 region=eu", "raw day=2026-08-03 region=eu"})
}

func TestBackfillsThatCannotWorkAreRefused(t *testing.T) {
	s := start(t)
	s.declare("minutes", `{"at":{"kind":"interval","seconds":60,"start":"2020-01-01"}}`)
	s.set("load", `"output":"minutes","inputs":[]`)
	const week = `"where":{"at":{"from":"2020-01-01","to":"2020-01-08"}}`
	for members, saying := range map[string]string{
		`"only":"new"`: "only", `"strategy":"fast"`: "strategy", `"strategy":[]`: "names of keys", `"by":["region"]`: "no key",
		`"where":{"day":"x"}`: "day", `"strategy":"single","by":["at"]`: "per_key", `"strategy":"single",` + week: "limit of 10,000",
	} {
		s.refuses("/v1/backfills", `{"trigger":"load",`+members+"}", http.StatusBadRequest, saying)
	}
	s.refuses("/v1/backfills", `{"trigger":"load"}`, http.StatusRequestEntityTooLarge, "limit of 1,000,000")
	s.refuses("/v1/backfills", `{"trigger":"typo"}`, http.StatusNotFound, "no trigger")
	s.hasRuns("load")
}

func TestABackfillYieldsAndCanBeCancelled(t *testing.T) {
	s := start(t)
	s.daily(`,"on_republish":"each"`, "raw", "clean")
	s.publishAll("raw", days("2024-01-01", 600), `"quiet":true`)
	backfill := s.backfill(`"trigger":"clean","concurrency":1`)
	equal(t, "first", keysText(s.claim("clean").Partitions), "day=2024-01-01")
	s.nothingToClaim("clean")

	s.publish("raw", "day=2026-08-01")
	run, _ := s.build("clean")
	equal(t, "a live run", run.Backfill, "")
	// One behind a backfill's run for its own partition does not wait for all the others.
	s.publish("raw", "day=2025-06-01")
	for _, want := range []string{backfill.ID, ""} {
		run, _ = s.build("clean")
		equal(t, "in its turn", []string{keysText(run.Partitions), run.Backfill}, []string{"day=2025-06-01", want})
	}

	post[events.Verdict](s, "/v1/backfills/"+backfill.ID+"/cancel", "")
	s.nothingToClaim("clean")
	ledgertest.Eventually(t, "its runs to be cancelled", func() bool {
		return get[events.Backfill](s, "/v1/backfills/"+backfill.ID).Progress[events.Cancelled] == 599
	})
}

func TestADeleteCostsAWideRunOnlyThatPartition(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.publishAll("raw", days("2026-08-01", 2), `"quiet":true`)
	bad := s.publish("raw", "day=2026-08-03", `"quiet":true`)
	s.backfill(`"trigger":"clean","strategy":"single_run"`)
	s.delete(bad)
	s.hasRuns("clean", "cancelled day=2026-08-01, day=2026-08-02, day=2026-08-03", "waiting day=2026-08-01, day=2026-08-02")
}

func TestABackfillWithoutAnOutputGoesByRuns(t *testing.T) {
	s := start(t)
	s.publishAll("raw", []string{"n=1 env=prod", "n=2 env=prod", "n=3 env=test"})
	s.set("notify", `"inputs":[{"artifact":"raw","where":{"env":"prod"}}]`)
	equal(t, "missing", s.backfill(`"trigger":"notify"`).Runs, 2)
	s.finish(s.claim("notify"), true)
	s.finish(s.claim("notify"), true)
	s.publish("raw", "n=2 env=prod", `"quiet":true`)
	for only, want := range map[string]int{"missing": 0, "stale": 1, "failed": 0, "all": 2} {
		equal(t, only, s.backfill(fmt.Sprintf(`"trigger":"notify","dry_run":true,"only":%q`, only)).Runs, want)
	}
}
