package changes

import (
	"slices"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

const days = 5

var regions = []string{"a", "b", "c"}

func dayStart(day int) time.Time { return time.Date(2025, 8, 1+day, 0, 0, 0, 0, time.UTC) }
func date(day int) string        { return dayStart(day).Format(time.DateOnly) }

// table is an artifact. Each one but the first is built from an input, by a trigger of its own name.
type table struct {
	name, input       string
	monthly, gathered bool
	// trails has each day read the day before too.
	trails bool
}

var tables = []table{
	{name: "raw"},
	{name: "clean", input: "raw"},
	{name: "total", input: "clean", gathered: true},
	{name: "rollup", input: "clean", monthly: true},
	{name: "trend", input: "raw", gathered: true, trails: true},
}

// cell is a partition. A month's day is 0, and a gathered partition's region is empty.
type cell struct {
	day    int
	region string
}

func cellOf(key partition.Key) (c cell) {
	if t, err := time.Parse(time.DateOnly, key[0].Text); err == nil {
		c.day = int(t.Sub(dayStart(0)).Hours() / 24)
	}
	if len(key) > 1 {
		c.region = key[1].Text
	}
	return c
}

func (t table) args(c cell) []string {
	args := []string{"date=" + date(c.day)}
	if t.monthly {
		args[0] = "month=2025-08"
	}
	if !t.gathered {
		args = append(args, "region="+c.region)
	}
	return args
}

func (t table) cells() (all []cell) {
	for day := range days {
		for i, region := range regions {
			if t.gathered {
				region = ""
			}
			if (!t.monthly || day == 0) && (!t.gathered || i == 0) {
				all = append(all, cell{day, region})
			}
		}
	}
	return all
}

// facts is what has been stored in one artifact at one moment. The model works out the rest from them.
type facts struct {
	table
	live   map[cell]events.Version
	waived map[cell]bool
	spans  map[string]partition.Spans
	skip   []string
}

func (s *simulation) factsOf(name string, asOf client.Moment) facts {
	ctx, q := s.t.Context(), client.Query{AsOf: asOf}
	f := facts{live: map[cell]events.Version{}, waived: map[cell]bool{}, spans: map[string]partition.Spans{}}
	f.table = tables[slices.IndexFunc(tables, func(t table) bool { return t.name == name })]
	for _, version := range must.Get(client.Collect(s.client.Partitions(ctx, name, q))) {
		f.live[cellOf(version.Partitions)] = version
	}
	for _, waiver := range must.Get(client.Collect(s.client.Waived(ctx, name, q))) {
		f.waived[cellOf(waiver.Partitions)] = true
	}
	keys := must.Get(s.client.Schema(ctx, name, q)).Keys
	members := keys["region"].Members()
	if set := keys["region"].Set; set != "" {
		members = must.Get(client.Collect(s.client.Members(ctx, set, q)))
	}
	for _, member := range members {
		f.spans[member.Key] = member.When()
	}
	f.skip = keys["date"].Skip
	return f
}

// standing says whether a partition belongs to the artifact at all, and whether it must land.
func (f facts) standing(c cell) (admitted, required bool) {
	if slices.Contains(f.skip, date(c.day)) {
		return false, false
	}
	start, end := dayStart(c.day), dayStart(c.day+1)
	if f.monthly {
		end = dayStart(31)
	}
	for _, span := range f.spans[c.region] {
		if end.After(span.From) && (span.Until.IsZero() || start.Before(span.Until)) {
			admitted, required = true, required || !span.Optional
		}
	}
	return admitted || f.gathered, required || f.gathered
}

func (f facts) settled(c cell) bool { return f.live[c].ID != "" || f.waived[c] }

// reading is what one output would read of its input.
type reading struct {
	versions []string
	waived   int
	// gaps are required, and excusable are in the optional span of a retired region.
	gaps, excusable []cell
}

func (input facts) readBy(output facts, c cell, trigger events.TriggerSpec) (r reading) {
	covered := []int{c.day}
	if output.trails {
		before := c.day - 1
		for slices.Contains(output.skip, date(before)) {
			before--
		}
		covered = append(covered, before)
	}
	only := trigger.Inputs[0].Where["region"].Values
	for _, in := range input.cells() {
		admitted, required := input.standing(in)
		switch {
		case !admitted || slices.Contains(output.skip, date(c.day)):
		case !output.monthly && !slices.Contains(covered, in.day):
		case !output.gathered && in.region != c.region, only != nil && !slices.Contains(only, in.region):
		case input.live[in].ID != "":
			r.versions = append(r.versions, input.live[in].ID)
		case input.waived[in] && required:
			r.waived++
		case input.waived[in]:
		case required:
			r.gaps = append(r.gaps, in)
		default:
			r.excusable = append(r.excusable, in)
		}
	}
	slices.Sort(r.versions)
	return r
}
