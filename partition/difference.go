package partition

import (
	"cmp"
	"slices"
)

// Differences returns filters that together take every partition that one of two
// definitions expects and the other does not, expiry aside. They may take more.
// Each narrows one key at most, and a nil filter takes everything.
func (d *Definition) Differences(other *Definition) (filters []Filter) {
	if d.CheckAmend(other) != nil && other.CheckAmend(d) != nil {
		return []Filter{nil}
	}
	for i, dim := range d.dims {
		var m Match
		var differs bool
		if dim.time != nil {
			m, differs = dim.differentWindows(other.dims[i])
		} else {
			m, differs = dim.differentValues(other.dims[i])
		}
		if differs {
			filters = append(filters, d.Only(i, m))
		}
	}
	return filters
}

// Only returns the filter that narrows dimension i to m, and no other.
func (d *Definition) Only(i int, m Match) Filter {
	f := make(Filter, len(d.dims))
	f[i] = m
	return f
}

func (d *Dimension) differentValues(other *Dimension) (m Match, differs bool) {
	if d.Kind() != Static || other.Kind() != Static {
		return m, d.Kind() != other.Kind() || d.spec.Set != other.spec.Set
	}
	for _, text := range slices.Concat(d.spec.Keys, other.spec.Keys) {
		_, ours := d.position[text]
		_, theirs := other.position[text]
		if ours != theirs || !d.spec.Spans[text].Equal(other.spec.Spans[text]) {
			m.Values = append(m.Values, text)
		}
	}
	// A range of a static list follows its order.
	if !slices.Equal(d.keysAlsoIn(other), other.keysAlsoIn(d)) {
		return Match{}, true
	}
	return Match{Values: sortedSet(m.Values)}, m.Values != nil
}

func (d *Dimension) keysAlsoIn(other *Dimension) []string {
	return slices.DeleteFunc(slices.Clone(d.spec.Keys), func(text string) bool {
		_, listed := other.position[text]
		return !listed
	})
}

func (d *Dimension) differentWindows(other *Dimension) (m Match, differs bool) {
	var instants []interval
	ours, theirs := d.time, other.time
	between := func(a, b int64) { instants = append(instants, interval{min(a, b), max(a, b) + 1}) }
	if d.spec.Start != other.spec.Start {
		between(ours.grid.start(ours.bounds.lo), theirs.grid.start(theirs.bounds.lo))
	}
	if d.spec.End != other.spec.End {
		between(ours.grid.start(ours.bounds.hi-1), theirs.grid.start(theirs.bounds.hi-1))
	}
	for _, item := range slices.Concat(d.spec.Skip, other.spec.Skip) {
		if slices.Contains(d.spec.Skip, item) && slices.Contains(other.spec.Skip, item) {
			continue
		}
		date, err := parseSpelling(item)
		if err != nil {
			return Match{}, true // It is a weekday.
		}
		between(date.wall-day, date.wall+day) // The date begins within these in any zone.
	}
	return Match{Spans: toSpans(merged(instants))}, instants != nil
}

// Reached returns a filter that takes every output that reads a partition which
// changed takes, or whose offsets count across one.
func (e *Edge) Reached(changed Filter) Filter {
	f := make(Filter, len(e.out.def.dims))
	for _, l := range e.links {
		m := changed.at(l.in)
		if r, isTime := l.rule.(timeRule); isTime && m.Spans != nil {
			f[l.out] = r.around(m.Spans)
		} else if m.Values != nil {
			values := []string{}
			for _, text := range m.Values {
				values = append(values, l.rule.outputs(Coord{Text: text}).Values...)
			}
			f[l.out].Values = append(values[:0:0], sortedSet(values)...)
		}
	}
	return f
}

// Shifted returns filters that take every output that may read other windows
// because the output's own have changed: an overlap counts in those.
func (e *Edge) Shifted(changed Filter) (filters []Filter) {
	for _, l := range e.links {
		if r, isTime := l.rule.(timeRule); isTime && (changed.TakesAll() || changed.at(l.out).Spans != nil) {
			var m Match
			if spans := changed.at(l.out).Spans; spans != nil {
				m = r.around(spans)
			}
			filters = append(filters, e.out.def.Only(l.out, m))
		}
	}
	return filters
}

// TakesAll reports whether f narrows no key.
func (f Filter) TakesAll() bool {
	return !slices.ContainsFunc(f, func(m Match) bool { return !m.All() })
}

// around takes the output windows whose reading touches or crosses some spans of time.
func (r timeRule) around(spans []Window) Match {
	// A ruler that counts dates is up to a day from the instants.
	slack := int64(0)
	if cmp.Or(r.in.dated, r.out.dated) != nil {
		slack = day
	}
	within := func(g ruler, n int64) int64 { return min(max(n, g.all.lo), g.all.hi-1) }
	var windows []interval
	for _, span := range spans {
		first := within(r.in, r.in.floor(span.Start.UnixMicro()-slack)-max(r.offset, 0))
		last := within(r.in, r.in.ceil(span.End.UnixMicro()+slack)-min(r.offset, 0))
		windows = append(windows, interval{r.out.floor(r.in.start(first)) - max(r.to, 0), r.out.ceil(r.in.end(last)) - min(r.from, 0) + 1})
	}
	return r.out.match(merged(windows)...)
}

// SameWindows reports whether one of the [Definition.Differences] between two definitions concerns only their members.
func (d *Definition) SameWindows(other *Definition, difference Filter) bool {
	if !difference.TakesAll() {
		return !slices.ContainsFunc(difference, func(m Match) bool { return m.Spans != nil })
	}
	return slices.EqualFunc(d.dims, other.dims, func(a, b *Dimension) bool {
		return a.name == b.name && a.IsTime() == b.IsTime() && (a.time == nil || a.time.equal(b.time))
	})
}

// HasDates reports whether any member of the space's keys has spans.
func (s *Space) HasDates() bool { return s.schedules != nil }
