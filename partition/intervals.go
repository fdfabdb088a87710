package partition

import (
	"cmp"
	"slices"
	"sort"
)

// An interval is the ordinals, or instants, from lo up to, but not including, hi.
type interval struct{ lo, hi int64 }

func (r interval) empty() bool               { return r.lo >= r.hi }
func (r interval) contains(n int64) bool     { return r.lo <= n && n < r.hi }
func (r interval) clip(to interval) interval { return interval{max(r.lo, to.lo), min(r.hi, to.hi)} }

// intervals is a set of ordinals. Its intervals are sorted and disjoint, and none is empty.
type intervals []interval

// add appends r, which must not begin before the last interval does.
func (rs intervals) add(r interval) intervals {
	switch last := len(rs) - 1; {
	case r.empty():
	case last >= 0 && r.lo <= rs[last].hi:
		rs[last].hi = max(rs[last].hi, r.hi)
	default:
		rs = append(rs, r)
	}
	return rs
}

// merged sorts loose intervals, in place, into a set.
func merged(loose []interval) intervals {
	slices.SortFunc(loose, func(a, b interval) int { return cmp.Compare(a.lo, b.lo) })
	set := intervals(loose[:0])
	for _, r := range loose {
		set = set.add(r)
	}
	return set
}

// from drops the intervals that end at or before n.
func (rs intervals) from(n int64) intervals {
	return rs[sort.Search(len(rs), func(i int) bool { return rs[i].hi > n }):]
}

func (rs intervals) contains(n int64) bool {
	rest := rs.from(n)
	return len(rest) > 0 && rest[0].lo <= n
}

func (rs intervals) intersect(other intervals) intervals {
	var both intervals
	for _, bound := range other {
		for _, r := range rs.from(bound.lo) {
			if r.lo >= bound.hi {
				break
			}
			both = both.add(r.clip(bound))
		}
	}
	return both
}

func (rs intervals) size() (n int64) {
	for _, r := range rs {
		n += r.hi - r.lo
	}
	return n
}

// hull returns the least interval that holds the whole set, which must not be empty.
func (rs intervals) hull() interval { return interval{rs[0].lo, rs[len(rs)-1].hi} }
