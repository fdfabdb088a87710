package writer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

var keepNothing = logFunc(func([]*events.Commit) error { return nil })

func statuses(verdicts []events.Verdict) (text string) {
	for _, v := range verdicts {
		text += fmt.Sprint(" ", v.Status)
		if v.Code > 0 {
			text += fmt.Sprint(" ", v.Code)
		}
	}
	return text[1:]
}

func TestTheIdsOfDifferentSendersDoNotMeet(t *testing.T) {
	w := startWriter(t, Config{Log: keepNothing})
	for _, c := range []struct{ actor, key, want string }{
		{"http:loader", "a", "applied"},
		{"http:billing", "b", "applied"},
		{"nats:loader", "a", "unchanged"},
		{"http:loader", "c", "rejected 409"},
	} {
		request := parseAll(fmt.Sprintf(`{"type":"keys.add","id":"load-2","set":"s","keys":[%q]}`, c.key))
		if got := statuses(must.Get(w.Submit(t.Context(), Submission{Actor: c.actor, Requests: request}))); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestARetriedBatchKeepsItsOrder(t *testing.T) {
	w := startWriter(t, Config{Log: keepNothing})
	s := Submission{Requests: parseAll(`{"type":"keys.remove","id":"1","set":"s","keys":["k"]}`, `{"type":"keys.add","id":"2","set":"s","keys":["k"]}`)}
	must.Get(w.Submit(t.Context(), s))
	s.RetryAfter = new(uint64)
	must.Get(w.Submit(t.Context(), s))
	if w.Acknowledged() != 1 {
		t.Error("the removal, which changed nothing at first, has undone the addition after it")
	}
}

func TestActorsTakeTurns(t *testing.T) {
	var ticks atomic.Int64
	var order []string
	appending, proceed := make(chan struct{}), make(chan struct{})
	w := startWriter(t, Config{
		// Every look at the clock takes a whole turn.
		Clock: func() Instant { return Instant{time.Now(), time.Duration(ticks.Add(1)) * turnTime} },
		Log: logFunc(func(commits []*events.Commit) error {
			if order == nil {
				close(appending)
				<-proceed
			}
			for _, event := range commits[0].Events {
				order = append(order, event.Actor)
			}
			return nil
		}),
	})
	var senders sync.WaitGroup
	send := func(actor string, requests ...string) {
		senders.Go(func() { must.Get(w.Submit(t.Context(), Submission{Actor: actor, Requests: parseAll(requests...)})) })
	}
	waitFor := func(jobs int) {
		for w.jobs.len() < jobs {
			time.Sleep(time.Millisecond)
		}
	}
	const publish = `{"type":"publish","artifact":"a"}`
	send("first", publish)
	<-appending
	var declares []string
	for n := range 50 {
		declares = append(declares, fmt.Sprintf(`{"type":"declare","artifact":"a%d","keys":{}}`, n))
	}
	send("long", declares...)
	waitFor(1)
	for range MaxWaitingJobs - 1 {
		send("many", publish)
	}
	waitFor(MaxWaitingJobs)
	if _, err := w.Submit(t.Context(), Submission{Actor: "many", Requests: parseAll(publish)}); !errors.Is(err, events.ErrBusy) {
		t.Errorf("past the limit: got %v", err)
	}
	send("bystander", publish)
	waitFor(MaxWaitingJobs + 1)
	close(proceed)
	senders.Wait()
	if got := strings.Join(order[:4], " "); got != "first long many bystander" || len(order) != MaxWaitingJobs+51 {
		t.Errorf("%d events were stored, beginning %s", len(order), got)
	}
}

func TestAnAtomicBatchIsStoredWholeOrNotAtAll(t *testing.T) {
	w := startWriter(t, Config{Log: keepNothing})
	submit := func(atomic bool, requests ...string) string {
		return statuses(must.Get(w.Submit(t.Context(), Submission{Atomic: atomic, Requests: parseAll(requests...)})))
	}
	const publish, misfit = `{"type":"publish","artifact":"a","version":"v1"}`, `{"type":"delete","artifact":"a","version":"v2"}`
	if got := submit(true, publish, misfit); got != "rejected 424 rejected 404" || w.Acknowledged() != 0 {
		t.Errorf("got %s, and position %d", got, w.Acknowledged())
	}
	if got := submit(true, publish, `{"type":"declare","artifact":"b","keys":{}}`); got != "landed applied" {
		t.Errorf("got %s", got)
	}
}

func TestTriggersSeeOnlyTheEndOfAnAtomicBatch(t *testing.T) {
	s := newScript(t,
		`{"type":"declare","artifact":"raw","keys":{"region":{"kind":"static","keys":["us","eu"]}}}`,
		`{"type":"declare","artifact":"total","keys":{}}`,
		`{"type":"trigger.set","trigger":"sum","output":"total","on_republish":"each","inputs":[{"artifact":"raw"}]}`)
	atomically := func(requests ...string) []string {
		position := s.index.Head().Position
		s.turn(newBatch(Submission{Atomic: true, Requests: parseAll(requests...)}).judge)
		s.catchUp()
		s.crash()
		s.catchUp()
		return s.runsMade(position)
	}
	publish := func(region, version string) string {
		return fmt.Sprintf(`{"type":"publish","artifact":"raw","version":%q,"partitions":{"region":%q}}`, version, region)
	}
	if runs := atomically(publish("us", "1"), publish("eu", "2"), `{"type":"delete","artifact":"raw","version":"1"}`); runs != nil {
		t.Errorf("a state within the batch made %v", runs)
	}
	if runs := atomically(publish("us", "3"), publish("eu", "4"), publish("us", "5")); !slices.Equal(runs, []string{"sum"}) {
		t.Errorf("three landings made %v, want one run", runs)
	}
	if head := must.Get(events.DecodeCommit(events.Head{}.Seal(s.history[3:6], 0)[0].Data)); head.Format != 2 {
		t.Errorf("an atomic batch has format %d", head.Format)
	}
}

func TestADryRunSeesOneMomentAndHoldsUpNoWrite(t *testing.T) {
	w := startWriter(t, Config{Log: keepNothing})
	write := func(requests ...string) { must.Get(w.Submit(t.Context(), Submission{Requests: parseAll(requests...)})) }
	write(`{"type":"keys.add","set":"s","keys":["before"]}`)
	ix := w.config.Index
	must.Do(ix.WaitFor(t.Context(), 1))
	must.Get(DryRun(t.Context(), ix, SystemClock(), Submission{Requests: parseAll(`{"type":"keys.add","set":"s","keys":["tried"]}`)}, func(g *Group) error {
		tried := must.Get(g.View().SetMembers("s"))
		write(`{"type":"keys.add","set":"s","keys":["real"]}`, `{"type":"publish","artifact":"a","version":"v"}`)
		must.Do(ix.WaitFor(t.Context(), 3))
		if stored := must.Get(ix.Current().SetMembers("s")); stored.Has("tried") || !stored.Has("real") || !tried.Has("tried") || !tried.Has("before") {
			t.Error("the dry run and the ledger have each other's keys")
		}
		if verdict := must.Get(g.Judge(parseAll(`{"type":"publish","artifact":"a","version":"v","uri":"other"}`)[0])); verdict.Status != events.Landed {
			t.Errorf("the dry run has seen a later write: %+v", verdict)
		}
		return nil
	}))
}
