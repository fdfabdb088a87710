package writer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// A script's clock begins with September 2026.
func declareDays(artifact, options, others string) string {
	return fmt.Sprintf(`{"type":"declare","amend":true,"artifact":%q,"keys":{"date":{"kind":"day","start":"2026-08-30"%s}%s}}`, artifact, options, others)
}

const inTwoRegions = `,"region":{"kind":"static","keys":["us","eu"]}`

func landing(artifact, date, region string) string {
	if region != "" {
		region = fmt.Sprintf(`,"region":%q`, region)
	}
	return fmt.Sprintf(`{"type":"publish","artifact":%q,"partitions":{"date":"2026-%s"%s}}`, artifact, date, region)
}

// after lets time pass, sends requests, and checks what the ledger then logs by itself, and that a new term adds nothing.
func (s *simulation) after(wait time.Duration, want string, requests ...string) {
	s.t.Helper()
	s.keepTime()
	position := len(s.history)
	s.clock = s.clock.Add(wait)
	s.do(requests...)
	s.keepTime()
	s.crash()
	s.keepTime()
	var got []string
	for _, event := range s.history[position:] {
		if event.Deadline != nil {
			got = append(got, fmt.Sprint(event.Type, " ", event.Partitions, " ", event.Deadline.Count))
		} else if event.Type == events.KindRunCreate {
			got = append(got, fmt.Sprint(event.Trigger, event.State.Partitions, event.State.Error))
		}
	}
	if text := strings.ReplaceAll(strings.Join(got, ", "), "date=2026-", ""); text != want {
		s.t.Fatalf("at %s the ledger logged %q, want %q", s.clock, text, want)
	}
}

const oneDay = 24 * time.Hour

func TestAmendedDeadlines(t *testing.T) {
	s := newScript(t, declareDays("raw", `,"due":"7h"`, inTwoRegions))
	s.after(8*time.Hour, "late 08-31 2") // The deadline of the 30th had passed already.
	s.after(0, "", declareDays("raw", `,"due":"9h"`, inTwoRegions))
	s.after(2*time.Hour, "") // No window is late twice.
	s.after(0, "", landing("raw", "08-31", "us"))
	s.after(0, "caught_up 08-31 2", declareDays("raw", `,"due":"9h"`, `,"region":{"kind":"static","keys":["us"]}`))
	s.after(0, "", `{"type":"artifact.retire","artifact":"raw"}`)
	s.after(2*oneDay, "", `{"type":"artifact.revive","artifact":"raw"}`)
	s.after(oneDay, "late 09-03 1")
	s.after(0, "", declareDays("raw", "", `,"region":{"kind":"static","keys":["us"]}`))
	s.after(2*oneDay, "caught_up 09-03 1", landing("raw", "09-03", "us"))
}

func TestRemovingAKeyCatchesUp(t *testing.T) {
	s := newScript(t, `{"type":"keys.add","set":"regions","keys":["us","eu"]}`,
		declareDays("raw", `,"due":"7h"`, `,"region":{"kind":"dynamic","set":"regions"}`), landing("raw", "08-31", "us"))
	s.after(8*time.Hour, "late 08-31 1")
	s.after(0, "caught_up 08-31 1", `{"type":"keys.remove","set":"regions","keys":["eu"]}`)
}

func TestAnOutageMakesOneRunOnLateness(t *testing.T) {
	s := newScript(t, declareDays("raw", `,"due":"7h"`, inTwoRegions), landing("raw", "09-01", "eu"),
		`{"type":"trigger.set","trigger":"page","on":"late","inputs":[{"artifact":"raw","where":{"region":["eu"]}}]}`)
	s.after(3*oneDay, "late 08-31 2, late 09-01 1, late 09-02 2, page[08-31 region=eu 09-02 region=eu]")
	s.claim("page")
	fetched := s.require(&events.Publish{Artifact: "raw", Partitions: s.attempts[0].Partitions[1].Values(), Run: s.attempts[0].ID})
	view := s.index.Current()
	if must.Get(triggers.At(view).Stale(must.Get(view.VersionAt(view.FindArtifact("raw"), fetched.Position)))) {
		t.Error("what a run on lateness has fetched is stale")
	}
}

func TestAnInputStopsWaitingWhenDue(t *testing.T) {
	s := newScript(t, declareDays("raw", `,"due":"7h"`, inTwoRegions), declareDays("total", "", ""),
		`{"type":"trigger.set","trigger":"sum","output":"total","inputs":[{"artifact":"raw","wait_until":"due"}]}`)
	s.after(time.Hour, "", landing("raw", "08-31", "us"))
	s.after(7*time.Hour, "late 08-31 1, sum[08-31]")
	var missing []string
	s.check(must.Get(triggers.At(s.index.Current()).InputsOf(s.history[len(s.history)-1].State)).Missing(0, func(key partition.Key) bool {
		missing = append(missing, key.String())
		return true
	}))
	if fmt.Sprint(missing) != "[date=2026-08-31 region=eu]" {
		t.Errorf("the run lacks %v", missing)
	}
	s.after(0, "caught_up 08-31 1, sum[08-31]", landing("raw", "08-31", "eu"))
	s.after(oneDay, "late 09-01 2") // Nothing has landed, so nothing runs.
	s.after(0, "sum[09-01]", landing("raw", "09-01", "eu"))
	s.after(oneDay, "late 09-02 2, sum[09-02]", landing("raw", "09-02", "eu")) // It lands before the deadline is logged.
}

