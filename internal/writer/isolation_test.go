package writer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// newScript is a simulation that does only what a test tells it, with turns of the usual size.
func newScript(t *testing.T, requests ...string) *simulation {
	s := newSimulation(t, 1)
	s.tidy = true
	s.crash()
	s.do(requests...)
	return s
}

func parseAll(requests ...string) (parsed []events.Request) {
	for _, request := range requests {
		parsed = append(parsed, must.Get(events.ParseRequest([]byte(request))))
	}
	return parsed
}

// do requires each request to be taken, and returns the last verdict.
func (s *simulation) do(requests ...string) (last events.Verdict) {
	for _, request := range parseAll(requests...) {
		last = s.require(request)
	}
	return last
}

// runsMade lists the runs created after a position, each as its trigger and its first partition.
func (s *simulation) runsMade(after uint64) (made []string) {
	for _, event := range s.history[after:] {
		if event.Type == events.KindRunCreate {
			made = append(made, strings.TrimSpace(fmt.Sprintln(event.Trigger, append(event.State.Partitions, nil)[0], event.State.Error)))
		}
	}
	return made
}

// consequences sends requests and lets triggers catch up. It returns the runs made, and the steps that they took.
func (s *simulation) consequences(requests ...string) (runs []string, steps int) {
	s.catchUp()
	return s.withoutCatchingUp(requests...)
}

var firstHour = time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)

func hourText(n int) string {
	return firstHour.Add(time.Duration(n) * time.Hour).Format("2006-01-02-15:04")
}

func publishHour(n int) string {
	return fmt.Sprintf(`{"type":"publish","artifact":"raw","partitions":{"hour":%q}}`, hourText(n))
}

// withHours has landed the first hours of raw, and declared total with the same keys.
func withHours(t *testing.T, hours int) *simulation {
	const keys = `"keys":{"hour":{"kind":"hour","start":"2021-01-01T00"}}}`
	s := newScript(t, `{"type":"declare","artifact":"raw",`+keys, `{"type":"declare","artifact":"total",`+keys)
	s.turn(func(g *Group) error {
		for n := range hours {
			must.Get(g.Judge(&events.Publish{Artifact: "raw", Version: fmt.Sprint("v", n), Partitions: partition.Values{"hour": {Text: hourText(n)}}}))
		}
		return nil
	})
	return s
}

func setWindow(from int) string {
	return fmt.Sprintf(`{"type":"trigger.set","trigger":"long","output":"total","inputs":[{"artifact":"raw","mapping":{"kind":"overlap","from":%d}}]}`, from)
}

const setBystander = `{"type":"trigger.set","trigger":"bystander","inputs":[{"artifact":"other"}]}`

func TestALandingUnderALongWindowCostsWhatItChanges(t *testing.T) {
	const hours = 5 * 8760
	s := withHours(t, hours)
	s.do(setWindow(-50000))
	// The first landing reads the window once, at 32 rows a step.
	for i, most := range []int{hours / 8, 40, 40} {
		if runs, steps := s.consequences(publishHour(hours + i)); len(runs) != 1 || steps > most {
			t.Errorf("landing %d made %d runs in %d steps; want one run in at most %d", i, len(runs), steps, most)
		}
	}
	if runs, steps := s.consequences(publishHour(hours - 997)); len(runs) != 1000 || steps > 10*len(runs) {
		t.Errorf("a correction made %d runs in %d steps; want 1,000, at a few steps each", len(runs), steps)
	}
}

