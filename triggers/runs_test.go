package triggers_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestAttemptsRunOutAndARetryGivesMore(t *testing.T) {
	s := start(t)
	s.daily(`,"attempts":2,"backoff_seconds":0.02`, "raw", "clean")
	s.publish("raw", "day=2026-08-01")
	s.finish(s.claim("clean"), false)
	waiting := s.runs("clean")[0]
	run := s.claim("clean")
	if run.Attempt != 2 || run.Updated.Before(waiting.NotBefore) || !waiting.NotBefore.After(waiting.Updated) {
		t.Fatalf("attempt %d began at %s, after a backoff until %s", run.Attempt, run.Updated, waiting.NotBefore)
	}
	s.finish(run, false)
	s.hasRuns("clean", "failed day=2026-08-01")
	equal(t, "failed cells", get[events.Coverage](s, "/v1/artifacts/clean/coverage?p.day=2026-08-01").Failed, int64(1))

	post[events.Verdict](s, "/v1/runs/"+run.ID+"/retry", "")
	again := s.claim("clean")
	equal(t, "retried", []any{again.ID, again.Attempt, again.Attempts}, []any{run.ID, 3, 4})
	equal(t, "running cells", get[events.Coverage](s, "/v1/artifacts/clean/coverage?p.day=2026-08-01").Running, int64(1))
	equal(t, "as it was", get[events.Run](s, fmt.Sprintf("/v1/runs/%s?as_of=%d", run.ID, run.Created)).State, events.Waiting)

	post[events.Verdict](s, "/v1/runs/"+run.ID+"/cancel", "")
	s.refuses("/v1/runs/"+run.ID+"/heartbeat", `{"attempt":3}`, http.StatusConflict, "cancelled")
	equal(t, "its publish", s.publish("clean", "day=2026-08-01", cite(again)).Status, events.Flagged)
	s.publish("raw", "day=2026-08-01")
	s.settle()
	s.refuses("/v1/runs/"+run.ID+"/retry", "", http.StatusConflict, "a later run")
}

func TestADeadWorkersLastAttemptFails(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}],"attempts":1,"lease_seconds":0.02`)
	s.publish("raw", "")
	s.settle()
	s.claimWithin("notify", "")
	ledgertest.Eventually(t, "the lease to end", func() bool { return len(list[events.Run](s, "/v1/runs?state=failed")) == 1 })
	equal(t, "error", s.runs("notify")[0].Error, "attempt 1 lost its lease: no heartbeat came for 20ms")
}

func TestARetriedAttemptNeverStartsOnADeletedInput(t *testing.T) {
	s := start(t)
	s.daily(`,"backoff_seconds":0.001`, "raw", "clean")
	landed := s.publish("raw", "day=2026-08-01")
	run := s.claim("clean")
	s.delete(landed)
	s.settle()
	s.finish(run, false)
	ledgertest.Eventually(t, "the run to be cancelled", func() bool {
		s.nothingToClaim("clean")
		return s.runs("clean")[0].State == events.Cancelled
	})
}

func TestAClaimSentAgainGetsTheSameRun(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}]`)
	s.publishAll("raw", []string{"n=1", "n=2"})
	first := s.claimWithin("notify", "wait=1m&id=once")
	equal(t, "again", s.claimWithin("notify", "id=once").ID, first.ID)
	s.hasRuns("notify", "running n=1", "waiting n=2")
}

func TestHeartbeatsIdlePollsAndDryRunsWriteNothing(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}],"concurrency":2`)
	s.set("idle", `"inputs":[{"artifact":"other"}]`)
	s.publishAll("raw", []string{"n=1", "n=2"})
	run := s.claim("notify")
	s.settle()
	before := get[events.Head](s, "/v1/head")
	post[events.Verdict](s, "/v1/runs/"+run.ID+"/heartbeat", `{"attempt":1}`)
	equal(t, "idle", s.claimWithin("idle", "wait=20ms") == nil, true)
	for _, kind := range []string{"run.claim", "trigger.remove"} {
		equal(t, kind, post[events.Verdict](s, "/v1/events?dry_run=true", `{"type":"`+kind+`","trigger":"notify"}`).Status, events.Applied)
	}
	equal(t, "head", get[events.Head](s, "/v1/head").Hash, before.Hash)
	equal(t, "next", keysText(s.claim("notify").Partitions), "n=2")
}

func TestBadRequestsAboutRunsNameTheirCause(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.refuses("/v1/triggers/clean/claim?wait=soon", "", 400, "wait")
	s.refuses("/v1/runs/nothing/finish", `{"attempt":1,"ok":true}`, 404, "no run")
	s.refuses("/v1/runs/nothing/heartbeat", `{}`, 400, "attempt is required")
	s.refuses("/v1/runs/nothing/finish", `{"attempt":1,"okay":true}`, 400, "okay")
	s.refuses("/v1/events", publication("clean", "day=2026-08-01", `"run":"nothing"`), 404, "no run")
	for path, want := range map[string]int{
		"/v1/runs?state=done": 400, "/v1/runs?trigger=typo": 404, "/v1/runs?backfill=typo": 404, "/v1/triggers/clean/explain": 400,
		"/v1/triggers/clean/explain?p.day=soon": 400,
	} {
		status, _ := s.Do(http.MethodGet, path, "")
		equal(t, path, status, want)
	}
}

func TestRunsSurviveARestartAndTheLossOfTheIndex(t *testing.T) {
	s := start(t)
	s.daily(`,"concurrency":1`, "raw", "clean")
	s.publishAll("raw", days("2026-08-01", 3))
	s.build("clean")
	running := s.claim("clean")
	for _, loseIndex := range []bool{false, true} {
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		if loseIndex {
			if err := os.RemoveAll(filepath.Join(s.Config.Data, "index")); err != nil {
				t.Fatal(err)
			}
		}
		s = s.restart()
		s.hasRuns("clean", "succeeded day=2026-08-01", "running day=2026-08-02", "waiting day=2026-08-03")
		s.nothingToClaim("clean")
	}
	s.finish(running, true)
	equal(t, "next", keysText(s.claim("clean").Partitions), "day=2026-08-03")
	_, metrics := s.Do(http.MethodGet, "/metrics", "")
	if !strings.Contains(metrics, `ledger_runs{state="succeeded"} 2`) || !strings.Contains(metrics, "ledger_trigger_lag_events") {
		t.Error("the metrics do not count the runs")
	}
}

func TestTheNextWriterTakesOverTheRuns(t *testing.T) {
	first, second := startPair(t)
	first.set("notify", `"inputs":[{"artifact":"raw"}]`)
	first.publish("raw", "n=1")
	run := second.claim("notify")
	first.publish("raw", "n=2")
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	second.finish(run, true)
	second.hasRuns("notify", "succeeded n=1", "waiting n=2")
}

func TestRunsAreListedInPagesEitherWay(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}]`)
	s.publishAll("raw", []string{"n=1", "n=2", "n=3", "n=4"})
	s.claim("notify")
	s.settle()
	for query, want := range map[string]string{"limit=1": "1234", "limit=3&order=desc": "4321", "limit=2&state=waiting": "234", "state=running&order=desc": "1"} {
		got := ""
		for _, run := range list[events.Run](s, "/v1/runs?"+query) {
			got += run.Partitions[0].Get("n")
		}
		equal(t, query, got, want)
	}
}
