package changes

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

var (
	seeds = flag.Int("seeds", 2, "how many histories to simulate")
	steps = flag.Int("steps", 30, "how long each history is")
)

// TestDefinitionsThatChange has regions join, leave and return, in a set or in static
// lists, amid landings, deletes, waivers, holidays, changed triggers and restarts. It holds that:
//
//   - a removal without a date never makes a fresh output stale;
//   - no run leaves out a live input that its mapping covers;
//   - each dry run's impact is what then happens;
//   - all reads agree about spans and waivers, and do so again as of the past.
func TestDefinitionsThatChange(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &simulation{t: t, random: rand.New(rand.NewPCG(uint64(seed), 14)), static: seed%2 == 1}
			s.begin()
			for range *steps {
				s.step()
			}
			s.checkPast()
			t.Logf("%d runs were checked, and the impacts came to %+v", len(s.builtFrom), s.impacts)
			if len(s.builtFrom) == 0 || s.impacts == (events.Effect{}) {
				t.Error("so little happened that any code would have passed")
			}
		})
	}
}

type simulation struct {
	t      *testing.T
	random *rand.Rand
	server *ledgertest.Server
	client *client.Client

	// static is set where the regions are lists and no set. members is those lists, as a file would have them.
	static  bool
	members map[string]partition.Spans
	skips   map[string][]string
	// triggers holds the last definition of each, even if it has been removed.
	triggers map[string]events.TriggerSpec
	removed  map[string]bool
	// unwaived names the partitions whose waiver a person has ever taken back.
	unwaived []string

	// builtFrom holds, by the id of each output, the run that made it.
	builtFrom map[string]build
	past      []snapshot
	impacts   events.Effect
}

type build struct {
	versions []string
	trigger  events.TriggerSpec
}

func pick[T any](s *simulation, items ...T) T { return items[s.random.IntN(len(items))] }

func (s *simulation) start(config daemon.Config) {
	s.server = ledgertest.StartWith(s.t, config)
	s.client = s.server.Client()
}

// restart stops the server wherever its triggers have got to.
func (s *simulation) restart() {
	s.t.Log("restart")
	if err := s.server.Close(); err != nil {
		s.t.Fatal(err)
	}
	s.start(s.server.Config)
}

func (s *simulation) settle() client.Moment {
	var position uint64
	ledgertest.Eventually(s.t, "triggers to catch up", func() bool {
		w := s.server.Ledger.Writer()
		position = must.Get(s.server.Ledger.Read(s.t.Context())).Position()
		return w != nil && w.Cursor() >= position && w.Acknowledged() == position
	})
	return client.AtPosition(position)
}

func (s *simulation) log(requests []events.Request) {
	for _, request := range requests {
		s.t.Logf("%s", must.Get(events.EncodeRequest(request)))
	}
}

// try sends requests of which some may be refused or flagged.
func (s *simulation) try(requests ...events.Request) {
	s.log(requests)
	must.Get(s.client.SendBatch(s.t.Context(), requests))
}

func (s *simulation) begin() {
	s.start(daemon.Config{})
	s.members, s.skips = map[string]partition.Spans{"a": nil, "b": nil}, map[string][]string{}
	s.triggers, s.removed, s.builtFrom = map[string]events.TriggerSpec{}, map[string]bool{}, map[string]build{}
	requests := append([]events.Request{&events.KeysAdd{Set: "regions", Keys: regions[:2]}}, s.declarations()...)
	for _, t := range tables[1:] {
		// With one attempt, no run is ever left waiting for a backoff.
		spec := events.TriggerSpec{Name: t.name, Output: t.name, Attempts: 1, Inputs: []events.Input{{Artifact: t.input}}}
		if t.trails {
			spec.Inputs[0].Mapping = &partition.Mapping{Kind: partition.MapOverlap, From: -1}
		}
		spec.OnRepublish = pick(s, events.RunLatest, events.RunLatest, events.RunEach, events.IgnoreRepublish)
		s.triggers[t.name], requests = spec, append(requests, &events.TriggerSet{TriggerSpec: spec})
	}
	s.change(requests...)
	s.land(14)
	s.work(100)
}

func (s *simulation) declarations() (all []events.Request) {
	region := partition.Spec{Kind: partition.Dynamic, Set: "regions"}
	if s.static {
		var members []partition.Member
		for _, key := range slices.Sorted(maps.Keys(s.members)) {
			members = append(members, partition.Member{Key: key, Spans: s.members[key]})
		}
		region = partition.Spec{Kind: partition.Static}.WithMembers(members)
	}
	for _, t := range tables {
		keys := partition.Schema{"date": {Kind: partition.Day, Start: date(0), End: date(days), Skip: s.skips[t.name]}, "region": region}
		if t.monthly {
			keys = partition.Schema{"month": {Kind: partition.Month, Start: "2025-08", End: "2025-09"}, "region": region}
		} else if t.gathered {
			delete(keys, "region")
		}
		all = append(all, &events.Declare{Artifact: t.name, Keys: keys, Amend: true})
	}
	return all
}

func (s *simulation) somePartition(t table) partition.Values {
	return must.Get(partition.ParseValues(t.args(pick(s, t.cells()...))))
}