// The search for missing inputs remembers spans and slices. It must agree with trying every partition.
func TestReadinessUnderSlidingWindows(t *testing.T) {
	for seed, shape := range [][3]int{{60, 36, 1}, {60, 36, 1}, {40, 18, 2}, {6, 3, 35}} {
		hours, width, devices := shape[0], shape[1], shape[2]
		random := rand.New(rand.NewPCG(uint64(seed), 9))
		s := newScript(t,
			`{"type":"declare","artifact":"raw","keys":{"hour":{"kind":"hour","start":"2021-01-01T00"},"device":{"kind":"dynamic","set":"devices"}}}`,
			`{"type":"declare","artifact":"total","keys":{"hour":{"kind":"hour","start":"2021-01-01T00"}}}`,
			fmt.Sprintf(`{"type":"trigger.set","trigger":"long","output":"total","inputs":[{"artifact":"raw","mapping":{"kind":"overlap","from":%d}}]}`, 1-width))
		type cell struct{ hour, device int }
		var todo []cell
		landed, members, made := map[cell]string{}, 0, 0
		join := func() {
			s.do(fmt.Sprintf(`{"type":"keys.add","set":"devices","keys":["d%d"]}`, 99-members))
			for hour := range hours {
				todo = append(todo, cell{hour, members})
			}
			members++
			// Mostly in order of time, with stragglers.
			place := map[cell]int{}
			for _, c := range todo {
				place[c] = c.hour + random.IntN(8)
			}
			slices.SortStableFunc(todo, func(a, b cell) int { return place[a] - place[b] })
		}
		for members < devices {
			join()
		}
		for len(todo) > 0 {
			if len(todo) == 5 && members == devices {
				join()
			}
			c := todo[0]
			if todo = todo[1:]; random.IntN(20*devices) == 0 && landed[cell{c.hour / 2, 0}] != "" {
				gone := cell{c.hour / 2, 0}
				s.do(fmt.Sprintf(`{"type":"delete","artifact":"raw","version":%q}`, landed[gone]))
				delete(landed, gone)
				todo = slices.Insert(todo, min(len(todo), 3), gone)
			}
			landed[c] = events.NewID()
			runs, _ := s.consequences(fmt.Sprintf(`{"type":"publish","artifact":"raw","version":%q,"partitions":{"hour":%q,"device":"d%d"}}`, landed[c], hourText(c.hour), 99-c.device))
			whole := make([]bool, hours)
			for hour := range whole {
				whole[hour] = true
				for device := range members {
					whole[hour] = whole[hour] && landed[cell{hour, device}] != ""
				}
			}
			var want []string
			for hour := c.hour; hour < min(hours, c.hour+width); hour++ {
				if !slices.Contains(whole[max(0, hour+1-width):hour+1], false) {
					want = append(want, "long hour="+hourText(hour))
				}
			}
			if made += len(want); !slices.Equal(runs, want) {
				t.Fatalf("seed %d: %+v made %v, want %v", seed, c, runs, want)
			}
		}
		if made < hours {
			t.Errorf("seed %d made only %d runs", seed, made)
		}
	}
}

// stepsUntil consumes until a trigger has a new run, and returns how many steps of reading that took.
func (s *simulation) stepsUntil(trigger string) int {
	position, reads := s.index.Head().Position, s.reads
	for !slices.ContainsFunc(s.runsMade(position), func(run string) bool { return strings.HasPrefix(run, trigger) }) {
		if s.cursor == s.index.Head().Position {
			s.t.Fatalf("%s got no run", trigger)
		}
		s.consume()
	}
	return s.reads - reads
}

