package partition_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	cron "github.com/netresearch/go-cron"
	"github.com/partledger/partledger/internal/test/must"
	_ "github.com/partledger/partledger/internal/test/rapidseed"
	"github.com/partledger/partledger/partition"
	"pgregory.net/rapid"
)

// clockChanges pairs zones with a moment at which their clocks do something odd.
var clockChanges = []struct{ zone, at string }{
	{"UTC", "2024-02-29T00:00:00Z"},
	{"America/New_York", "2026-03-08T07:00:00Z"},
	{"America/New_York", "2026-11-01T06:00:00Z"},
	{"Europe/Berlin", "2096-10-28T01:00:00Z"},
	{"Asia/Kolkata", "2026-01-01T00:00:00Z"},        // a half-hour offset
	{"Australia/Lord_Howe", "2026-04-04T15:00:00Z"}, // half an hour back
	{"Australia/Lord_Howe", "2026-10-03T15:30:00Z"},
	{"America/Santiago", "2024-09-08T04:00:00Z"}, // midnight is skipped
	{"America/Havana", "2024-11-03T05:00:00Z"},   // midnight is repeated
	{"America/St_Johns", "2006-10-29T02:31:00Z"}, // back across midnight
	{"Pacific/Apia", "2011-12-30T10:00:00Z"},     // a whole day is skipped
}

var cronExpressions = []string{
	"0 */6 * * *", "30 2 * * *", "15,45 1 * * *", "*/20 * * * *", "0 0 * * 1-5", "10,40 5 0-3 * * *", "0 12 1,15 * sun", "0 0 L * *",
}

func drawTimeSpec(t *rapid.T, zone string, start time.Time) partition.Spec {
	spec := partition.Spec{Timezone: zone, Start: start.Format(time.RFC3339)}
	spec.Kind = rapid.SampledFrom([]partition.Kind{"hour", "day", "day", "week", "month", "cron", "interval"}).Draw(t, "kind")
	switch spec.Kind {
	case partition.Cron:
		spec.Cron = rapid.SampledFrom(cronExpressions).Draw(t, "cron")
	case partition.Interval:
		spec.Seconds = rapid.SampledFrom([]float64{1800, 5400, 86400, 100_000}).Draw(t, "seconds")
	default: // The other kinds have no field of their own.
	}
	return spec
}

func compileOne(spec partition.Spec) *partition.Definition {
	return must.Get(partition.Compile(partition.Schema{"t": spec}))
}

func TestWindowsTileTimeAndKeysRoundTrip(t *testing.T) {
	for _, change := range clockChanges {
		rapid.Check(t, func(t *rapid.T) {
			moment := at(change.at)
			spec := drawTimeSpec(t, change.zone, moment.Add(-time.Duration(rapid.IntRange(0, 3000).Draw(t, "minutes"))*time.Minute))
			spec.Format = rapid.SampledFrom([]string{"", "", "%s", "%d/%m/%Y %I.%M.%S%p %z"}).Draw(t, "format")
			d := compileOne(spec)
			w := world{now: moment.AddDate(0, 0, 2)}
			if spec.Kind == partition.Week || spec.Kind == partition.Month {
				w.now = moment.AddDate(1, 0, 0)
			}
			space := defined(d, "", w)
			keys := collect(space.Keys(nil))
			if space.Count() != int64(len(keys)) {
				t.Fatalf("Count = %d, but there are %d keys", space.Count(), len(keys))
			}
			for i, k := range keys {
				window := k[0].Window
				if !window.Start.Before(window.End) || i > 0 && !keys[i-1][0].Window.End.Equal(window.Start) {
					t.Fatalf("%v does not follow %v", k[0], keys[max(i-1, 0)][0])
				}
				for _, text := range []string{k[0].Text, window.Start.Format(time.RFC3339)} {
					if again, err := d.Resolve(partition.Values{"t": {Text: text}}, nil); err != nil || again[0] != k[0] {
						t.Fatalf("%s reads as %v, %v; want %v", text, again, err, k[0])
					}
				}
			}
		})
	}
}

func TestDaysBeginWhenTheDateChanges(t *testing.T) {
	for _, change := range clockChanges {
		location, moment := must.Get(time.LoadLocation(change.zone)), at(change.at)
		d := compileOne(partition.Spec{Kind: partition.Day, Timezone: change.zone, Start: moment.AddDate(-1, 0, 0).Format(time.DateOnly)})
		for k := range defined(d, "", world{now: moment.AddDate(1, 0, 0)}).Keys(nil) {
			start := k[0].Window.Start.In(location)
			if start.Format(time.DateOnly) != k[0].Text || start.Add(-time.Second).Format(time.DateOnly) >= k[0].Text {
				t.Fatalf("%s: %s begins at %s", change.zone, k, start)
			}
		}
	}
}

