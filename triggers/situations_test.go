package triggers_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
)

const newYorkDays = `{"day":{"kind":"day","timezone":"America/New_York"}}`

func TestUTCHoursRollUpIntoDaysOf23And25Hours(t *testing.T) {
	s := start(t)
	s.declare("hourly", `{"hour":"hour"}`)
	s.declare("daily", newYorkDays)
	s.set("roll", `"output":"daily","inputs":[{"artifact":"hourly"}]`)
	for day, keys := range map[string][]string{"2026-03-08": hours("2026-03-08T05", 23), "2026-11-01": hours("2026-11-01T04", 25)} {
		s.publishAll("hourly", keys[:len(keys)-1])
		s.nothingToClaim("roll")
		s.publish("hourly", keys[len(keys)-1])
		run, _ := s.build("roll")
		equal(t, "partition", keysText(run.Partitions), "day="+day)
		equal(t, "inputs", len(run.Inputs[0].Versions), len(keys))
		equal(t, "window", run.Window.End.Sub(run.Window.Start), time.Duration(len(keys))*time.Hour)
	}
	equal(t, "runs", len(s.runs("roll")), 2)
}

func TestAMonthWaitsForItsLastDay(t *testing.T) {
	s := start(t)
	s.declare("daily", `{"day":"day"}`)
	s.declare("monthly", `{"month":"month"}`)
	s.set("roll", `"output":"monthly","inputs":[{"artifact":"daily"}]`)
	s.publishAll("daily", days("2022-04-01", 29))
	s.nothingToClaim("roll")
	s.publish("daily", "day=2022-04-30")
	inputs := names(s.claim("roll").Inputs[0].Versions)
	equal(t, "inputs", len(inputs), 30)
	equal(t, "last input", inputs[29], "daily day=2022-04-30")
}

func TestAWeekendReportReadsFridaysRate(t *testing.T) {
	s := start(t)
	s.declare("rates", `{"day":{"kind":"day","skip":["sat","sun"]}}`)
	s.declare("report", newYorkDays)
	s.set("report", `"output":"report","inputs":[{"artifact":"rates","mapping":{"kind":"time_window"}}]`)
	s.publishAll("rates", []string{"day=2026-08-07", "day=2026-08-10"})
	for _, want := range []string{"07 reads 07", "08 reads 07", "09 reads 07", "10 reads 10"} {
		run, _ := s.build("report")
		equal(t, "run", run.Partitions[0].Get("day")[8:]+" reads "+run.Inputs[0].Versions[0].Partitions.Get("day")[8:], want)
	}
	s.nothingToClaim("report")
}

func TestABurstOfLandingsMakesARunForEach(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}]`)
	s.publishAll("raw", days("2026-08-01", 4))
	s.hasRuns("notify", "waiting day=2026-08-01", "waiting day=2026-08-02", "waiting day=2026-08-03", "waiting day=2026-08-04")
}

func TestLandingsDuringARunNeedNoFurtherEvent(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}],"concurrency":1`)
	s.publish("raw", "day=2026-08-01")
	run := s.claim("notify")
	s.publishAll("raw", days("2026-08-02", 3))
	for _, want := range days("2026-08-02", 3) {
		s.nothingToClaim("notify")
		s.finish(run, true)
		run = s.claim("notify")
		equal(t, "partition", keysText(run.Partitions), want)
	}
}

func TestInputsLandingOnDifferentServersMakeOneRun(t *testing.T) {
	first, second := startPair(t)
	first.declare("parts", `{"day":"day","part":{"kind":"static","keys":["a","b","c","d"]}}`)
	first.declare("whole", `{"day":"day"}`)
	second.set("join", `"output":"whole","inputs":[{"artifact":"parts"}],"on_republish":"each"`)
	var want []string
	for _, day := range days("2026-08-01", 10) {
		for _, parts := range []string{"ab", "cd"} {
			var both sync.WaitGroup
			both.Go(func() { first.publish("parts", day+" part="+parts[:1]) })
			both.Go(func() { second.publish("parts", day+" part="+parts[1:]) })
			both.Wait()
		}
		want = append(want, "waiting "+day)
	}
	first.hasRuns("join", want...)
}

func TestTwoServersAndTwoWorkersClaimALandingOnce(t *testing.T) {
	first, second := startPair(t)
	first.set("notify", `"inputs":[{"artifact":"raw"}]`)
	claimed := make(chan *events.Run, 2)
	for _, s := range []server{first, second} {
		go func() { claimed <- s.claimWithin("notify", "wait=1m") }()
	}
	second.publish("raw", "day=2026-08-01")
	equal(t, "first claim", keysText((<-claimed).Partitions), "day=2026-08-01")
	first.hasRuns("notify", "running day=2026-08-01")
	// The other worker is still waiting, and gets the next.
	first.publish("raw", "day=2026-08-02")
	equal(t, "second claim", keysText((<-claimed).Partitions), "day=2026-08-02")
	equal(t, "claims", len(list[events.Event](second, "/v1/events?type=run.claim")), 2)
}