func TestABusyTriggerHoldsUpNoOther(t *testing.T) {
	const hours = 20_000
	gathering := func(t *testing.T) *simulation {
		s := newScript(t,
			`{"type":"declare","artifact":"raw","keys":{"device":{"kind":"dynamic","set":"devices"}}}`,
			`{"type":"declare","artifact":"total","keys":{}}`)
		s.turn(func(g *Group) error {
			keys := make([]string, hours)
			for n := range keys {
				keys[n] = fmt.Sprintf("d%05d", n)
			}
			must.Get(g.Judge(&events.KeysAdd{Set: "devices", Keys: keys}))
			for _, key := range keys[:hours-100] {
				must.Get(g.Judge(&events.Publish{Artifact: "raw", Partitions: partition.Values{"device": {Text: key}}}))
			}
			return nil
		})
		s.do(`{"type":"trigger.set","trigger":"long","output":"total","inputs":[{"artifact":"raw"}]}`, setBystander)
		for n := hours - 100; n < hours; n++ {
			s.do(fmt.Sprintf(`{"type":"keys.remove","set":"devices","keys":["d%05d"]}`, n))
		}
		return s
	}
	causing := func(request string) func(*testing.T) *simulation {
		return func(t *testing.T) *simulation {
			s := withHours(t, hours)
			s.do(setWindow(-hours), setBystander, request)
			return s
		}
	}
	for name, begin := range map[string]func(*testing.T) *simulation{
		"keys leave a gathered set": gathering,
		"a correction":              causing(publishHour(0)),
		"a backfill":                causing(`{"type":"backfill.start","trigger":"long"}`),
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			for _, then := range []func(){s.consume, s.crash} {
				then()
				s.do(`{"type":"publish","artifact":"other"}`)
				if steps := s.stepsUntil("bystander"); steps > 4*s.consumer.Turn || s.cursor == s.index.Head().Position {
					t.Errorf("the bystander waited for %d steps, and the busy trigger has reached %d of %d", steps, s.cursor, s.index.Head().Position)
				}
			}
			if _, steps := s.withoutCatchingUp(`{"type":"trigger.remove","trigger":"long"}`); steps > s.consumer.Turn {
				t.Errorf("the removed trigger went on for %d steps", steps)
			}
		})
	}
}

func TestAFloodOfOneTriggersCausesDelaysNoOther(t *testing.T) {
	const hours = 20_000
	s := withHours(t, 0)
	s.do(setWindow(0), setBystander)
	s.catchUp()
	start := s.index.Head().Position
	s.turn(func(g *Group) error {
		for n := range hours {
			must.Get(g.Judge(&events.Publish{Artifact: "raw", Partitions: partition.Values{"hour": {Text: hourText(n)}}}))
		}
		return nil
	})
	s.do(`{"type":"publish","artifact":"other"}`)
	s.stepsUntil("bystander")
	if made := len(s.runsMade(start)); made > hours/10 {
		t.Errorf("the bystander waited for %d runs", made)
	}
	if s.catchUp(); len(s.runsMade(start)) != hours+1 {
		t.Errorf("%d landings made %d runs", hours+1, len(s.runsMade(start)))
	}
}

// withoutCatchingUp is consequences for a consumer that is in the middle of its work.
func (s *simulation) withoutCatchingUp(requests ...string) (runs []string, steps int) {
	position, reads := s.index.Head().Position, s.reads
	s.do(requests...)
	s.catchUp()
	return s.runsMade(position), s.reads - reads
}

func TestAnIgnoredCauseStaysIgnoredThroughACrash(t *testing.T) {
	s := withHours(t, 2000)
	s.do(setWindow(0), `{"type":"trigger.set","trigger":"once","on_republish":"ignore","inputs":[{"artifact":"other"}]}`)
	s.consequences(`{"type":"publish","artifact":"other"}`)
	first := s.history[len(s.history)-1].Run
	// The backfill keeps the stored cursor before the republish.
	s.do(`{"type":"backfill.start","trigger":"long"}`, `{"type":"publish","artifact":"other"}`)
	s.consume()
	s.consume()
	s.do(fmt.Sprintf(`{"type":"run.cancel","run":%q}`, first))
	if s.crash(); s.history[s.cursor].Type != events.KindBackfillStart {
		t.Fatalf("the new term begins at %d, and so would not see the republish again", s.cursor)
	}
	s.catchUp()
	if runs := slices.DeleteFunc(s.runsMade(0), func(run string) bool { return run != "once" }); len(runs) != 1 {
		t.Errorf("the trigger has %d runs, want 1", len(runs))
	}
}

func TestAFailedReadIsEvaluatedAgain(t *testing.T) {
	for failing := 1; ; failing++ {
		s := withHours(t, 40)
		s.do(setWindow(-100))
		s.catchUp()
		s.failingRead = s.reads + failing
		if runs, _ := s.consequences(publishHour(40)); !slices.Equal(runs, []string{"long hour=" + hourText(40)}) {
			t.Errorf("with read %d failing, the runs are %q", failing, runs)
		}
		if s.seen["failed read"] == 0 {
			if failing < 4 {
				t.Errorf("only %d reads could be failed", failing-1)
			}
			return
		}
	}
}

