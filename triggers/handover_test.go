package triggers_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

// tell posts a request about a run, such as "handover".
func (s server) tell(run *events.Run, verb, body string) events.Verdict {
	s.t.Helper()
	return post[events.Verdict](s, "/v1/runs/"+run.ID+"/"+verb, body)
}

func (s server) reread(run *events.Run) *events.Run {
	s.t.Helper()
	return new(get[events.Run](s, "/v1/runs/"+run.ID))
}

func (s server) jobsOf(trigger string) []events.Run {
	s.t.Helper()
	return list[events.Run](s, "/v1/runs?handed_over=true&order=desc&trigger="+trigger)
}

func TestAHandedOverRunEndsWithItsJob(t *testing.T) {
	s := start(t)
	s.daily(`,"backoff_seconds":0.001`, "raw", "clean")
	s.publish("raw", "day=2026-08-01")
	run := s.claim("clean")
	s.tell(run, "handover", `{"attempt":1}`)
	s.tell(run, "handover", `{"attempt":1,"url":"https://airflow.example/runs/1"}`)
	equal(t, "a repeat", s.tell(run, "handover", `{"attempt":1,"url":"https://airflow.example/runs/1"}`).Status, events.Unchanged)
	s.publish("clean", "day=2026-08-01", cite(run))

	s = s.restart()
	jobs := s.jobsOf("clean")
	equal(t, "after a restart", []any{len(jobs), jobs[0].HandedOver(), jobs[0].URL}, []any{1, true, "https://airflow.example/runs/1"})
	s.tell(run, "finish", `{"ok":false,"error":"the job failed"}`)
	equal(t, "jobs once it has failed", len(s.jobsOf("clean")), 0)
	again := s.claim("clean")
	equal(t, "the retry", []any{again.Attempt, again.HandedOver(), again.Handover.Attempt}, []any{2, false, 1})
	s.tell(run, "finish", `{"ok":true}`)
	equal(t, "the first attempt's output counts", s.reread(run).NoOutput, false)
	equal(t, "a handover after the end", s.tell(run, "handover", `{"attempt":2}`).Status, events.Unchanged)
	s.hasRuns("clean", "succeeded day=2026-08-01")
}

func TestACorrectionWaitsForTheSlowJob(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.publish("raw", "day=2026-08-01")
	slow := s.claim("clean")
	s.tell(slow, "handover", `{"attempt":1,"until_landed":true}`)
	s.publish("raw", "day=2026-08-01")
	s.nothingToClaim("clean")
	s.publish("clean", "day=2026-08-01")
	_, corrected := s.build("clean")
	equal(t, "the latest", list[events.Version](s, "/v1/artifacts/clean/partitions")[0].ID, corrected.Version)
	s.hasRuns("clean", "succeeded day=2026-08-01", "succeeded day=2026-08-01")
}

func TestLandingsEndAWebhooksRun(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	s.publishAll("raw", days("2026-08-01", 3), `"quiet":true`)
	s.publishAll("clean", days("2026-08-01", 3))
	s.backfill(`"trigger":"clean","only":"all","strategy":"single_run","where":{"day":{"from":"2026-08-01","to":"2026-08-03"}}`)
	run := s.claim("clean")
	s.publish("raw", "day=2026-08-04")
	other := s.claim("clean")

	s.publish("clean", "day=2026-08-01", cite(run))
	s.tell(run, "handover", `{"attempt":1,"until_landed":true}`)
	s.publish("clean", "day=2026-08-03", cite(other))
	s = s.restart()
	s.publish("clean", "day=2026-08-02")
	equal(t, "with one partition landed only by another run", s.reread(run).State, events.Running)
	s.publish("clean", "day=2026-08-03")
	equal(t, "with all landed", s.reread(run).State, events.Succeeded)

	s.publish("clean", "day=2026-08-04")
	s.tell(other, "handover", `{"attempt":1,"until_landed":true}`)
	equal(t, "a receiver that published before it answered", s.reread(other).State, events.Succeeded)
	equal(t, "jobs", len(s.jobsOf("clean")), 0)
}

