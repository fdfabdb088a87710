package triggers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

// daily declares artifacts by day, and sets a trigger that builds the last from the first.
func (s server) daily(members string, artifacts ...string) {
	for _, artifact := range artifacts {
		s.declare(artifact, `{"day":"day"}`)
	}
	output := artifacts[len(artifacts)-1]
	s.set(output, fmt.Sprintf(`"output":%q,"inputs":[{"artifact":%q}]%s`, output, artifacts[0], members))
}

func TestEachLandingIsOneRunAndOneFeedEntry(t *testing.T) {
	s := server{ledgertest.Start(t), t}
	s.set("notify", `"inputs":[{"artifact":"raw","where":{"region":["us"]}}]`)
	for _, key := range []string{"region=us", "region=eu", "region=us"} {
		s.publish("raw", key)
	}
	s.publish("raw", "region=us", `"quiet":true`)
	s.publish("raw", "region=us extra=flagged")
	s.hasRuns("notify", "waiting region=us", "waiting region=us")
	var positions []uint64
	for range 2 {
		run := s.claim("notify")
		s.nothingToClaim("notify")
		positions = append(positions, run.Inputs[0].Versions[0].Position)
		s.finish(run, true)
	}
	equal(t, "versions read", positions, []uint64{2, list[events.Run](s, "/v1/runs")[1].Position})

	js, _ := jetstream.New(s.NATS())
	consumer, err := js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{Durable: "test", FilterSubject: "ledger.feed.run.notify"})
	if err != nil {
		t.Fatal(err)
	}
	for _, state := range []string{"waiting", "waiting", "running", "succeeded", "running", "succeeded"} {
		if message, err := consumer.Next(); err != nil || !strings.Contains(string(message.Data()), `"state":"`+state) {
			t.Fatalf("the feed did not say %s next: %v", state, err)
		}
	}
}

func TestTriggersThatCannotWorkAreRefused(t *testing.T) {
	s := start(t)
	s.daily("", "a", "b")
	s.daily("", "b", "c")
	s.declare("tagged", `{"day":"day","tag":"string"}`)
	s.declare("config", `{}`)
	s.declare("minutes", `{"at":{"kind":"interval","seconds":60,"start":"2020-01-01"}}`)
	s.publish("inferred", "day=2026-08-01")
	for _, c := range []struct {
		members string
		status  int
		saying  string
	}{
		{`"inputs":[]`, 400, "without an output has one input"},
		{`"inputs":[{"artifact":"a","mapping":"all"}]`, 400, "need an output"},
		{`"inputs":[{"artifact":"a","where":{"dya":"x"}}]`, 400, "dya"},
		{`"inputs":[{"artifact":"a"}],"attempts":-1`, 400, "attempts"},
		{`"inputs":[{"artifact":"a"}],"lease_seconds":1e300`, 400, "lease_seconds"},
		{`"output":"b","inputs":[{"artifact":"nothing"}]`, 404, "nothing is not declared"},
		{`"output":"b","inputs":[{"artifact":"inferred"}]`, 409, "inferred is not declared"},
		{`"output":"b","inputs":[{"artifact":"tagged"}]`, 400, "nobody could tell when it is complete"},
		{`"output":"b","inputs":[{"artifact":"config","mapping":{"kind":"time_window"}}]`, 400, "input config"},
		{`"output":"a","inputs":[{"artifact":"c"}]`, 409, "a → b → c → a"},
		{`"output":"a","inputs":[{"artifact":"a"}]`, 409, "own earlier windows"},
		{`"output":"minutes","inputs":[{"artifact":"config"}]`, 400, "limit of 100,000"},
	} {
		s.refuses("/v1/events", `{"type":"trigger.set","trigger":"bad",`+c.members+"}", c.status, c.saying)
	}
	// A cycle within one batch is seen too.
	s.declare("x", `{}`)
	s.refuses("/v1/events/batch", `{"type":"trigger.set","trigger":"t1","output":"x","inputs":[{"artifact":"config"}]}
		{"type":"trigger.set","trigger":"t2","output":"config","inputs":[{"artifact":"x"}]}`, 200, "config → x → config")
}

func TestSettingATriggerAgain(t *testing.T) {
	s := start(t)
	const request = `{"type":"trigger.set","trigger":"notify","inputs":[{"artifact":"raw"}]%s}`
	first := s.Post(fmt.Sprintf(request, ""))
	equal(t, "the same", s.Post(fmt.Sprintf(request, `,"attempts":3`)).Status, events.Unchanged)
	s.publish("raw", "n=1")
	s.Post(`{"type":"trigger.pause","trigger":"notify"}`)
	s.Post(fmt.Sprintf(request, `,"attempts":5`))
	equal(t, "still paused", get[events.Trigger](s, "/v1/triggers/notify").Paused, true)
	s.hasRuns("notify", "waiting n=1")
	equal(t, "as it was", get[events.Trigger](s, fmt.Sprint("/v1/triggers/notify?as_of=", first.Position)).Attempts, 3)

	s.Post(`{"type":"trigger.remove","trigger":"notify"}`)
	s.refuses("/v1/triggers/notify/claim", "", http.StatusNotFound, "no trigger")
	equal(t, "triggers", len(list[events.Trigger](s, "/v1/triggers")), 0)
	s.Post(fmt.Sprintf(request, ""))
	s.hasRuns("notify", "cancelled n=1")
}

