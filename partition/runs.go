package partition

import (
	"cmp"
	"slices"
	"sort"
)

// A run is the ordinals from lo up to, but not including, hi.
type run struct{ lo, hi int64 }

func (r run) empty() bool           { return r.lo >= r.hi }
func (r run) contains(n int64) bool { return r.lo <= n && n < r.hi }
func (r run) clip(to run) run       { return run{max(r.lo, to.lo), min(r.hi, to.hi)} }

// runs is a set of ordinals: sorted, disjoint, and none empty.
type runs []run

// add appends r, which must not begin before the last run does.
func (rs runs) add(r run) runs {
	switch last := len(rs) - 1; {
	case r.empty():
	case last >= 0 && r.lo <= rs[last].hi:
		rs[last].hi = max(rs[last].hi, r.hi)
	default:
		rs = append(rs, r)
	}
	return rs
}

// merged sorts loose runs, in place, into a set.
func merged(loose []run) runs {
	slices.SortFunc(loose, func(a, b run) int { return cmp.Compare(a.lo, b.lo) })
	set := runs(loose[:0])
	for _, r := range loose {
		set = set.add(r)
	}
	return set
}

// from drops the runs that end at or before n.
func (rs runs) from(n int64) runs {
	return rs[sort.Search(len(rs), func(i int) bool { return rs[i].hi > n }):]
}

func (rs runs) contains(n int64) bool {
	rest := rs.from(n)
	return len(rest) > 0 && rest[0].lo <= n
}

func (rs runs) intersect(other runs) runs {
	var both runs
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

func (rs runs) size() (n int64) {
	for _, r := range rs {
		n += r.hi - r.lo
	}
	return n
}

// hull returns the least run that holds them all. There must be one.
func (rs runs) hull() run { return run{rs[0].lo, rs[len(rs)-1].hi} }