func TestAJobOutlivesItsAttemptUntilItIsStopped(t *testing.T) {
	s := start(t)
	s.daily(`,"attempts":1`, "raw", "clean")
	s.publishAll("raw", days("2026-08-01", 2))
	cancelled, slow := s.claim("clean"), s.claim("clean")
	s.tell(cancelled, "handover", `{"attempt":1}`)
	s.tell(cancelled, "heartbeat", `{"attempt":1}`)
	s.tell(cancelled, "cancel", "")
	s.refuses("/v1/runs/"+cancelled.ID+"/heartbeat", `{"attempt":1}`, http.StatusConflict, "cancelled")
	s.refuses("/v1/runs/"+cancelled.ID+"/finish", `{"ok":true}`, http.StatusConflict, "no attempt to finish")
	s.tell(slow, "handover", `{"attempt":1,"timeout_seconds":0.02}`)
	ledgertest.Eventually(t, "the time-out", func() bool { return s.reread(slow).State == events.Failed })
	equal(t, "error", s.reread(slow).Error, "attempt 1 timed out: its job had not ended 20ms after the handover")

	for left := 2; left > 0; left-- {
		jobs := s.jobsOf("clean")
		equal(t, "jobs to stop", []any{len(jobs), jobs[0].HandedOver()}, []any{left, false})
		s.tell(&jobs[0], "release", `{"attempt":1,"reason":"stopped"}`)
	}
	equal(t, "jobs", len(s.jobsOf("clean")), 0)
	s.hasRuns("clean", "cancelled day=2026-08-01", "failed day=2026-08-02")
}

func TestGivingARunBackCostsNoAttempt(t *testing.T) {
	s := start(t)
	s.daily(`,"attempts":1`, "raw", "clean")
	s.publish("raw", "day=2026-08-01")
	var run *events.Run
	for range 3 {
		run = s.claim("clean")
		s.tell(run, "handover", `{"attempt":1}`)
		s.tell(run, "release", `{"attempt":1,"reason":"Airflow is down"}`)
	}
	now := s.reread(run)
	equal(t, "given back", []any{now.State, now.Attempt, now.Error, now.HasJob()}, []any{events.Waiting, 1, "Airflow is down", false})
	s.tell(s.claim("clean"), "release", `{"attempt":1,"reason":"no answer","delay_seconds":3600}`)
	s.nothingToClaim("clean")
	// The request that got no answer had started the job after all.
	equal(t, "its publish", s.publish("clean", "day=2026-08-01", cite(run)).Status, events.Landed)
	s.finish(run, true)
	s.hasRuns("clean", "succeeded day=2026-08-01")
}

func TestAJobsURLIsSafeToShow(t *testing.T) {
	s := start(t)
	for url, saying := range map[string]string{
		"javascript:alert(1)":                            "http://",
		"https://me:pw@jobs.example/":                    "password",
		"https://jobs.example/?token=abcdef0123456789ab": "leave it out",
		"https://a.example/" + strings.Repeat("x", 2048): "limit",
	} {
		s.refuses("/v1/runs/some/handover", `{"attempt":1,"url":"`+url+`"}`, http.StatusBadRequest, saying)
	}
}

func TestAnAttemptWhoseOnlyOutputsWereFlaggedFails(t *testing.T) {
	s := start(t)
	s.daily(`,"backoff_seconds":0.001`, "raw", "clean")
	s.publish("raw", "day=2026-08-01")
	first := s.claim("clean")
	s.publish("clean", "day=soon", cite(first))
	if reason := s.tell(first, "finish", `{"ok":true}`).Reason; !strings.Contains(reason, "was flagged") || s.reread(first).Error != reason {
		t.Fatalf("the verdict's reason is %q, and the run is %+v", reason, s.reread(first))
	}
	second := s.claim("clean")
	s.publish("clean", "day=2026-08-01", cite(first)) // A straggler is not held against the second attempt.
	s.finish(second, true)
	equal(t, "with no output", []any{s.reread(second).State, s.reread(second).NoOutput}, []any{events.Succeeded, true})

	s.publish("raw", "day=2026-08-02")
	mixed := s.claim("clean")
	for range 200 {
		s.publish("clean", "day=soon", cite(mixed))
	}
	s.publish("clean", "day=2026-08-02", cite(mixed))
	s.finish(mixed, true)
	equal(t, "with one landing", []any{s.reread(mixed).State, s.reread(mixed).NoOutput}, []any{events.Succeeded, false})
}

func TestAJobCanReportOverNATS(t *testing.T) {
	s := server{ledgertest.Start(t), t}
	s.daily("", "raw", "clean")
	s.publish("raw", "day=2026-08-01")
	run := s.claim("clean")
	for _, members := range []string{`"type":"run.handover","attempt":1`, `"type":"run.heartbeat","attempt":1`, `"type":"run.finish","ok":true`} {
		reply := must.Get(s.NATS().RequestWithContext(t.Context(), "ledger.events.job", []byte(`{"run":"`+run.ID+`",`+members+`}`)))
		if strings.Contains(string(reply.Data), "rejected") {
			t.Fatalf("%s: %s", members, reply.Data)
		}
	}
	s.hasRuns("clean", "succeeded day=2026-08-01")
}