func TestOnRepublish(t *testing.T) {
	s := start(t)
	for policy, want := range map[string][]string{
		"latest": {"running", "superseded", "waiting"}, "each": {"running", "waiting", "waiting"}, "ignore": {"running"},
	} {
		s.daily(`,"on_republish":"`+policy+`"`, "raw-"+policy, policy)
		s.publish("raw-"+policy, "day=2026-08-01")
		s.claim(policy)
		s.publishAll("raw-"+policy, []string{"day=2026-08-01", "day=2026-08-01"})
		for i := range want {
			want[i] += " day=2026-08-01"
		}
		s.hasRuns(policy, want...)
		s.nothingToClaim(policy)
	}
}

func TestOptionalInputsAndTrailingWindows(t *testing.T) {
	s := start(t)
	s.daily("", "sales", "notes", "trend")
	s.set("trend", `"output":"trend","inputs":[{"artifact":"sales","mapping":{"kind":"overlap","from":-2}},{"artifact":"notes","optional":true}]`)
	s.publish("notes", "day=2026-08-01")
	s.publishAll("sales", days("2026-08-01", 4))
	s.build("trend")
	s.build("trend")
	s.hasRuns("trend", "succeeded day=2026-08-03", "succeeded day=2026-08-04")
	note := s.publish("notes", "day=2026-08-04")
	run, _ := s.build("trend")
	equal(t, "with the note", []int{len(run.Inputs[0].Versions), len(run.Inputs[1].Versions)}, []int{3, 1})
	s.delete(note)
	run, _ = s.build("trend")
	equal(t, "without it again", []int{len(run.Inputs[0].Versions), len(run.Inputs[1].Versions)}, []int{3, 0})
}

func TestAnArtifactReadsItsOwnPreviousWindow(t *testing.T) {
	s := start(t)
	s.declare("changes", `{"day":"day"}`)
	s.declare("balance", `{"day":{"kind":"day","start":"2026-08-01"}}`)
	s.set("balance", `"output":"balance","inputs":[{"artifact":"changes"},{"artifact":"balance","mapping":{"kind":"time_window","offset":-1}}]`)
	s.publishAll("changes", []string{"day=2026-08-03", "day=2026-08-02", "day=2026-08-01"})
	for _, day := range days("2026-08-01", 3) {
		run, _ := s.build("balance")
		equal(t, "next", keysText(run.Partitions), day)
	}
	s.nothingToClaim("balance")
}

func TestAFanOutFindsOutputsThatHaveNeverLanded(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "scored")
	s.declare("model", `{}`)
	s.set("scored", `"output":"scored","inputs":[{"artifact":"raw"},{"artifact":"model"}]`)
	s.publishAll("raw", days("2026-08-01", 2))
	s.publish("model", "")
	s.hasRuns("scored", "waiting day=2026-08-01", "waiting day=2026-08-02")
}

func TestALargeRollupNoticesAGapAndPagesItsInputs(t *testing.T) {
	s := start(t)
	s.declare("hourly", `{"hour":"hour"}`)
	s.declare("quarter", `{"at":{"kind":"cron","cron":"0 0 1 */3 *","start":"2026-01-01"}}`)
	s.set("roll", `"output":"quarter","inputs":[{"artifact":"hourly"}]`)
	keys := hours("2026-01-01T00", 90*24)
	early := s.publish("hourly", keys[0])
	s.publishAll("hourly", keys[1:len(keys)-1])
	s.delete(early)
	s.publish("hourly", keys[len(keys)-1])
	s.hasRuns("roll")
	e := get[events.Explanation](s, "/v1/triggers/roll/explain?p.at=2026-01-01")
	equal(t, "why", e.Reason, "it waits for 1 of 2160 partitions of hourly, first hour=2026-01-01-00:00")
	equal(t, "counts", []int{int(e.Inputs[0].PresentCount), len(e.Inputs[0].Present), len(e.Inputs[0].Missing)}, []int{2159, 1000, 1})

	s.publish("hourly", keys[0])
	run := s.claim("roll")
	rest := get[events.Page[events.Version]](s, "/v1/runs/"+run.ID+"/inputs?limit=2000&cursor="+run.Inputs[0].Next)
	all := list[events.Version](s, "/v1/runs/"+run.ID+"/inputs?limit=700")
	equal(t, "count", len(all), len(keys))
	equal(t, "pages", names(append(run.Inputs[0].Versions, rest.Items...)), names(all))
}

