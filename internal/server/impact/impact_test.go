package impact_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/server/impact"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/writer"
	"github.com/partledger/partledger/partition"
)

var firstDay = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func date(day int) string { return firstDay.AddDate(0, 0, day).Format(time.DateOnly) }

func requests(documents ...string) (all []events.Request) {
	for _, document := range documents {
		all = append(all, must.Get(events.ParseRequest([]byte(document))))
	}
	return all
}

// pipeline is raw(date, device), from which triggers build clean(date, device) and total(date).
type pipeline struct {
	*ledgertest.Server
	t             testing.TB
	days, devices int
}

func (p pipeline) declare(artifact, moreOfDate string) string {
	device := `,"device":{"kind":"dynamic","set":"devices"}`
	if artifact == "total" {
		device = ""
	}
	return fmt.Sprintf(`{"type":"declare","artifact":%q,"amend":true,"keys":{"date":{"kind":"day","start":%q,"end":%q%s}%s}}`,
		artifact, date(0), date(p.days), moreOfDate, device)
}

func setTrigger(output, more string) string {
	return fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"output":%[1]q,"inputs":[{"artifact":"raw"}]%s}`, output, more)
}

// build lands every partition of raw but device d0 on the last day, and builds all that this allows.
func build(t testing.TB, s *ledgertest.Server, days, devices int) pipeline {
	p := pipeline{s, t, days, devices}
	add := &events.KeysAdd{Set: "devices"}
	for n := range devices {
		add.Keys = append(add.Keys, fmt.Sprint("d", n))
	}
	p.submit(add)
	p.submit(requests(p.declare("raw", ""), p.declare("clean", ""), p.declare("total", ""))...)
	var raw []events.Request
	for day := range days {
		for _, device := range add.Keys {
			if day < days-1 || device != "d0" {
				raw = append(raw, &events.Publish{Artifact: "raw", Partitions: must.Get(partition.ParseValues([]string{"date=" + date(day), "device=" + device}))})
			}
		}
		if len(raw) >= events.MaxBatchRequests || day == days-1 {
			p.submit(raw...)
			raw = nil
		}
	}
	for _, output := range []string{"clean", "total"} {
		p.submit(requests(setTrigger(output, `,"concurrency":1000`))...)
		// One run for many partitions makes the set-up quick.
		for step, day := max(1, 5000/devices), 0; day < days; day += step {
			where := must.Get(partition.ParseArgs([]string{"date=" + date(day) + ".." + date(min(day+step, days)-1)}))
			p.submit(&events.BackfillStart{BackfillSpec: events.BackfillSpec{Trigger: output, Where: where, Strategy: events.SingleRun}})
		}
		p.settle()
		p.work(output)
	}
	p.settle()
	return p
}

func (p pipeline) submit(requests ...events.Request) (last events.Verdict) {
	p.t.Helper()
	for batch := range slices.Chunk(requests, events.MaxBatchRequests) {
		for _, last = range must.Get(p.Ledger.Submit(p.t.Context(), writer.Submission{Actor: "test", Requests: batch})) {
			if last.Status == events.Rejected || last.Flagged {
				p.t.Fatal(last.Reason)
			}
		}
	}
	return last
}

func (p pipeline) work(trigger string) {
	for {
		claim := p.submit(&events.RunClaim{TriggerRef: events.TriggerRef{Trigger: trigger}})
		if claim.Run == "" {
			return
		}
		run := must.Get(must.Get(p.Ledger.Read(p.t.Context())).Run(claim.Run))
		var outputs []events.Request
		for _, key := range run.Partitions {
			outputs = append(outputs, &events.Publish{Artifact: run.Output, Partitions: key.Values(), Run: run.ID, Attempt: run.Attempt})
		}
		p.submit(append(outputs, &events.RunFinish{RunRef: events.RunRef{Run: run.ID}, Attempt: run.Attempt, OK: new(true)})...)
	}
}

func (p pipeline) settle() {
	position := must.Get(p.Ledger.Read(p.t.Context())).Position()
	ledgertest.Eventually(p.t, "triggers to catch up", func() bool { return p.Ledger.Writer().Cursor() >= position })
}

type effects = map[string]events.Effect

func effectsOf(found *events.Impact) effects {
	all := effects{}
	for _, effect := range found.Artifacts {
		all[effect.Artifact] = effect.Effect
	}
	return all
}

// plan is a change to a pipeline, and its impact.
type plan struct {
	name     string
	requests []string
	want     effects
}

func (p pipeline) plans() []plan {
	days, devices := int64(p.days), int64(p.devices)
	holiday := fmt.Sprintf(`,"skip":[%q]`, date(p.days-1))
	return []plan{
		{"a device joins", []string{`{"type":"keys.add","set":"devices","keys":["new"]}`}, effects{"raw": {Missing: days}, "clean": {Missing: days}}},
		{"a device leaves", []string{`{"type":"keys.remove","set":"devices","keys":["d0"]}`}, effects{"raw": {Missing: -1}, "clean": {Missing: -1}, "total": {Runs: 1}}},
		{
			"a device left ten days ago",
			[]string{fmt.Sprintf(`{"type":"keys.remove","set":"devices","keys":["d1"],"from":%q}`, date(p.days-10))},
			effects{"clean": {Stale: 10}, "total": {Stale: 9}},
		},
		{
			"a holiday",
			[]string{p.declare("raw", holiday), p.declare("clean", holiday), p.declare("total", holiday)},
			effects{"raw": {Missing: -1}, "clean": {Missing: -1, Stale: devices - 1}, "total": {Missing: -1}},
		},
		{"more attempts", []string{setTrigger("clean", `,"attempts":9`)}, effects{}},
		{"a new revision", []string{setTrigger("clean", `,"revision":"2"`)}, effects{"clean": {Stale: days*devices - 1}}},
		{"a trigger goes", []string{`{"type":"trigger.remove","trigger":"clean"}`}, effects{}},
		{"an owner", []string{strings.Replace(p.declare("raw", ""), "{", `{"owner":"growth",`, 1)}, effects{}},
	}
}

func (p pipeline) check(c *client.Client, plan plan) {
	p.t.Helper()
	answer, err := c.JudgeAtomic(p.t.Context(), requests(plan.requests...)...)
	if err != nil {
		p.t.Fatalf("%s: %v", plan.name, err)
	}
	if got := effectsOf(answer.Impact); !reflect.DeepEqual(got, plan.want) || answer.Impact.Partial || answer.Impact.Warnings != nil {
		p.t.Errorf("%s:\n got %+v\nwant %+v", plan.name, answer.Impact, plan.want)
	}
}

func TestPlansThroughAStandby(t *testing.T) {
	config := daemon.Config{NATS: broker.Outside{URL: brokertest.Serve(t, broker.Config{}).URL()}, NoProjector: true}
	first := ledgertest.StartWith(t, config)
	ledgertest.Eventually(t, "a writer", func() bool { return first.Ledger.Writer() != nil })
	p, standby := build(t, first, 20, 3), ledgertest.StartWith(t, config).Client()
	before := must.Get(standby.Head(t.Context(), ""))
	for _, plan := range p.plans() {
		p.check(standby, plan)
	}

	batch := []string{`{"type":"keys.add","set":"other","keys":["a"]}`, `{"type":"declare","artifact":"raw","keys":{}}`}
	answer, err := standby.SendAtomic(t.Context(), requests(batch...)...)
	if !errors.Is(err, events.ErrConflict) || len(answer.Items) != 2 || !answer.Items[0].Undone() {
		t.Errorf("an atomic batch with a conflict got %+v, %v", answer, err)
	}
	if after := must.Get(standby.Head(t.Context(), "")); after.Position != before.Position {
		t.Errorf("dry runs and a refused batch moved the ledger from %d to %d", before.Position, after.Position)
	}

	// Triggers never see the day in which d0 is not expected.
	must.Get(standby.SendAtomic(t.Context(), requests(`{"type":"keys.remove","set":"devices","keys":["d0"]}`, `{"type":"keys.add","set":"devices","keys":["d0"]}`)...))
	p.settle()
	if after := must.Get(standby.Head(t.Context(), "")); after.Position != before.Position+2 {
		t.Errorf("an atomic batch of two events moved the ledger from %d to %d", before.Position, after.Position)
	}
	if _, err := standby.SendAtomic(t.Context(), slices.Repeat(requests(batch[0]), events.MaxBatchRequests+1)...); events.StatusOf(err) != http.StatusRequestEntityTooLarge {
		t.Errorf("an atomic batch past the limit got %v", err)
	}
}

// measure returns a plan's impact, and the steps of reading that it took.
func (p pipeline) measure(ctx context.Context, viewer impact.Viewer, documents ...string) (found *events.Impact, steps int, err error) {
	_, err = p.Ledger.DryRun(p.t.Context(), writer.Submission{Requests: requests(documents...), Atomic: true}, func(g *writer.Group) (err error) {
		found, err = impact.Measure(ctx, g, viewer, func() error { steps++; return ctx.Err() })
		return err
	})
	return found, steps, err
}

func TestWorkFollowsWhatAChangeReaches(t *testing.T) {
	p := build(t, ledgertest.StartWith(t, daemon.Config{NoProjector: true}), 50, 100)
	for _, plan := range p.plans() {
		// Judging one built output takes about ten steps, and there are 5,000.
		if _, steps, err := p.measure(t.Context(), &access.Caller{}, plan.requests...); err != nil || steps > 15_000 {
			t.Errorf("%s: %d steps, %v", plan.name, steps, err)
		}
	}

	joins := p.plans()[0]
	confined := &access.Caller{AccessToken: events.AccessToken{Prefixes: []string{"raw", "devices"}}}
	if found, _, _ := p.measure(t.Context(), confined, joins.requests...); found.Missing != 50 || len(found.Artifacts) != 1 {
		t.Errorf("a confined token is told %+v", found)
	}
	gone, leave := context.WithCancel(t.Context())
	leave()
	if _, steps, err := p.measure(gone, confined, joins.requests...); !errors.Is(err, context.Canceled) || steps > 1 {
		t.Errorf("after its caller had left, a plan took %d steps and gave %v", steps, err)
	}

	if verdict := p.Post(joins.requests[0]); verdict.Impact == nil || !reflect.DeepEqual(effectsOf(verdict.Impact), joins.want) || verdict.Impact.Partial {
		t.Errorf("adding a key without a date is answered with %+v", verdict.Impact)
	}
	if verdict := p.Post(`{"type":"keys.add","set":"devices","keys":["dated"],"from":"2099-01-01"}`); verdict.Impact != nil {
		t.Errorf("adding a key with a date is answered with %+v", verdict.Impact)
	}
}

func TestMoreRunsThanADryRunKeeps(t *testing.T) {
	const days = 5200
	p := pipeline{ledgertest.StartWith(t, daemon.Config{NoProjector: true}), t, days, 2}
	p.submit(requests(`{"type":"keys.add","set":"devices","keys":["a","b","c"]}`, p.declare("raw", ""), p.declare("total", ""), setTrigger("total", ""))...)
	var raw []events.Request
	for day := range days {
		raw = append(raw, &events.Publish{Artifact: "raw", Partitions: must.Get(partition.ParseValues([]string{"date=" + date(day), "device=a"}))})
	}
	p.submit(raw...)
	p.settle()
	answer := must.Get(p.Client().JudgeAtomic(t.Context(), requests(`{"type":"keys.remove","set":"devices","keys":["b"]}`, `{"type":"keys.remove","set":"devices","keys":["c"]}`)...))
	if answer.Impact.Runs != days || answer.Impact.Partial {
		t.Errorf("got %+v, want %d runs", answer.Impact, days)
	}
}
