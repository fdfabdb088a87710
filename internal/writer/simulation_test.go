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
	"github.com/partledger/partledger/internal/pipeline"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/triggers"
)

var simulations = goflag.Int("simulations", 40, "how many random pipelines to simulate")

// TestRandomPipelines drives the rules, the queue and the consumer through
// republishes, deletes, crashes and dying workers, then checks the log against
// a naive model.
func TestRandomPipelines(t *testing.T) {
	succeeded := 0
	for seed := range *simulations {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &simulation{paperLedger: newPaperLedger(t), random: rand.New(rand.NewPCG(uint64(seed), 4)), tenantsChange: seed%3 == 0}
			defer s.close()
			s.begin()
			for range 250 {
				s.step()
			}
			s.drain()
			succeeded += s.checkLog()
		})
	}
	t.Logf("%d runs succeeded", succeeded)
}

type simulation struct {
	*paperLedger
	random        *rand.Rand
	tenantsChange bool
	roots         []table
	stages        []stage

	// What a crash loses.
	queue    *queue
	consumer *triggers.Consumer
	cursor   uint64
	crashing bool

	history   []*events.Event
	published []events.Verdict
	attempts  []*events.Run
}

var errCrash = errors.New("crash")

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func (s *simulation) turn(work func(*Group) error) {
	s.clock = s.clock.Add(time.Millisecond)
	g := NewGroup(s.index, s.clock)
	g.Actor, g.queue = "http:anonymous", s.queue
	s.check(g.loadQueue())
	s.check(work(g))
	s.queue, s.history = g.queue, append(s.history, g.events...)
	s.check(g.tx.Commit(s.index.Head().Seal(g.events, s.cursor)))
}

func (s *simulation) send(request events.Request) (verdict events.Verdict) {
	s.check(events.Check(request))
	s.turn(func(g *Group) (err error) {
		verdict, err = g.Judge(request)
		return err
	})
	return verdict
}

func (s *simulation) require(request events.Request) {
	verdict := s.send(request)
	s.check(verdict.Err())
}

func (s *simulation) crash() {
	s.queue, s.cursor, s.crashing = nil, s.index.Head().Cursor, false
	s.consumer = triggers.NewConsumer(s, s.cursor)
	s.consumer.Chunk = pick(s.random, []int{1, 2, 4, s.consumer.Chunk}) // small ones leave backlogs
}

func (s *simulation) Next(_ context.Context, after uint64) ([]*events.Event, uint64, error) {
	return s.index.Current().Causes(after, 1+s.random.IntN(8))
}

func (s *simulation) Record(_ context.Context, decisions []triggers.Decision) (err error) {
	if s.crashing {
		decisions, err = decisions[:s.random.IntN(len(decisions)+1)], errCrash
	}
	s.turn(func(g *Group) error { return g.Record(decisions) })
	return err
}

func (s *simulation) Head() triggers.Moment   { return pipeline.At(s.index.Current()) }
func (s *simulation) Advance(position uint64) { s.cursor = position }

func (s *simulation) consume() {
	if err := s.consumer.Step(context.Background()); !errors.Is(err, errCrash) {
		s.check(err)
	}
}

func (s *simulation) begin() {
	s.roots, s.stages = randomPipeline(s.random)
	s.crash()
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
	trigger := events.TriggerRef{Trigger: pick(s.random, s.stages).name}
	switch n := s.random.IntN(100); {
	case n < 25:
		root := pick(s.random, s.roots)
		c := pick(s.random, (&facts{tenants: map[string]bool{"a": true, "b": true, "c": s.tenantsChange}}).cells(root))
		s.published = append(s.published, s.send(&events.Publish{Artifact: root.name, Partitions: root.values(c)}))
	case n < 33 && s.published != nil:
		recent := pick(s.random, s.published[max(0, len(s.published)-12):])
		s.send(&events.Delete{Artifact: recent.Artifact, Version: recent.Version})
	case n < 52:
		s.consume()
	case n < 55:
		s.crashing = true
		s.consume()
		s.crash()
	case n < 72:
		s.claim(trigger.Trigger)
	case n < 88 && len(s.attempts) == 0:
	case n < 88:
		s.endAttempt(s.random.IntN(5) > 0)
	case n < 91:
		// Every worker stalls past its lease. Some wake later, and publish.
		s.clock = s.clock.Add(time.Minute)
		s.turn((*Group).Tend)
	case n < 92:
		s.send(&events.TriggerPause{TriggerRef: trigger})
	case n < 95:
		s.send(&events.TriggerResume{TriggerRef: trigger})
	case n < 97:
		only, strategy := pick(s.random, []string{"all", "stale", "missing"}), pick(s.random, []events.Strategy{events.PerPartition, events.SingleRun})
		s.require(&events.BackfillStart{BackfillSpec: events.BackfillSpec{Trigger: trigger.Trigger, Only: only, Strategy: strategy}})
	case s.tenantsChange && n < 99:
		s.send(&events.KeysAdd{Set: "tenants", Keys: []string{pick(s.random, simulatedTenants)}})
	case s.tenantsChange:
		s.send(&events.KeysRemove{Set: "tenants", Keys: []string{pick(s.random, simulatedTenants)}})
	}
}

func (s *simulation) claim(trigger string) bool {
	verdict := s.send(&events.RunClaim{TriggerRef: events.TriggerRef{Trigger: trigger}})
	if s.check(verdict.Err()); verdict.Run != "" {
		s.attempts = append(s.attempts, must.Get(s.index.Current().Run(verdict.Run)))
	}
	return verdict.Run != ""
}