func TestADeleteFallsBackToTheOlderVersion(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	good := s.publish("raw", "day=2026-08-01")
	s.delete(s.publish("raw", "day=2026-08-01"))
	s.hasRuns("clean", "superseded day=2026-08-01", "cancelled day=2026-08-01", "waiting day=2026-08-01")
	equal(t, "input", s.claim("clean").Inputs[0].Versions[0].ID, good.Version)
}

func TestACancelledRunLeavesNoReadyPartitionBehind(t *testing.T) {
	s := start(t)
	s.daily(`,"on_republish":"ignore"`, "raw", "clean")
	first := s.publish("raw", "day=2026-08-01")
	second := s.publish("raw", "day=2026-08-01")
	s.delete(first)
	s.hasRuns("clean", "cancelled day=2026-08-01", "waiting day=2026-08-01")
	equal(t, "input", s.claim("clean").Inputs[0].Versions[0].ID, second.Version)
}

func TestAChangeOfKeysIsNeverASurpriseBackfill(t *testing.T) {
	s := start(t)
	s.Post(`{"type":"keys.add","set":"tenants","keys":["acme"]}`)
	s.declare("usage", `{"day":"day","tenant":{"kind":"dynamic","set":"tenants"}}`)
	s.declare("bill", `{"day":"day"}`)
	s.declare("invoice", `{"day":"day","tenant":{"kind":"dynamic","set":"tenants"}}`)
	s.publish("usage", "day=2026-07-01 tenant=acme")
	s.set("bill", `"output":"bill","inputs":[{"artifact":"usage"}]`)
	s.set("invoice", `"output":"invoice","inputs":[{"artifact":"bill"}]`)
	s.publish("usage", "day=2026-08-01 tenant=acme")
	s.build("bill")
	s.Post(`{"type":"keys.add","set":"tenants","keys":["typo"]}`)
	s.Post(`{"type":"keys.remove","set":"tenants","keys":["typo"]}`)
	s.hasRuns("bill", "succeeded day=2026-08-01")
	s.hasRuns("invoice", "waiting day=2026-08-01 tenant=acme")
}

func TestKeysAddedWhileARollupFills(t *testing.T) {
	s := start(t)
	var tenants, keys []string
	for n := range 50 {
		tenants, keys = append(tenants, fmt.Sprintf(`"t%02d"`, n)), append(keys, fmt.Sprintf("day=2026-08-01 tenant=t%02d", n))
	}
	s.Post(`{"type":"keys.add","set":"tenants","keys":[` + strings.Join(tenants, ",") + "]}")
	s.declare("usage", `{"day":"day","tenant":{"kind":"dynamic","set":"tenants"}}`)
	s.declare("bill", `{"day":"day"}`)
	s.set("bill", `"output":"bill","inputs":[{"artifact":"usage"}]`)
	s.publishAll("usage", keys[:49])
	s.Post(`{"type":"keys.add","set":"tenants","keys":["first"]}`)
	s.publish("usage", keys[49])
	s.hasRuns("bill")
	s.Post(`{"type":"keys.add","set":"tenants","keys":["first"],"from":"2026-09-01"}`)
	s.hasRuns("bill", "waiting day=2026-08-01")
}

func TestAnAmendmentCompletesAPartition(t *testing.T) {
	s := start(t)
	s.declare("sales", `{"day":"day","region":{"kind":"static","keys":["us","eu"]}}`)
	s.declare("total", `{"day":"day"}`)
	s.set("total", `"output":"total","inputs":[{"artifact":"sales"}]`)
	s.publish("sales", "day=2026-08-01 region=us")
	s.Post(`{"type":"declare","artifact":"sales","amend":true,"keys":{"day":"day","region":{"kind":"static","keys":["us"]}}}`)
	s.hasRuns("total", "waiting day=2026-08-01")
}

func TestABrokenTriggerIsVisibleAndStopsNoOther(t *testing.T) {
	s := start(t)
	s.set("broken", `"inputs":[{"artifact":"raw","where":{"regoin":"us"}}]`)
	s.set("sound", `"inputs":[{"artifact":"raw"}]`)
	s.publish("raw", "region=us")
	s.hasRuns("sound", "waiting region=us")
	s.hasRuns("broken", "failed")
	run := get[events.Run](s, "/v1/runs/"+s.runs("broken")[0].ID)
	if !strings.Contains(run.Error, "regoin") {
		t.Errorf("the failure does not name its cause: %s", run.Error)
	}
	s.refuses("/v1/runs/"+run.ID+"/retry", "", http.StatusConflict, "could not be evaluated")
}