func TestMissedWindowsRunBehindCurrentOnes(t *testing.T) {
	s := newScript(t, declareDays("rates", "", ""), `{"type":"trigger.set","trigger":"fetch","on":"ended","output":"rates"}`,
		`{"type":"waive","artifact":"rates","partitions":{"date":"2026-09-02"},"reason":"a holiday"}`)
	s.after(4*oneDay, "fetch[09-01], fetch[09-03], fetch[09-04]")
	var order []string
	for s.claim("fetch") {
		order = append(order, s.attempts[len(order)].Partitions[0].Get("date")[5:])
	}
	if fmt.Sprint(order) != "[09-04 09-01 09-03]" {
		t.Errorf("the runs started in the order %v", order)
	}
	s.after(0, "", `{"type":"trigger.remove","trigger":"fetch"}`)
	s.after(2*oneDay, "", `{"type":"trigger.set","trigger":"fetch","on":"ended","output":"rates"}`)
	s.after(oneDay, "fetch[09-07]")
}

func TestAChainGoesOnAsEachWindowBegins(t *testing.T) {
	s := newScript(t, declareDays("balance", "", ""),
		`{"type":"trigger.set","trigger":"carry","output":"balance","inputs":[{"artifact":"balance","mapping":{"kind":"time_window","offset":-1}}]}`)
	s.after(time.Hour, "", landing("balance", "09-01", ""))
	s.after(oneDay, "carry[09-02]")
	ticks := s.seen["trigger.tick"]
	s.after(2*oneDay, "") // The 2nd has not been built.
	s.after(0, "carry[09-03]", landing("balance", "09-02", ""))
	if ticks != 1 || s.seen["trigger.tick"] != 1 {
		t.Errorf("%d ticks and then %d were logged, and only one was needed", ticks, s.seen["trigger.tick"])
	}

	// The trigger is set again between a tick's decision and its record.
	s.after(0, "", `{"type":"publish","quiet":true,"artifact":"balance","partitions":{"date":"2026-09-04"}}`)
	s.clock = s.clock.Add(oneDay)
	outcomes := must.Get(s.timers.Step(s.index.Current, s.clock))
	s.do(`{"type":"trigger.set","trigger":"carry","attempts":9,"output":"balance","inputs":[{"artifact":"balance","mapping":{"kind":"time_window","offset":-1}}]}`)
	position := s.index.Head().Position
	s.turn(func(g *Group) error { return g.RecordTimers(outcomes) })
	if s.keepTime(); fmt.Sprint(s.runsMade(position)) != "[carry date=2026-09-05]" {
		t.Errorf("the chain went on with %v", s.runsMade(position))
	}
}

func TestTimersCostOnlyTheDeadlinesThatPass(t *testing.T) {
	s := newScript(t, declareDays("raw", `,"due":"1h"`, ""))
	for n := range 100 {
		s.do(declareDays(fmt.Sprint("other", n), `,"due":"300d"`, ""))
	}
	s.keepTime()
	steps := 0
	counted := func() index.View { return s.index.Current().WithSteps(func() error { steps++; return nil }) }
	if late := must.Get(s.timers.Step(counted, s.clock.Add(2*time.Hour))); len(late) != 1 || steps > 30 {
		t.Errorf("one deadline made %d events in %d steps", len(late), steps)
	}
	s.crash()
	if late := must.Get(s.timers.Step(s.index.Current, s.clock.AddDate(9, 0, 0))); len(late) > s.timers.Windows+1 {
		t.Errorf("one step after a long outage made %d events", len(late))
	}
}

func TestTimedTriggersAreChecked(t *testing.T) {
	s := newScript(t, declareDays("raw", "", ""), declareDays("total", "", ""), `{"type":"declare","artifact":"model","keys":{}}`)
	for members, saying := range map[string]string{
		`"output":"total","inputs":[{"artifact":"raw","wait_until":"due"}]`:  "wait_until needs a due on a time key of raw",
		`"output":"total","inputs":[{"artifact":"raw","wait_until":"noon"}]`: `"noon" is not "due"`,
		`"on":"late","inputs":[{"artifact":"raw"}]`:                          "on: late needs a due",
		`"on":"late","output":"total","inputs":[{"artifact":"raw"}]`:         "one input and no output",
		`"on":"ended","output":"total","inputs":[{"artifact":"raw"}]`:        "an output and no inputs",
		`"on":"ended","output":"model"`:                                      "one time key",
		`"on":"time","output":"total"`:                                       "not landed, late or ended",
		`"inputs":[{"artifact":"raw","where":{"date":["today"]}}]`:           "give a date",
	} {
		request, err := events.ParseRequest([]byte(`{"type":"trigger.set","trigger":"t",` + members + "}"))
		if err == nil {
			verdict := s.send(request)
			err = verdict.Err()
		}
		if err == nil || !strings.Contains(err.Error(), saying) {
			t.Errorf("%s: got %v, want an error that says %q", members, err, saying)
		}
	}
}
