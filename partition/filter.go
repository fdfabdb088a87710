package partition

import (
	"slices"
	"sort"
)

// Filter is a [Selection] as a definition has read it: one Match for each
// dimension, in canonical order. A nil Filter takes everything.
type Filter []Match

// Match narrows one dimension. The zero Match takes everything. For both
// slices, nil means any and empty means none.
type Match struct {
	// Spans takes the time windows whose start lies in one of these sorted,
	// disjoint spans. One window is named by a span of one microsecond.
	Spans []Window
	// Values takes any of these texts, which are distinct and sorted as bytes.
	Values []string
	// From and To take an inclusive range of text; "" is an open end. It is in the
	// order of [CompareText], or with Bytewise in that of bytes.
	From, To string
	Bytewise bool
}

// All reports whether m takes everything.
func (m Match) All() bool { return m.Spans == nil && m.Values == nil && m.From == "" && m.To == "" }

// Contains reports whether m takes c, which needs its window if it is a time.
func (m Match) Contains(c Coord) bool {
	if m.Spans != nil {
		i := sort.Search(len(m.Spans), func(i int) bool { return m.Spans[i].End.After(c.Window.Start) })
		return i < len(m.Spans) && !m.Spans[i].Start.After(c.Window.Start)
	}
	if m.Values != nil {
		if _, found := slices.BinarySearch(m.Values, c.Text); !found {
			return false
		}
	}
	return (m.From == "" || m.compare(c.Text, m.From) >= 0) && (m.To == "" || m.compare(c.Text, m.To) <= 0)
}

// Contains reports whether f takes the partition k.
func (f Filter) Contains(k Key) bool {
	if len(f) > len(k) {
		return false
	}
	for i := range f {
		if !f[i].Contains(k[i]) {
			return false
		}
	}
	return true
}

// Filter returns the filter that takes just this partition, which needs its windows.
func (k Key) Filter() Filter {
	f := make(Filter, len(k))
	for i, coord := range k {
		if coord.Window.IsZero() {
			f[i].Values = []string{coord.Text}
		} else {
			f[i].Spans = []Window{coord.Window}
		}
	}
	return f
}

// at returns the Match of dimension i.
func (f Filter) at(i int) Match {
	if i < len(f) {
		return f[i]
	}
	return Match{}
}

// openEnded reports whether m takes windows however late.
func (m Match) openEnded() bool {
	return m.Spans == nil || len(m.Spans) > 0 && !m.Spans[len(m.Spans)-1].End.Before(MaxTime)
}

// intersect returns what both take.
func (m Match) intersect(o Match) Match {
	switch {
	case o.All():
		return m
	case m.All():
		return o
	case m.Spans != nil:
		return Match{Spans: toSpans(fromSpans(m.Spans).intersect(fromSpans(o.Spans)))}
	case m.Values == nil && o.Values == nil:
		if m.To == "" || o.To != "" && m.compare(o.To, m.To) < 0 {
			m.To = o.To
		}
		if m.From == "" || o.From != "" && m.compare(o.From, m.From) > 0 {
			m.From = o.From
		}
		return m
	case m.Values == nil || o.Values != nil && len(o.Values) < len(m.Values):
		m, o = o, m
	}
	both := []string{}
	for _, text := range m.Values {
		if c := (Coord{Text: text}); m.Contains(c) && o.Contains(c) {
			both = append(both, text)
		}
	}
	return Match{Values: both}
}

// intersect returns what both take.
func (f Filter) intersect(o Filter) Filter {
	both := make(Filter, max(len(f), len(o)))
	for i := range both {
		both[i] = f.at(i).intersect(o.at(i))
	}
	return both
}
