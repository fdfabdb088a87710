package triggers_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

const dayBefore = `{"artifact":"balance","mapping":{"kind":"time_window","offset":-1}}`

// startChain has each day's balance read that day's raw, of which some have landed, and the balance before.
func startChain(t *testing.T, from string, count int, members string) server {
	s := start(t)
	for _, artifact := range []string{"raw", "balance"} {
		s.declare(artifact, fmt.Sprintf(`{"day":{"kind":"day","start":%q}}`, from))
	}
	s.publishAll("raw", days(from, count))
	s.set("balance", `"output":"balance","inputs":[{"artifact":"raw"},`+dayBefore+`]`+members)
	return s
}

func daysTo(from, to string) string {
	return fmt.Sprintf(`"trigger":"balance","where":{"day":{"from":%q,"to":%q}}`, from, to)
}

// buildEach builds a trigger's runs until none is left, and returns their partitions.
func (s server) buildEach(trigger string) (built []string) {
	s.t.Helper()
	for {
		s.settle()
		run := s.claimWithin(trigger, "")
		if run == nil {
			return built
		}
		for _, key := range run.Partitions {
			s.publish(run.Output, key.String(), cite(run))
		}
		s.finish(run, true)
		built = append(built, keysText(run.Partitions))
	}
}

func (s server) staleOf(artifact string) []string {
	s.t.Helper()
	return names(list[events.Version](s, "/v1/artifacts/"+artifact+"/stale"))
}

func TestAChainsBackfillRunsItsSelectionInOrderAndNoMore(t *testing.T) {
	s := startChain(t, "2026-08-01", 30, "")
	s.refuses("/v1/backfills", `{"trigger":"balance","order":"newest"}`, http.StatusBadRequest, "the oldest must run first")
	plan := s.backfill(daysTo("2026-08-01", "2026-08-03"))
	equal(t, "plan", []int{plan.Runs, plan.NotReady}, []int{3, 0})
	equal(t, "asked twice", s.backfill(daysTo("2026-08-01", "2026-08-03")).Underway, 3)

	first := s.claim("balance")
	s.nothingToClaim("balance")
	made := s.publish("balance", "day=2026-08-01", cite(first))
	s.finish(first, true)
	s = s.restart()
	second := s.claim("balance")
	equal(t, "what the second day reads", second.Inputs[1].Versions[0].ID, made.Version)
	s.tell(second, "handover", `{"attempt":1,"until_landed":true}`)
	s.publish("balance", "day=2026-08-02")
	equal(t, "before the last", get[events.Backfill](s, "/v1/backfills/"+plan.ID).State, events.BackfillRunning)
	equal(t, "the rest", s.buildEach("balance"), days("2026-08-03", 1))
	equal(t, "after it", get[events.Backfill](s, "/v1/backfills/"+plan.ID).State, events.BackfillDone)
	equal(t, "runs", len(s.runs("balance")), 3)
}

func TestAChainsBackfillServesALiveCauseBeyondIt(t *testing.T) {
	s := startChain(t, "2026-08-01", 2, "")
	s.publishAll("raw", days("2026-08-03", 2))
	s.backfill(daysTo("2026-08-01", "2026-08-02"))
	equal(t, "built", s.buildEach("balance"), days("2026-08-01", 4))
	s.backfill(daysTo("2026-08-01", "2026-08-02") + `,"only":"all"`)
	equal(t, "built again, with no cause left", s.buildEach("balance"), days("2026-08-01", 2))
}

func TestAChainStopsAtAFailureOrACancel(t *testing.T) {
	s := startChain(t, "2026-08-01", 4, `,"attempts":1`)
	s.publishAll("balance", days("2026-08-01", 4), `"quiet":true`)
	s.backfill(daysTo("2026-08-01", "2026-08-03") + `,"only":"all"`)
	s.build("balance")
	s.finish(s.claim("balance"), false)
	s.nothingToClaim("balance")
	s.hasRuns("balance", "succeeded day=2026-08-01", "failed day=2026-08-02", "cancelled day=2026-08-03")
	runs := s.runs("balance")
	equal(t, "why", runs[2].Error, "it reads day=2026-08-02, which its backfill has not built")
	s.tell(&runs[2], "retry", "")
	s.tell(&runs[1], "retry", "")
	equal(t, "retried, in either order", s.buildEach("balance"), days("2026-08-02", 2))

	plan := s.backfill(daysTo("2026-08-01", "2026-08-04") + `,"only":"all"`)
	s.build("balance")
	s.claim("balance")
	post[events.Verdict](s, "/v1/backfills/"+plan.ID+"/cancel", "")
	s.publish("balance", "day=2026-08-02") // Its job had not heard, and cites no run.
	s.nothingToClaim("balance")
	s.publish("balance", "day=2026-08-02")
	equal(t, "after a correction by hand", s.buildEach("balance"), days("2026-08-03", 2))
}

func TestAStaleBackfillOfAChainTakesTheLaterWindows(t *testing.T) {
	s := startChain(t, "2026-08-01", 6, `,"on_republish":"ignore"`)
	s.backfill(daysTo("2026-08-01", "2026-08-05") + `,"strategy":"single_run"`)
	s.build("balance")
	equal(t, "stale after one run for them all", len(s.staleOf("balance")), 0)
	s.publish("raw", "day=2026-08-03")
	s.backfill(`"trigger":"balance","only":"stale"`)
	equal(t, "rebuilt", s.buildEach("balance"), days("2026-08-03", 3))
	equal(t, "stale", len(s.staleOf("balance")), 0)
}

