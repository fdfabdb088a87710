package writer

import (
	"context"
	"errors"
	goflag "flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/writer/queue"
	"github.com/partledger/partledger/internal/writer/timers"
	"github.com/partledger/partledger/triggers"
)

var simulations = goflag.Int("simulations", 40, "how many random pipelines to simulate")

// TestRandomPipelines drives the rules, the queue and the consumer through
// republishes, deletes, cancels, retries, removed triggers, crashes, failed
// reads, dying workers, handovers, late publishers, chains and a clock that is
// set both ways. It then checks the log against a naive model.
func TestRandomPipelines(t *testing.T) {
	seen := map[string]int{}
	for seed := range *simulations {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSimulation(t, uint64(seed))
			s.tenantsChange, s.seen = seed%3 == 0, seen
			s.begin()
			for range 250 {
				s.step()
			}
			s.drain()
			s.checkLog()
		})
	}
	// A simulation in which little happens would pass whatever the code did.
	for _, what := range []string{
		"run.finish", "run.expire", "run.supersede", "run.cancel", "run.retry", "trigger.remove", "backfill.plan",
		"crash", "failed read", "ignored cause", "clock set",
		"run.handover", "run.release", "ended by landings", "late landing", "overtaken", "step of a chain",
	} {
		if seen[what] < *simulations/4 {
			t.Errorf("%q came up only %d times in %d pipelines", what, seen[what], *simulations)
		}
	}
}

// simulation is a ledger in which the test decides when the consumer moves and when the writer changes.
type simulation struct {
	*paperLedger
	random        *rand.Rand
	tenantsChange bool
	roots         []table
	stages        []stage

	// A crash loses these.
	queue     *queue.Queue
	consumer  *triggers.Consumer
	timers    *timers.Timers
	cursor    uint64
	termStart uint64
	crashing  bool

	// reads counts the consumer's steps of reading. The one that brings it to failingRead fails.
	reads, failingRead int
	// tidy keeps the consumer's turns at their usual size.
	tidy bool

	history   []*events.Event
	published []events.Verdict
	attempts  []*events.Run
	// late holds the runs that have succeeded, and have yet to publish.
	late []*events.Run
	// meddled is set once a run may have published in another's partition.
	meddled bool
	// seen counts what has happened, by event type or by name.
	seen map[string]int
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{paperLedger: newPaperLedger(t), random: rand.New(rand.NewPCG(seed, 4)), seen: map[string]int{}}
	s.crash()
	t.Cleanup(func() {
		s.consumer.Close()
		s.close()
	})
	return s
}

var errCrash = errors.New("crash")

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func (s *simulation) turn(work func(*Group) error) {
	s.clock = s.clock.Add(time.Millisecond)
	g := s.newGroup()
	g.Actor, g.queue, g.termStart = "http:anonymous", s.queue, s.termStart
	s.check(g.loadQueue())
	s.check(work(g))
	for _, event := range g.events {
		s.seen[string(event.Type)]++
	}
	s.queue, s.history = g.queue, append(s.history, g.events...)
	s.check(g.tx.Commit(s.index.Head().Seal(g.events, s.cursor)))
	s.timers.Observe(g.events)
}

func (s *simulation) send(request events.Request) (verdict events.Verdict) {
	s.check(events.Check(request))
	s.turn(func(g *Group) (err error) {
		verdict, err = g.Judge(request)
		return err
	})
	return verdict
}

func (s *simulation) require(request events.Request) events.Verdict {
	verdict := s.send(request)
	s.check(verdict.Err())
	return verdict
}

// crash begins a new term.
func (s *simulation) crash() {
	if s.consumer != nil {
		s.consumer.Close()
	}
	head := s.index.Head()
	s.queue, s.cursor, s.termStart, s.crashing, s.failingRead = nil, head.Cursor, head.Position, false, 0
	s.consumer, s.timers = triggers.NewConsumer(s.head, s, s.cursor), timers.New()
	if c := s.consumer; !s.tidy {
		// Small turns leave backlogs, and evaluations that are paused halfway.
		c.Chunk, c.Turn, c.Batch = pick(s.random, []int{1, 2, 4, c.Chunk}), pick(s.random, []int{7, 40, c.Turn}), 1+s.random.IntN(8)
		c.HeldBytes = pick(s.random, []int{1, c.HeldBytes})
		s.timers.Windows, s.timers.Checkpoint = 1+c.Batch/2, c.Turn
	}
}

func (s *simulation) head() index.View {
	return s.index.Current().WithSteps(func() error {
		if s.reads++; s.reads == s.failingRead {
			return errors.New("the disk failed")
		}
		return nil
	})
}

