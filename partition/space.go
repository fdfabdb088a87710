package partition

import (
	"iter"
	"slices"
	"time"
)

// Space is a lazy, immutable set of partitions of one definition. Building one
// never copies a set or walks a grid, so its size costs nothing until its keys
// are asked for.
//
// A space holds a member only in the windows in which it is required. Where its
// span is optional, [Space.Admits], [Space.WithOptional] and [Space.Optional] see it.
type Space struct {
	def   *Definition
	now   int64
	texts []*Members // what the ordinals of each text dimension stand for
	boxes []box      // their union; none is empty, but they may overlap
	// schedules says, by dimension, in which windows the members count. It is nil,
	// as a whole or for one dimension, where no member has dates.
	schedules []*schedule
	// readAt is the window of the output that reads this space, if there is one.
	readAt Window
}

// A box is a product: a set of ordinals for each dimension.
type box []intervals

func (s *Space) add(b box) {
	if !slices.ContainsFunc(b, func(rs intervals) bool { return len(rs) == 0 }) {
		s.boxes = append(s.boxes, b)
	}
}

// within returns s with each dimension cut to keep(i), or left whole where that
// reports false.
func (s *Space) within(keep func(i int) (intervals, bool)) *Space {
	cut := new(*s)
	cut.boxes = nil
	for _, b := range s.boxes {
		b = slices.Clone(b)
		for i := range b {
			if kept, narrows := keep(i); narrows {
				b[i] = b[i].intersect(kept)
			}
		}
		cut.add(b)
	}
	return cut
}

// Ended returns the partitions whose windows have all ended by now.
func (s *Space) Ended(now time.Time) *Space {
	return s.within(func(i int) (intervals, bool) {
		t := s.def.dims[i].time
		if t == nil {
			return nil, false
		}
		return intervals{{t.bounds.lo, t.grid.endingAfter(now.UnixMicro())}}, true
	})
}

// Narrow returns the partitions that f also takes.
func (s *Space) Narrow(f Filter) *Space {
	return s.within(func(i int) (intervals, bool) {
		if f.at(i).All() {
			return nil, false
		}
		return s.ordinals(i, f[i]), true
	})
}

// Contains reports whether k, which needs its windows, is in the space.
func (s *Space) Contains(k Key) bool {
	ordinals, found := s.find(k, make([]int64, 0, 8))
	return found && s.scheduled(ordinals)
}

// find appends the ordinals of k, and reports whether a box has them.
func (s *Space) find(k Key, ordinals []int64) ([]int64, bool) {
	if len(k) != len(s.def.dims) {
		return nil, false
	}
	for i := range k {
		n, exact := s.locate(i, k[i])
		if !exact {
			return nil, false
		}
		ordinals = append(ordinals, n)
	}
	return ordinals, s.inBox(ordinals)
}

func (s *Space) inBox(ordinals []int64) bool {
	return slices.ContainsFunc(s.boxes, func(b box) bool {
		for i, n := range ordinals {
			if !b[i].contains(n) {
				return false
			}
		}
		return true
	})
}

// locate returns the first ordinal of dimension i at or after c, and whether it is c.
func (s *Space) locate(i int, c Coord) (int64, bool) {
	if t := s.def.dims[i].time; t != nil {
		n, exact := t.grid.at(c.Window.Start.UnixMicro())
		if !exact {
			n++
		}
		return n, exact
	}
	if positions := s.def.dims[i].position; positions != nil {
		if n, listed := positions[c.Text]; listed {
			return int64(n), true
		}
		return int64(len(positions)), false
	}
	n, exact := s.texts[i].find(c.Text)
	return int64(n), exact
}

// clock returns the time dimension by which the spans of members are judged: the
// first, or nil when there is none.
func (s *Space) clock() *timeline {
	if len(s.def.dims) == 0 {
		return nil
	}
	return s.def.dims[0].time
}

// Empty reports whether the space has no partition.
func (s *Space) Empty() bool {
	return !slices.ContainsFunc(s.boxes, func(b box) bool { return s.schedules == nil || len(s.occupied(b)) > 0 })
}

// slabs cuts dimension i wherever a box begins or ends, and yields each piece,
// in order or backward, with the boxes that cover it.
func slabs(boxes []box, i int, backward bool) iter.Seq2[interval, []box] {
	return func(yield func(interval, []box) bool) {
		pieces, covering := []interval(boxes[0][i]), [][]box(nil)
		if len(boxes) > 1 {
			pieces, covering = cutSlabs(boxes, i)
		}
		for j := range pieces {
			if backward {
				j = len(pieces) - 1 - j
			}
			cover := boxes
			if covering != nil {
				cover = covering[j]
			}
			if cover != nil && !yield(pieces[j], cover) {
				return
			}
		}
	}
}

func cutSlabs(boxes []box, i int) (pieces []interval, covering [][]box) {
	var cuts []int64
	for _, b := range boxes {
		for _, r := range b[i] {
			cuts = append(cuts, r.lo, r.hi)
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for j := 1; j < len(cuts); j++ {
		pieces = append(pieces, interval{cuts[j-1], cuts[j]})
	}
	covering = make([][]box, len(pieces))
	for _, b := range boxes {
		for _, r := range b[i] {
			for j, _ := slices.BinarySearch(cuts, r.lo); cuts[j] < r.hi; j++ {
				covering[j] = append(covering[j], b)
			}
		}
	}
	return pieces, covering
}

// axis returns the ordinals of dimension i that any box has.
func (s *Space) axis(i int) intervals {
	if len(s.boxes) == 1 {
		return s.boxes[0][i]
	}
	var loose []interval
	for _, b := range s.boxes {
		loose = append(loose, b[i]...)
	}
	return merged(loose)
}

// Filter returns a small filter that takes all that the space admits, and perhaps more.
func (s *Space) Filter() Filter {
	const mostValues = 256 // beyond this, a range is cheaper to scan
	f := make(Filter, len(s.def.dims))
	for i, dim := range s.def.dims {
		axis := s.axis(i)
		switch {
		case dim.time != nil:
			f[i].Spans = make([]Window, len(axis))
			for j, r := range axis {
				f[i].Spans[j] = dim.time.grid.starts(r)
			}
		case axis.size() > mostValues && dim.Kind() == Static: // its order is not that of text
		case axis.size() > mostValues:
			f[i].From, f[i].To = s.texts[i].keys[axis.hull().lo], s.texts[i].keys[axis.hull().hi-1]
		default:
			f[i].Values = make([]string, 0, axis.size())
			for _, r := range axis {
				f[i].Values = append(f[i].Values, s.texts[i].keys[r.lo:r.hi]...)
			}
			slices.Sort(f[i].Values)
		}
	}
	return f
}