// endAttempt has a worker publish, for each partition, the versions that it was handed.
func (s *simulation) endAttempt(ok bool) {
	i := s.random.IntN(len(s.attempts))
	run := s.attempts[i]
	s.attempts = slices.Delete(s.attempts, i, i+1)
	for n := 0; n < len(run.Partitions) && ok; n++ {
		one := *run
		one.Partitions = run.Partitions[n : n+1]
		inputs := must.Get(pipeline.At(s.index.Current()).InputsOf(&one))
		var ids []string
		for i := range inputs.List() {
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
	s.send(&events.RunFinish{AttemptRef: events.AttemptRef{RunRef: events.RunRef{Run: run.ID}, Attempt: run.Attempt}, OK: &ok})
}

// drain lets healthy workers finish everything.
func (s *simulation) drain() {
	s.attempts = s.attempts[:len(s.attempts)/2] // the others have died
	for _, stage := range s.stages {
		s.send(&events.TriggerResume{TriggerRef: events.TriggerRef{Trigger: stage.name}})
	}
	s.work()
	for _, stage := range s.stages {
		// A new tenant, or the loss of one, asks for no run by itself.
		for i := 0; i < 2 && s.tenantsChange; i++ {
			s.send(&events.BackfillStart{BackfillSpec: events.BackfillSpec{Trigger: stage.name, Only: []string{"missing", "stale"}[i]}})
			s.work()
		}
	}
}

func (s *simulation) work() {
	for round := 0; round == 0 || len(s.queue.runs) > 0 || s.cursor < s.index.Head().Position; round++ {
		if round > 5000 {
			s.t.Fatalf("%d runs never end", len(s.queue.runs))
		}
		s.clock = s.clock.Add(2 * time.Hour)
		s.turn((*Group).Tend)
		for s.cursor < s.index.Head().Position {
			s.consume()
		}
		for _, stage := range s.stages {
			for s.claim(stage.name) {
			}
		}
		for len(s.attempts) > 0 {
			s.endAttempt(true)
		}
	}
}

// outputRun names the run that one cause gives one partition.
type outputRun struct {
	stage    string
	position uint64
	cell
}

// checkLog reads the whole history against the model, and returns how many runs succeeded.
func (s *simulation) checkLog() (succeeded int) {
	f := newFacts()
	due, made := map[outputRun]bool{}, map[outputRun]bool{}
	recipes := map[outputRun]string{}
	running, started := map[outputRun]string{}, map[outputRun]uint64{} // by lane, with no position
	for _, event := range s.history {
		changed := f.apply(event)
		for _, stage := range s.stages {
			for _, output := range f.cells(stage.table) {
				if recipe, ready := f.recipe(stage, output); ready && event.State == nil {
					recipes[outputRun{stage.name, event.Position, output}] = recipe
				}
			}
			for _, output := range f.caused(stage, event.Artifact, cellOf(event.Partitions)) {
				due[outputRun{stage.name, event.Position, output}] = changed
			}
		}
		run := event.State
		if run == nil {
			continue
		}
		if run.State == events.Failed {
			s.t.Fatalf("run %s failed: %s", run.ID, run.Error)
		}
		if run.State == events.Succeeded {
			succeeded++
		}
		for _, key := range run.Partitions {
			cause, lane := outputRun{run.Trigger, run.Position, cellOf(key)}, outputRun{stage: run.Trigger, cell: cellOf(key)}
			switch recipe, ready := recipes[cause]; {
			case !ready || run.Cause == events.KindPublish && !due[cause]:
				s.t.Fatalf("%+v has a run without a cause, or without its inputs", cause)
			case event.Type == events.KindRunCreate && made[cause]:
				s.t.Fatalf("%+v has two runs", cause)
			case event.Type == events.KindRunCreate:
				made[cause] = true
			case event.Type == events.KindRunClaim && (running[lane] != "" || run.Position < started[lane]):
				s.t.Fatalf("%+v started out of turn", cause)
			case event.Type == events.KindRunClaim && slices.ContainsFunc(strings.Fields(recipe), func(id string) bool { return f.deleted[id] }):
				s.t.Fatalf("%+v started on a deleted input", cause)
			case event.Type == events.KindRunClaim:
				running[lane], started[lane] = run.ID, run.Position
			case running[lane] == run.ID:
				running[lane] = ""
			}
		}
	}
	for cause, isDue := range due {
		if isDue && !made[cause] {
			s.t.Fatalf("%+v never got its run", cause)
		}
	}
	s.checkOutputs(f)
	return succeeded
}

// checkOutputs wants every ready output built from the latest inputs, and none of them stale.
func (s *simulation) checkOutputs(f *facts) {
	moment := pipeline.At(s.index.Current())
	for _, stage := range s.stages {
		for _, output := range f.cells(stage.table) {
			recipe, ready := f.recipe(stage, output)
			versions := f.live[stage.name][output]
			if len(versions) == 0 {
				if ready {
					s.t.Fatalf("%s %+v is ready and was never built", stage.name, output)
				}
				continue
			}
			latest := versions[len(versions)-1]
			if ready && latest.Description != recipe {
				s.t.Fatalf("%s %+v is %s\nand should be %s", stage.name, output, latest.Description, recipe)
			}
			if stale := must.Get(moment.Stale(latest)); ready && stale || !ready && !stale && !s.tenantsChange {
				s.t.Fatalf("%s %+v: ready is %t, and stale is %t", stage.name, output, ready, stale)
			}
		}
	}
}