func (s *simulation) Record(_ context.Context, decisions []triggers.Decision) (err error) {
	if s.crashing {
		decisions, err = decisions[:s.random.IntN(len(decisions)+1)], errCrash
	}
	s.turn(func(g *Group) error { return g.Record(decisions) })
	return err
}

func (s *simulation) Advance(position uint64) { s.cursor = position }

func (s *simulation) consume() {
	switch err := s.consumer.Step(context.Background()); {
	case errors.Is(err, index.ErrRead):
		s.seen["failed read"]++
		s.crash()
	case !errors.Is(err, errCrash):
		s.check(err)
	}
}

func (s *simulation) catchUp() {
	for s.cursor < s.index.Head().Position {
		s.consume()
	}
}

func (s *simulation) begin() {
	s.roots, s.stages = randomPipeline(s.random)
	s.require(&events.KeysAdd{Set: "tenants", Keys: simulatedTenants[:2]})
	for _, root := range s.roots {
		s.require(root.declaration())
	}
	for _, stage := range s.stages {
		s.require(stage.declaration())
		s.require(stage.trigger())
	}
}

func (s *simulation) step() {
	stage := pick(s.random, s.stages)
	trigger := events.TriggerRef{Trigger: stage.name}
	switch n := s.random.IntN(128); {
	case n < 25:
		root := pick(s.random, s.roots)
		c := pick(s.random, (&facts{tenants: map[string]bool{"a": true, "b": true, "c": s.tenantsChange}}).cells(root))
		s.published = append(s.published, s.send(&events.Publish{Artifact: root.name, Partitions: root.values(c)}))
	case n < 33 && s.published != nil:
		recent := pick(s.random, s.published[max(0, len(s.published)-12):])
		s.send(&events.Delete{Artifact: recent.Artifact, Version: recent.Version})
	case n < 52:
		for range 1 + s.random.IntN(4) {
			s.consume()
		}
	case n < 55:
		s.crashing = true
		s.consume()
		s.crash()
		s.seen["crash"]++
	case n < 72:
		s.claim(stage.name)
	case n < 88 && len(s.attempts) == 0:
	case n < 88:
		s.endAttempt(s.random.IntN(5) > 0)
	case n < 91:
		s.outwaitLeases()
	case n < 92:
		s.send(&events.TriggerPause{TriggerRef: trigger})
	case n < 95:
		s.send(&events.TriggerResume{TriggerRef: trigger})
	case n < 97:
		only, strategy := pick(s.random, []string{"all", "stale", "missing"}), pick(s.random, []events.Strategy{events.PerPartition, events.SingleRun})
		s.require(&events.BackfillStart{BackfillSpec: events.BackfillSpec{Trigger: stage.name, Only: only, Strategy: strategy}})
	case n < 100 && !s.tenantsChange:
	case n < 99:
		s.send(&events.KeysAdd{Set: "tenants", Keys: []string{pick(s.random, simulatedTenants)}})
	case n < 100:
		s.send(&events.KeysRemove{Set: "tenants", From: "always", Keys: []string{pick(s.random, simulatedTenants)}})
	case n < 103:
		s.failingRead = s.reads + 1 + s.random.IntN(12)
	case n < 105:
		s.skew = pick(s.random, []time.Duration{-24 * time.Hour, 0, 24 * time.Hour})
		s.seen["clock set"]++
	case n >= 126 && len(s.late) > 0:
		s.publishOutputs(takeAny(s.random, &s.late))
	case n >= 114 && len(s.attempts) > 0:
		s.passOn()
	case n >= 114, !stage.disturbed:
	case n < 109:
		run := s.someRun(stage, events.KindRunCreate)
		if s.send(&events.RunCancel{RunRef: run}); s.random.IntN(2) == 0 {
			s.send(&events.RunRetry{RunRef: run})
		}
	case n < 113:
		s.send(&events.RunRetry{RunRef: s.someRun(stage, events.KindRunCancel)})
	default:
		s.require(&events.TriggerRemove{TriggerRef: trigger})
		s.require(stage.trigger())
	}
}

func takeAny[T any](random *rand.Rand, items *[]T) T {
	i := random.IntN(len(*items))
	item := (*items)[i]
	*items = slices.Delete(*items, i, i+1)
	return item
}

// passOn has a worker hand its run over, give it back, or call it a success before its job has published.
func (s *simulation) passOn() {
	run := takeAny(s.random, &s.attempts)
	ref := events.AttemptRef{RunRef: events.RunRef{Run: run.ID}, Attempt: run.Attempt}
	switch n := s.random.IntN(8); {
	case n < 4:
		s.send(&events.RunHandover{AttemptRef: ref, HandoverSpec: events.HandoverSpec{TimeoutSeconds: 50, UntilLanded: n > 0}})
		s.attempts = append(s.attempts, run)
	case n < 5:
		s.send(&events.RunRelease{AttemptRef: ref, Reason: "the target is down"})
	default:
		if s.send(&events.RunFinish{RunRef: ref.RunRef, Attempt: run.Attempt, OK: new(true)}).Status == events.Applied {
			s.late = append(s.late, run)
		}
	}
}