func TestLateInputsRunTheirOwnDay(t *testing.T) {
	s := start(t)
	for _, artifact := range []string{"orders", "rates", "report"} {
		s.declare(artifact, `{"day":"day"}`)
	}
	s.set("report", `"output":"report","inputs":[{"artifact":"orders"},{"artifact":"rates"}]`)
	lastWeek := "day=" + time.Now().AddDate(0, 0, -7).Format(time.DateOnly)
	s.publish("orders", lastWeek)
	s.hasRuns("report")
	s.publish("rates", lastWeek)
	s.hasRuns("report", "waiting "+lastWeek)
}

func TestSettingATriggerRunsNothingOfThePast(t *testing.T) {
	s := start(t)
	s.declare("raw", `{"day":{"kind":"day","start":"2020-01-01"}}`)
	s.declare("clean", `{"day":{"kind":"day","start":"2020-01-01"}}`)
	s.publishAll("raw", days("2020-01-01", 1000))
	s.set("clean", `"output":"clean","inputs":[{"artifact":"raw"}]`)
	s.hasRuns("clean")
	equal(t, "planned", s.backfill(`"trigger":"clean"`).Runs, 1000)
	equal(t, "runs", len(s.runs("clean")), 1000)
}

func TestASingleRunCoversTenHours(t *testing.T) {
	s := start(t)
	s.declare("hourly", `{"hour":"hour"}`)
	s.set("load", `"output":"hourly","inputs":[]`)
	s.backfill(`"trigger":"load","where":{"hour":{"from":"2026-08-02T03","to":"2026-08-02T12"}},"strategy":"single_run"`)
	run := s.claim("load")
	equal(t, "partitions", len(run.Partitions), 10)
	equal(t, "window", run.Window.Start.Format(time.DateTime)+" "+run.Window.End.Format(time.TimeOnly), "2026-08-02 03:00:00 13:00:00")
	s.nothingToClaim("load")
}

func TestNothingRunsOnAVersionDeletedDuringAPause(t *testing.T) {
	s := start(t)
	s.set("notify", `"inputs":[{"artifact":"raw"}]`)
	s.Post(`{"type":"trigger.pause","trigger":"notify"}`)
	landed := s.publish("raw", "day=2026-08-01")
	s.nothingToClaim("notify")
	s.delete(landed)
	s.hasRuns("notify", "cancelled day=2026-08-01")
	s.Post(`{"type":"trigger.resume","trigger":"notify"}`)
	s.nothingToClaim("notify")
}

func TestAStragglerNeverBecomesTheLatest(t *testing.T) {
	s := start(t)
	s.declare("raw", `{}`)
	s.declare("clean", `{}`)
	const trigger = `"output":"clean","inputs":[{"artifact":"raw"}],"backoff_seconds":0.001,"lease_seconds":%v`
	s.set("clean", fmt.Sprintf(trigger, 0.05))
	s.publish("raw", "")
	stalled := s.claim("clean")
	s.set("clean", fmt.Sprintf(trigger, 60))
	second := s.claim("clean")
	equal(t, "second attempt", []any{second.ID, second.Attempt}, []any{stalled.ID, 2})

	good := s.publish("clean", "", cite(second))
	equal(t, "while the second runs", s.publish("clean", "", cite(stalled)).Status, events.Flagged)
	s.finish(second, true)
	equal(t, "after it", s.publish("clean", "", cite(stalled)).Status, events.Flagged)
	equal(t, "latest", get[events.Version](s, "/v1/artifacts/clean/latest").ID, good.Version)
	s.refuses("/v1/runs/"+stalled.ID+"/heartbeat", `{"attempt":1}`, http.StatusConflict, "does not hold its lease")
	s.refuses("/v1/runs/"+stalled.ID+"/finish", `{"attempt":1,"ok":true}`, http.StatusConflict, "does not hold its lease")
}

func TestRemovingTheTenantThatADayWaitsForRunsIt(t *testing.T) {
	s := start(t)
	s.Post(`{"type":"keys.add","set":"tenants","keys":["acme","globex"]}`)
	s.declare("usage", `{"day":"day","tenant":{"kind":"dynamic","set":"tenants"}}`)
	s.declare("bill", `{"day":"day"}`)
	s.set("bill", `"output":"bill","inputs":[{"artifact":"usage"}]`)
	s.publish("usage", "day=2026-08-01 tenant=acme")
	s.hasRuns("bill")
	s.Post(`{"type":"keys.remove","set":"tenants","keys":["globex"]}`)
	s.hasRuns("bill", "waiting day=2026-08-01")
}
