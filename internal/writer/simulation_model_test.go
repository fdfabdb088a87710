package writer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// The simulation's model of a pipeline. It shares no code with the ledger's:
// times are day numbers, and readiness is found by trying every partition.

const simulatedDays = 4

var simulatedTenants = []string{"a", "b", "c"}

// table is an artifact whose windows are span days long, or that has none.
type table struct {
	name      string
	span      int
	perTenant bool
}

// cell is a partition: its first day and its tenant, where the table has them.
type cell struct {
	day    int
	tenant string
}

// source is an input that reads output windows from…0 or, if it is the stage's own output, the one before.
type source struct {
	table
	from     int
	optional bool
}

// stage is a trigger, named as its output is.
type stage struct {
	table
	sources []source
	policy  events.OnRepublish
	// chain is set where the last source is the stage itself.
	chain bool
	// disturbed is set where an operator cancels and retries runs, and removes the trigger.
	disturbed bool
}

func randomPipeline(random *rand.Rand) (roots []table, stages []stage) {
	randomTable := func(name string) table { return table{name, []int{0, 1, 1, 2}[random.IntN(4)], random.IntN(3) == 0} }
	for i := range 2 + random.IntN(2) {
		roots = append(roots, randomTable(fmt.Sprint("root", i)))
	}
	tables := slices.Clone(roots)
	for i := range 2 + random.IntN(3) {
		s := stage{table: randomTable(fmt.Sprint("stage", i)), disturbed: random.IntN(2) == 0}
		s.policy = pick(random, []events.OnRepublish{events.RunLatest, events.RunEach, events.IgnoreRepublish})
		for n := range 1 + random.IntN(3) {
			input := source{table: tables[random.IntN(len(tables))], optional: n > 0 && random.IntN(3) == 0}
			if input.span > 0 && s.span > 0 && !input.perTenant && !s.perTenant {
				input.from = -random.IntN(2)
			}
			s.sources = append(s.sources, input)
		}
		if s.chain = s.span > 0 && random.IntN(3) == 0; s.chain {
			s.sources = append(s.sources, source{table: s.table})
		}
		stages, tables = append(stages, s), append(tables, s.table)
	}
	return roots, stages
}

func (t table) declaration() events.Request {
	keys := partition.Schema{}
	if t.span > 0 {
		keys["time"] = partition.Spec{Kind: partition.Interval, Seconds: float64(t.span * 86400), Start: "2026-08-01", End: fmt.Sprintf("2026-08-%02d", 1+simulatedDays)}
	}
	if t.perTenant {
		keys["tenant"] = partition.Spec{Kind: partition.Dynamic, Set: "tenants"}
	}
	return &events.Declare{Artifact: t.name, Keys: keys}
}

func (s stage) trigger() events.Request {
	spec := events.TriggerSpec{Name: s.name, Output: s.name, OnRepublish: s.policy, Attempts: events.MaxAttempts, Concurrency: 2}
	for _, source := range s.sources {
		input := events.Input{Artifact: source.name, Optional: source.optional}
		if source.name == s.name {
			input.Mapping = &partition.Mapping{Kind: partition.MapTimeWindow, Offset: -1}
		} else if source.from < 0 {
			input.Mapping = &partition.Mapping{Kind: partition.MapOverlap, From: source.from}
		}
		spec.Inputs = append(spec.Inputs, input)
	}
	return &events.TriggerSet{TriggerSpec: spec}
}

func (t table) values(c cell) partition.Values {
	values := partition.Values{}
	if t.span > 0 {
		values["time"] = partition.Value{Text: fmt.Sprintf("2026-08-%02dT00:00:00", 1+c.day)}
	}
	if t.perTenant {
		values["tenant"] = partition.Value{Text: c.tenant}
	}
	return values
}

func cellOf(key partition.Key) cell {
	c := cell{tenant: key.Get("tenant")}
	if text := key.Get("time"); text != "" {
		c.day = must.Get(strconv.Atoi(text[8:10])) - 1
	}
	return c
}

// facts is what the log has said so far.
type facts struct {
	tenants map[string]bool
	// live lists each partition's live versions, oldest first.
	live    map[string]map[cell][]*events.Version
	deleted map[string]bool
}

func newFacts() *facts {
	return &facts{map[string]bool{}, map[string]map[cell][]*events.Version{}, map[string]bool{}}
}

// apply reports whether the event changed the latest version of a partition.
func (f *facts) apply(event *events.Event) bool {
	c := cellOf(event.Partitions)
	versions := f.live[event.Artifact][c]
	switch event.Type {
	case events.KindDeclare:
		f.live[event.Artifact] = map[cell][]*events.Version{}
	case events.KindKeysAdd, events.KindKeysRemove:
		for _, tenant := range event.Keys {
			f.tenants[tenant] = event.Type == events.KindKeysAdd
		}
	case events.KindPublish:
		if !event.Flagged {
			f.live[event.Artifact][c] = append(versions, &event.Version)
			return true
		}
	case events.KindDelete:
		f.deleted[event.ID] = true
		if i := slices.IndexFunc(versions, func(v *events.Version) bool { return v.ID == event.ID }); i >= 0 {
			f.live[event.Artifact][c] = slices.Delete(versions, i, i+1)
			return i == len(versions)-1
		}
	default:
	}
	return false
}

func (f *facts) cells(t table) (cells []cell) {
	for day := 0; day < simulatedDays && (day == 0 || t.span > 0); day += max(t.span, 1) {
		if !t.perTenant {
			cells = append(cells, cell{day: day})
		}
		for _, tenant := range simulatedTenants {
			if t.perTenant && f.tenants[tenant] {
				cells = append(cells, cell{day, tenant})
			}
		}
	}
	return cells
}

func (f *facts) reads(s stage, input source, output cell) []cell {
	return slices.DeleteFunc(f.cells(input.table), func(c cell) bool {
		apart := c.day+input.span <= output.day+input.from*s.span || c.day >= output.day+s.span
		if input.name == s.name {
			apart = c.day+s.span != output.day
		}
		return s.span > 0 && input.span > 0 && apart || s.perTenant && input.perTenant && c.tenant != output.tenant
	})
}

// recipe lists the versions that a run for output would read, if it is ready.
func (f *facts) recipe(s stage, output cell) (recipe string, ready bool) {
	var ids []string
	for _, input := range s.sources {
		cells := f.reads(s, input, output)
		if len(cells) == 0 && !input.optional && input.name != s.name {
			return "", false
		}
		for _, c := range cells {
			if versions := f.live[input.name][c]; len(versions) > 0 {
				ids = append(ids, versions[len(versions)-1].ID)
			} else if !input.optional {
				return "", false
			}
		}
	}
	return "made of " + strings.Join(ids, " "), true
}

// caused lists the outputs that a change to one partition's latest version should run.
func (f *facts) caused(s stage, artifact string, changed cell) []cell {
	return slices.DeleteFunc(f.cells(s.table), func(output cell) bool {
		_, ready := f.recipe(s, output)
		return !ready || !slices.ContainsFunc(s.sources, func(input source) bool {
			return input.name == artifact && slices.Contains(f.reads(s, input, output), changed)
		})
	})
}