// outwaitLeases stalls every worker past its lease, whatever the clock says. Some wake later, and publish.
func (s *simulation) outwaitLeases() {
	s.turn((*Group).Tend)
	s.clock = s.clock.Add(time.Minute)
	s.turn((*Group).Tend)
	if running := must.Get(s.index.Current().RunCounts(index.AllRuns)).Of(events.Running); running > 0 {
		s.t.Fatalf("%d runs have outlived their leases, with the clock set by %s", running, s.skew)
	}
}

// someRun names the run of one of a stage's last few events of a kind.
func (s *simulation) someRun(stage stage, kind events.Kind) events.RunRef {
	ref, skip := events.RunRef{Run: "none"}, s.random.IntN(3)
	for _, event := range slices.Backward(s.history) {
		if event.Type == kind && event.Trigger == stage.name && skip >= 0 {
			ref.Run, skip = event.Run, skip-1
		}
	}
	return ref
}

func (s *simulation) claim(trigger string) bool {
	verdict := s.send(&events.RunClaim{TriggerRef: events.TriggerRef{Trigger: trigger}})
	if s.check(verdict.Err()); verdict.Run != "" {
		s.attempts = append(s.attempts, must.Get(s.index.Current().Run(verdict.Run)))
	}
	return verdict.Run != ""
}

// publishOutputs has a job publish, for each partition, the versions that it was handed.
func (s *simulation) publishOutputs(run *events.Run) {
	for n := range run.Partitions {
		one := *run
		one.Partitions = run.Partitions[n : n+1]
		inputs := must.Get(triggers.At(s.index.Current()).InputsOf(&one))
		var ids []string
		for i, input := range inputs.List() {
			if input.Artifact == run.Output && buildsInTurn(run) {
				one.Position = s.index.Head().Position
				inputs = must.Get(triggers.At(s.index.Current()).InputsOf(&one))
			}
			s.check(inputs.Versions(i, 0, func(version *events.Version) bool {
				ids = append(ids, version.ID)
				return true
			}))
		}
		s.require(&events.Publish{
			Artifact: run.Output, Partitions: one.Partitions[0].Values(), Run: run.ID, Attempt: run.Attempt,
			Description: "made of " + strings.Join(ids, " "),
		})
	}
}

// buildsInTurn reports whether a run's job builds several windows of a chain, each on the one before.
func buildsInTurn(run *events.Run) bool { return run.ChainStep > 0 && len(run.Partitions) > 1 }

func (s *simulation) endAttempt(ok bool) {
	run := takeAny(s.random, &s.attempts)
	if ok {
		s.publishOutputs(run)
	}
	ref := events.RunRef{Run: run.ID}
	verdict := s.send(&events.RunFinish{RunRef: ref, Attempt: run.Attempt, OK: &ok})
	if strings.Contains(verdict.Reason, "not in the set") || s.meddled && strings.Contains(verdict.Reason, "newer inputs") {
		s.require(&events.RunCancel{RunRef: ref}) // Every attempt would be flagged.
	}
}

// drain lets healthy workers finish everything.
func (s *simulation) drain() {
	s.attempts = s.attempts[:len(s.attempts)/2] // The others have died.
	for _, stage := range s.stages {
		s.send(&events.TriggerResume{TriggerRef: events.TriggerRef{Trigger: stage.name}})
	}
	s.work()
	for len(s.late) > 0 {
		s.publishOutputs(takeAny(s.random, &s.late))
	}
	s.work()
	for _, stage := range s.stages {
		// A new tenant, or the loss of one, asks for no run by itself. Nor does an ignored or cancelled cause, or a chain's backfill.
		for i := 0; i < 2 && (s.tenantsChange || stage.disturbed || stage.chain || stage.policy == events.IgnoreRepublish); i++ {
			s.send(&events.BackfillStart{BackfillSpec: events.BackfillSpec{Trigger: stage.name, Only: []string{"missing", "stale"}[i]}})
			s.work()
		}
	}
}

func (s *simulation) work() {
	for round := 0; round == 0 || s.queue == nil || s.queue.Len() > 0 || s.cursor < s.index.Head().Position; round++ {
		if round > 5000 {
			s.t.Fatalf("some runs never end")
		}
		s.clock = s.clock.Add(2 * time.Hour)
		s.turn((*Group).Tend)
		s.catchUp()
		for _, stage := range s.stages {
			for s.claim(stage.name) {
			}
		}
		for len(s.attempts) > 0 {
			s.endAttempt(true)
		}
	}
}