func (s *simulation) land(count int) {
	var requests []events.Request
	for range count {
		requests = append(requests, &events.Publish{Artifact: "raw", Partitions: s.somePartition(tables[0])})
	}
	s.try(requests...)
}

func (s *simulation) step() {
	switch n := s.random.IntN(100); {
	case n < 14:
		s.land(1 + s.random.IntN(4))
	case n < 18:
		t := pick(s, tables[:2]...)
		if version := s.factsOf(t.name, "").live[pick(s, t.cells()...)]; version.ID != "" {
			s.try(&events.Delete{Artifact: t.name, Version: version.ID})
		}
	case n < 30:
		t := pick(s, tables[0], tables[0], tables[1])
		waive := func() events.Request {
			return &events.Waive{PartitionRef: events.PartitionRef{Artifact: t.name, Partitions: s.somePartition(t), Reason: "lost"}}
		}
		back := s.somePartition(t)
		s.unwaived = append(s.unwaived, t.name+" "+back.Key().String())
		s.try(waive(), waive(), &events.Unwaive{PartitionRef: events.PartitionRef{Artifact: t.name, Partitions: back}})
	case n < 44:
		s.work(1 + s.random.IntN(12))
	case n < 58:
		s.retire(pick(s, regions...))
	case n < 78:
		s.redate(pick(s, regions...))
	case n < 86:
		s.toggleHoliday()
	case n < 94:
		s.changeTrigger(pick(s, tables[1:]...))
	default:
		s.backfill(pick(s, tables[1:]...))
	}
	if s.random.IntN(25) == 0 {
		s.restart()
	}
	if s.random.IntN(4) == 0 {
		s.checkReads()
	}
}

// retire removes a region without a date.
func (s *simulation) retire(region string) {
	requests := []events.Request{&events.KeysRemove{Set: "regions", Keys: []string{region}}}
	if s.static {
		if len(s.members) == 1 {
			return // A list cannot be empty.
		}
		delete(s.members, region)
		requests = s.declarations()
	}
	before, after := s.change(requests...)
	for _, t := range tables {
		if turned := without(after.answers[t.name].stale, before.answers[t.name].stale); turned != nil {
			s.t.Fatalf("removing %s without a date made these of %s stale: %v", region, t.name, turned)
		}
	}
}

// redate has a region join, leave on a date, or return.
func (s *simulation) redate(region string) {
	day := s.random.IntN(days)
	if s.static {
		cut, back := dayStart(day), dayStart(day+1+s.random.IntN(2))
		s.members[region] = pick(s, nil, nil, partition.Spans{{From: cut}}, partition.Spans{{Until: cut}}, partition.Spans{{Until: cut}, {From: back}})
		s.change(s.declarations()...)
		return
	}
	add := &events.KeysAdd{Set: "regions", Keys: []string{region}, From: pick(s, "", "always", date(day), date(day))}
	remove := &events.KeysRemove{Set: "regions", Keys: []string{pick(s, regions...)}, From: pick(s, "always", date(day), date(day), date(day))}
	publish := &events.Publish{Artifact: "raw", Partitions: s.somePartition(tables[0])}
	s.change(pick(s, [][]events.Request{{add}, {add}, {remove}, {remove, add}, {add, publish, remove}, {remove, publish}}...)...)
}

func (s *simulation) toggleHoliday() {
	skip := pick(s, nil, []string{date(1 + s.random.IntN(days-1))})
	for _, t := range pick(s, tables, tables, tables[:1], tables[4:]) {
		s.skips[t.name] = skip
	}
	s.change(s.declarations()...)
}

func (s *simulation) changeTrigger(t table) {
	spec := s.triggers[t.name]
	spec.Inputs = slices.Clone(spec.Inputs)
	switch n := s.random.IntN(4); {
	case s.removed[t.name]:
	case n == 0:
		s.removed[t.name] = true
		s.change(&events.TriggerRemove{TriggerRef: events.TriggerRef{Trigger: t.name}})
		return
	case n == 1 || s.static || !t.gathered:
		spec.Revision = pick(s, "", "r1")
	default:
		spec.Inputs[0].Where = pick(s, nil, partition.Selection{"region": {Values: regions[:1+s.random.IntN(2)]}})
	}
	s.triggers[t.name], s.removed[t.name] = spec, false
	s.change(&events.TriggerSet{TriggerSpec: spec})
}

// work does up to some runs, and checks what each is handed.
func (s *simulation) work(most int) {
	for _, t := range tables[1:] {
		for s.settle(); most > 0 && !s.removed[t.name]; most-- {
			claim := must.Get(s.client.Send(s.t.Context(), &events.RunClaim{TriggerRef: events.TriggerRef{Trigger: t.name}}))
			if claim.Run == "" {
				break
			}
			run := must.Get(s.client.Run(s.t.Context(), claim.Run, client.Query{}))
			id := events.NewID()
			s.builtFrom[id] = s.checkRun(t, run)
			s.try(&events.Publish{Artifact: t.name, Version: id, Partitions: run.Partitions[0].Values(), Run: run.ID, Attempt: run.Attempt},
				&events.RunFinish{RunRef: events.RunRef{Run: run.ID}, OK: new(true)})
		}
	}
}