func TestACorrectionDuringAChainsBackfillFlowsPastIt(t *testing.T) {
	s := startChain(t, "2026-08-01", 3, "")
	s.backfill(daysTo("2026-08-01", "2026-08-03"))
	s.buildEach("balance")
	s.backfill(daysTo("2026-08-01", "2026-08-02") + `,"only":"all"`)
	s.publish("raw", "day=2026-08-02")
	s.buildEach("balance")
	equal(t, "stale", len(s.staleOf("balance")), 0)
	equal(t, "flagged", len(list[events.Version](s, "/v1/artifacts/balance/versions?flagged=true")), 0)
}

func TestCorrectionsToAChainRunFromTheOldestWindow(t *testing.T) {
	s := startChain(t, "2026-08-01", 12, "")
	s.publishAll("balance", days("2026-08-01", 12), `"quiet":true`)
	corrected := days("2026-08-01", 12)
	slices.Reverse(corrected)
	s.publishAll("raw", corrected)
	equal(t, "built", s.buildEach("balance"), days("2026-08-01", 12))
}

func TestAChainWithWideInputsIsPinnedOutsideTheWritersTurn(t *testing.T) {
	s := start(t)
	s.declare("raw", `{"hour":{"kind":"hour","start":"2026-06-01T00"}}`)
	s.declare("balance", `{"month":{"kind":"month","start":"2026-06","end":"2026-08"}}`)
	s.publishAll("raw", hours("2026-06-01T00", 61*24))
	s.set("balance", `"output":"balance","inputs":[{"artifact":"raw"},`+dayBefore+`]`)
	s.backfill(`"trigger":"balance"`)
	equal(t, "built", s.buildEach("balance"), []string{"month=2026-06", "month=2026-07"})
}

func TestAChainsBackfillStepsOverAWaivedWindow(t *testing.T) {
	s := startChain(t, "2026-08-01", 3, "")
	s.Post(`{"type":"waive","artifact":"balance","partitions":{"day":"2026-08-02"},"reason":"a holiday"}`)
	plan := s.backfill(daysTo("2026-08-01", "2026-08-03") + `,"only":"all"`)
	equal(t, "left out", []int{plan.NotReady, plan.NotDue}, []int{1, 1})
	equal(t, "built", s.buildEach("balance"), []string{"day=2026-08-01", "day=2026-08-03"})
	equal(t, "stale", len(s.staleOf("balance")), 0)
}

func TestAChainStopsAtTheRunningWindow(t *testing.T) {
	s := start(t)
	// The running window is half over, so no other begins during the test.
	const year = 365 * 86400
	s.declare("config", `{}`)
	s.declare("balance", fmt.Sprintf(`{"day":{"kind":"interval","seconds":%d,"start":%q}}`, year, time.Now().AddDate(-2, -6, 0).Format(time.DateOnly)))
	s.set("balance", `"output":"balance","inputs":[{"artifact":"config"},`+dayBefore+`]`)
	s.publish("config", "")
	for range 3 {
		s.build("balance")
	}
	s.nothingToClaim("balance")
}

func TestAChainRebuildsInOneExecutionADay(t *testing.T) { rebuildChain(t, 30) }

// rebuildChain builds a chain with four workers, and then rebuilds it under another revision.
func rebuildChain(t *testing.T, count int) {
	s := startChain(t, "2023-01-01", count, "")
	c := s.Client()
	var executions atomic.Int64
	job := func(ctx context.Context, run *events.Run) error {
		executions.Add(1)
		_, err := c.Publish(ctx, client.Cite(run, events.Publish{Artifact: run.Output, Partitions: run.Partitions[0].Values()}))
		return err
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	for range 4 {
		go func() {
			stopped <- c.Work(ctx, "balance", job, client.WorkOptions{Logger: slog.New(slog.DiscardHandler)})
		}()
	}
	defer func() {
		stop()
		for range 4 {
			if err := <-stopped; err != nil {
				t.Error(err)
			}
		}
	}()
	selection := daysTo("2023-01-01", strings.TrimPrefix(days("2023-01-01", count)[count-1], "day="))
	for _, only := range []string{"missing", "stale"} {
		plan := s.backfill(selection + `,"only":"` + only + `"`)
		for succeeded := 0; succeeded < count; {
			before := succeeded
			ledgertest.Eventually(t, "the next day", func() bool {
				succeeded = get[events.Backfill](s, "/v1/backfills/"+plan.ID).Progress[events.Succeeded]
				return succeeded > before
			})
		}
		s.nothingToClaim("balance")
		equal(t, only+": executions and stale days", []int{int(executions.Swap(0)), len(s.staleOf("balance"))}, []int{count, 0})
		s.set("balance", `"output":"balance","revision":"after `+only+`","inputs":[{"artifact":"raw"},`+dayBefore+`]`)
		equal(t, "stale under another revision", len(s.staleOf("balance")), count)
	}
	equal(t, "runs", len(s.runs("balance")), 2*count)
}