func TestCronAgreesWithAScheduler(t *testing.T) {
	parser := cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom | cron.Extended)
	rapid.Check(t, func(t *rapid.T) {
		expression := rapid.SampledFrom(append([]string{"0 0 29 2 *", "0 9 * 1,7 fri#3", "0 0 15W * *"}, cronExpressions...)).Draw(t, "cron")
		tick := time.Unix(rapid.Int64Range(-1e10, 1e11).Draw(t, "start"), 0).UTC()
		d := compileOne(partition.Spec{Kind: partition.Cron, Cron: expression, Start: tick.Add(time.Second).Format(time.RFC3339)})
		schedule, ticks := must.Get(parser.WithMaxSearchYears(10).Parse("TZ=UTC "+expression)), 0
		for k := range defined(d, "", world{now: partition.MaxTime}).Keys(nil) {
			if tick = schedule.Next(tick); !tick.Equal(k[0].Window.Start) {
				t.Fatalf("got %v, want %v", k, tick)
			}
			if ticks++; ticks == 40 {
				break
			}
		}
	})
}

func TestSkippedDaysAreNeverDefined(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := at("1969-12-15T00:00:00Z")
		skip := rapid.SliceOfN(rapid.SampledFrom([]string{"Mon", "Thu", "Sat", "Sun"}), 0, 4).Draw(t, "weekdays")
		for _, n := range rapid.SliceOf(rapid.IntRange(-5, 45)).Draw(t, "holidays") {
			skip = append(skip, first.AddDate(0, 0, n).Format(time.DateOnly))
		}
		var got, want []partition.Window
		for n := range 40 {
			if date := first.AddDate(0, 0, n); !slices.Contains(skip, date.Format("Mon")) && !slices.Contains(skip, date.Format(time.DateOnly)) {
				want = append(want, partition.Window{Start: date, End: date.AddDate(0, 0, 1)})
			}
		}
		d := compileOne(partition.Spec{Kind: partition.Day, Start: "1969-12-15", Skip: skip})
		for k := range defined(d, "", world{now: first.AddDate(0, 0, 39)}).Keys(nil) {
			got = append(got, k[0].Window)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

// checkSpace holds every way of asking about a space to one enumeration of a
// larger one.
func checkSpace(t *rapid.T, s *partition.Space, universe []partition.Key) {
	keys := collect(s.Keys(nil))
	if s.Count() != int64(len(keys)) || s.Empty() != (len(keys) == 0) {
		t.Fatalf("Count = %d and Empty = %v, with %d keys", s.Count(), s.Empty(), len(keys))
	}
	checkTable(t, s, universe)
	cut := rapid.IntRange(0, len(universe)-1).Draw(t, "after")
	var all, later []partition.Key
	for i, k := range universe {
		if !s.Contains(k) {
			continue
		}
		if all = append(all, k); i > cut {
			later = append(later, k)
		}
		if !s.Filter().Contains(k) {
			t.Fatalf("Filter misses %v", k)
		}
	}
	if !slices.EqualFunc(keys, all, partition.Key.Equal) {
		t.Fatalf("Keys gives %v\nContains takes %v", keys, all)
	}
	if got := collect(s.Keys(universe[cut])); !slices.EqualFunc(got, later, partition.Key.Equal) {
		t.Fatalf("after %v: got %v\nwant %v", universe[cut], got, later)
	}
	earlier := slices.DeleteFunc(all[:len(all)-len(later)], universe[cut].Equal)
	slices.Reverse(earlier)
	if got := collect(s.Scan(partition.Scan{After: universe[cut], Backward: true})); !slices.EqualFunc(got, earlier, partition.Key.Equal) {
		t.Fatalf("before %v: got %v\nwant %v", universe[cut], got, earlier)
	}
}

// checkTable compares each cell's arithmetic count with the keys placed in it.
func checkTable(t *rapid.T, s *partition.Space, universe []partition.Key) {
	table := must.Get(s.Table(partition.TableSpec{
		By:         rapid.SampledFrom([]string{"", "date", "tenant"}).Draw(t, "by"),
		MaxColumns: rapid.IntRange(1, 7).Draw(t, "columns"), MaxRows: rapid.IntRange(1, 4).Draw(t, "rows"),
	}))
	placed, total := map[partition.Cell]int64{}, int64(0)
	for _, k := range universe {
		if cell, ok := table.Place(k); ok != s.Admits(k) {
			t.Fatalf("the table and the space disagree on %v", k)
		} else if ok && !cell.Optional {
			placed[cell]++
		}
	}
	for row := range table.Rows {
		for column := range table.Columns {
			defined, ended := table.Count(row, column)
			if total += defined; placed[partition.Cell{Row: row, Column: column, Ended: true}] != ended ||
				placed[partition.Cell{Row: row, Column: column}] != defined-ended {
				t.Fatalf("cell %d,%d counts %d with %d ended, but holds %v", row, column, defined, ended, placed)
			}
		}
	}
	if total != s.Count() {
		t.Fatalf("the cells hold %d of %d", total, s.Count())
	}
}

func TestSpacesAreConsistent(t *testing.T) {
	d := define(`{"date":{"kind":"day","start":"2026-08-01","end":"2026-08-07"},"size":{"kind":"static","keys":["s","m","l"]},
		"tenant":{"kind":"dynamic","set":"tenants"}}`)
	names := []string{"a", "b", "c", "d"}
	everyone := partition.NewMembers([]partition.Member{{Key: "a"}, {Key: "b"}, {Key: "c"}, {Key: "d"}})
	universe := collect(defined(d, "", world{members: map[string]*partition.Members{"tenant": everyone}}).Keys(nil))
	rapid.Check(t, func(t *rapid.T) {
		model, members := map[string]partition.Spans{}, partition.NewMembers(nil)
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 0, 12).Draw(t, "changes") {
			if model[name] = drawChange(t, model[name]); model[name] == nil {
				members = members.Without(name)
			} else {
				members = members.With(partition.Member{Key: name, Spans: model[name]})
			}
		}
		sizes := map[string]partition.Spans{"s": partition.Always, "m": partition.Always, "l": partition.Always}
		if changed := drawChange(t, partition.Always); changed != nil {
			sizes["m"] = changed
		}
		schema := d.Schema()
		schema["size"] = schema["size"].WithMembers([]partition.Member{{Key: "s"}, {Key: "m", Spans: sizes["m"]}, {Key: "l"}})
		d := must.Get(partition.Compile(schema))
		var refs []partition.KeyRef
		for _, args := range rapid.SliceOfN(rapid.SampledFrom([]string{
			"", "date=2026-08-02..2026-08-04", "date=2026-08-03,2026-08-06 size=m..l", "tenant=b..c size=s", "tenant=a,d date=..2026-08-03",
		}), 1, 3).Draw(t, "selections") {
			refs = append(refs, partition.KeyRef{Where: selection(args)})
		}
		e := must.Get(partition.NewEdge(define(`{}`), d, &partition.Mapping{Kind: partition.MapSpecific, Keys: refs}, nil))
		s := must.Get(e.Inputs(nil, world{now: august.now, members: map[string]*partition.Members{"tenant": members}}))
		checkSpace(t, s, universe)
		checkSpace(t, s.WithOptional(), universe)
		optional := collect(s.Optional())
		for _, k := range universe {
			selected := slices.ContainsFunc(refs, func(r partition.KeyRef) bool { return must.Get(d.Select(r.Where)).Contains(k) })
			admitted, required := selected, selected
			for _, spans := range []partition.Spans{model[k.Get("tenant")], sizes[k.Get("size")]} {
				admitted = admitted && spans.Overlap(k[0].Window)
				required = required && slices.DeleteFunc(slices.Clone(spans), func(s partition.Span) bool { return s.Optional }).Overlap(k[0].Window)
			}
			place := slices.IndexFunc(optional, k.Equal)
			if s.Contains(k) != required || s.Admits(k) != admitted || s.WithOptional().Contains(k) != admitted || place >= 0 != (admitted && !required) {
				t.Fatalf("%v should be required: %v, and admitted: %v; tenants %v, sizes %v", k, required, admitted, model, sizes)
			}
		}
		if int64(len(optional)) != s.WithOptional().Count()-s.Count() {
			t.Fatalf("Optional repeats itself: %v", optional)
		}
	})
}

// drawChange adds or removes a member as a request might.
func drawChange(t *rapid.T, spans partition.Spans) partition.Spans {
	date := at("2026-08-01T00:00:00Z").Add(time.Duration(rapid.IntRange(0, 28).Draw(t, "date")) * 6 * time.Hour)
	change := rapid.SampledFrom([]func(time.Time) partition.Spans{spans.Reopened, spans.Reopened, spans.Before, spans.Retired}).Draw(t, "change")
	changed := change(date)
	if normal, err := changed.Normalized(); err != nil || !normal.Equal(changed) {
		t.Fatalf("%v has become %v, which is not normal: %v", spans, changed, err)
	}
	return changed
}

// checkDirections compares every pair (output, input) as each direction gives it.
func checkDirections(t interface{ Fatalf(string, ...any) }, e *partition.Edge, output, input *partition.Definition, w world) int {
	pairs := map[string]bool{}
	for out := range defined(output, "", w).Keys(nil) {
		for in := range must.Get(e.Inputs(out, w)).Keys(nil) {
			pairs[out.String()+" reads "+in.String()] = true
		}
	}
	total := len(pairs)
	for in := range defined(input, "", w).Keys(nil) {
		for out := range must.Get(e.Outputs(in, w)).Keys(nil) {
			pair := out.String() + " reads " + in.String()
			if !pairs[pair] {
				t.Fatalf("only Outputs says that %s", pair)
			}
			delete(pairs, pair)
		}
	}
	for pair := range pairs {
		t.Fatalf("only Inputs says that %s", pair)
	}
	return total
}

func TestBothDirectionsAgreeOnTime(t *testing.T) {
	for _, change := range clockChanges {
		rapid.Check(t, func(t *rapid.T) {
			moment := at(change.at)
			var sides [2]*partition.Definition
			for i := range sides {
				spec := drawTimeSpec(t, rapid.SampledFrom([]string{change.zone, "UTC", "Asia/Tokyo"}).Draw(t, "zone"), moment.AddDate(0, 0, -1))
				spec.End = moment.AddDate(0, 0, 1).Format(time.RFC3339)
				if dense := spec.Kind == partition.Hour || spec.Kind == partition.Interval || strings.HasSuffix(spec.Cron, "* * *"); !dense {
					spec.Start, spec.End = moment.AddDate(0, 0, -20).Format(time.DateOnly), moment.AddDate(0, 0, 20).Format(time.DateOnly)
				}
				if spec.Kind == partition.Day && rapid.Bool().Draw(t, "skips") {
					spec.Skip = []string{"sat", "sun", moment.AddDate(0, 0, 3).Format(time.DateOnly)}
				}
				sides[i] = compileOne(spec)
			}
			m := &partition.Mapping{Kind: partition.MapTimeWindow, Offset: rapid.IntRange(-2, 2).Draw(t, "offset")}
			if rapid.Bool().Draw(t, "overlap") {
				m = &partition.Mapping{Kind: partition.MapOverlap, From: m.Offset, To: m.Offset + rapid.IntRange(0, 2).Draw(t, "width")}
			}
			checkDirections(t, must.Get(partition.NewEdge(sides[0], sides[1], m, nil)), sides[0], sides[1], world{now: moment})
		})
	}
}

func TestBothDirectionsAgreeForEveryKind(t *testing.T) {
	const (
		date    = `"date":{"kind":"day","start":"2026-08-01","end":"2026-08-08"}`
		workday = `"date":{"kind":"day","start":"2026-08-01","end":"2026-08-08","skip":["sun"],"timezone":"Asia/Tokyo"}`
		region  = `"region":{"kind":"static","keys":["us","eu","ap"]}`
		area    = `"area":{"kind":"static","keys":["us","eu"]}`
	)
	for _, c := range []struct{ output, input, mapping, where string }{
		{date + "," + area, date + "," + region, `null`, "region=us,ap"},
		{workday + "," + area, date + "," + region, `"identity"`, ""},
		{region, date, `"all"`, ""},
		{date + "," + region, date + "," + area, `{"kind":"static","map":{"ap":"us","us":"eu"}}`, ""},
		{date, date + "," + region, `{"kind":"specific","keys":[{"region":"us"},{"date":"2026-08-07"}]}`, ""},
		{date + "," + region, ``, `{"kind":"for_keys","selectors":[{"key":{"region":"us"}},{"range":{"dimensions":{"date":{"to":"2026-08-02"}}}}]}`, ""},
		{date + "," + region, workday + "," + area, `"subset"`, ""},
		{date + "," + area, workday + "," + region,
			`{"kind":"multi","dimensions":{"date":{"mapping":{"kind":"time_window","offset":-1}},"region":{"downstream":"area","mapping":"all"}}}`, ""},
		{area, date + "," + region, `{"kind":"multi_to_single","dimension":"region"}`, ""},
		{date + "," + region, workday, `{"kind":"multi_to_single","dimension":"date","mapping":{"kind":"overlap","from":-2}}`, ""},
	} {
		t.Run(c.mapping, func(t *testing.T) {
			output, input := define("{"+c.output+"}"), define("{"+c.input+"}")
			e := must.Get(partition.NewEdge(output, input, decode[*partition.Mapping](c.mapping), selection(c.where)))
			if checkDirections(t, e, output, input, world{now: at("2026-08-07T12:00:00Z")}) == 0 {
				t.Error("nothing reads anything")
			}
		})
	}
}