// counting is a context that counts the steps of a fork's reads.
type counting struct {
	context.Context
	steps int
}

func (c *counting) Err() error {
	c.steps++
	return nil
}

// stepsInTurns judges a batch as the writer would, and returns the steps of reading that it takes within its turns.
func (s *simulation) stepsInTurns(requests []events.Request) (verdicts []events.Verdict, steps int) {
	ctx := &counting{Context: context.Background()}
	tx := must.Get(s.index.Fork(ctx))
	defer tx.Abort()
	g, b := newGroup(tx, s.now()), newBatch(Submission{Actor: "http:anonymous", Requests: requests})
	for b.findings = (findings{}); len(b.verdicts) < len(requests); b.postponed = nil {
		s.check(b.judge(g))
		for _, later := range b.postponed {
			s.check(later.search(s.index.Current()))
		}
	}
	return b.verdicts, ctx.steps
}

func TestATurnIsBoundedByItsRequests(t *testing.T) {
	const hours = 20_000
	t.Run("retrying a run of many inputs", func(t *testing.T) {
		s := withHours(t, hours)
		s.do(setWindow(-hours))
		s.consequences(publishHour(hours))
		run := s.history[len(s.history)-1].Run
		unrelated := s.do(publishHour(hours + 5))
		s.do(fmt.Sprintf(`{"type":"delete","artifact":"raw","version":%q}`, unrelated.Version))
		cancel, retry := fmt.Sprintf(`{"type":"run.cancel","run":%q}`, run), fmt.Sprintf(`{"type":"run.retry","run":%q}`, run)
		requests := append(slices.Repeat([]string{cancel, retry}, 250), cancel, `{"type":"delete","artifact":"raw","version":"v7"}`, retry)
		verdicts, steps := s.stepsInTurns(parseAll(requests...))
		if steps > 20*len(requests) || verdicts[499].Status != events.Applied || !strings.Contains(verdicts[502].Reason, "version v7 of raw, was deleted") {
			t.Errorf("%d steps, and the verdicts %+v and %+v", steps, verdicts[499], verdicts[502])
		}
	})
	t.Run("deleting back past many deleted versions", func(t *testing.T) {
		s := newScript(t)
		s.turn(func(g *Group) error {
			for n := range 2000 {
				must.Get(g.Judge(&events.Publish{Artifact: "raw", Version: fmt.Sprint("v", n)}))
			}
			for n := 2; n < 1999; n++ {
				must.Get(g.Judge(&events.Delete{Artifact: "raw", Version: fmt.Sprint("v", n)}))
			}
			return nil
		})
		if verdicts, steps := s.stepsInTurns(parseAll(`{"type":"delete","artifact":"raw","version":"v1999"}`)); steps > 2*stepsInTurn || verdicts[0].Status != events.Applied {
			t.Errorf("%d steps, and the verdict %+v", steps, verdicts[0])
		}
	})
	for _, order := range []string{"downstream first", "upstream first"} {
		t.Run("setting a chain "+order, func(t *testing.T) {
			const links = 300
			var declares, sets []string
			for n := range links + 1 {
				declares = append(declares, fmt.Sprintf(`{"type":"declare","artifact":"a%d","keys":{}}`, n))
				sets = append(sets, fmt.Sprintf(`{"type":"trigger.set","trigger":"t%d","output":"a%d","inputs":[{"artifact":"a%d"}]}`, n, (n+1)%(links+1), n))
			}
			if order == "downstream first" {
				slices.Reverse(sets)
			}
			verdicts, steps := newScript(t, declares...).stepsInTurns(parseAll(sets...))
			if last := verdicts[links]; steps > 10*links || verdicts[links-1].Status != events.Applied || strings.Count(last.Reason, "→") != links+1 {
				t.Errorf("%d steps, and the last verdict %+v", steps, last)
			}
		})
	}
}
