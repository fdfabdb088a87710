package partition

import (
	"math"
	"slices"
)

// Trim returns s without those partitions of other that can be cut from it
// along one dimension. It may keep some of them, and never loses any others.
// Both spaces must be of one definition and one [World].
func (s *Space) Trim(other *Space) *Space {
	trimmed := s.within(func(int) (intervals, bool) { return nil, false })
	for _, cut := range other.boxes {
		cut = s.renumbered(other, cut)
		boxes := trimmed.boxes
		trimmed.boxes = nil
		for _, b := range boxes {
			if rest, left := b.without(cut); left {
				trimmed.add(rest)
			}
		}
	}
	return trimmed
}

// renumbered gives a box of another space the ordinals of s. Only a string key
// has ordinals that depend on the values that were asked for.
func (s *Space) renumbered(other *Space, b box) box {
	b = slices.Clone(b)
	for i, dim := range s.def.dims {
		if dim.Kind() != String {
			continue
		}
		var texts []string
		for _, r := range b[i] {
			texts = append(texts, other.texts[i].keys[r.lo:r.hi]...)
		}
		b[i] = s.ordinals(i, Match{Values: texts})
	}
	return b
}

// without removes cut from b where what is left is one box, and reports whether anything is left.
func (b box) without(cut box) (rest box, left bool) {
	rest = slices.Clone(b)
	for i := range b {
		outside := b[i].intersect(cut[i].complement())
		if len(outside) == 0 {
			continue
		}
		if left {
			return b, true
		}
		rest[i], left = outside, true
	}
	return rest, left
}

func (set intervals) complement() (others intervals) {
	from := int64(math.MinInt64)
	for _, r := range set {
		others, from = others.add(interval{from, r.lo}), r.hi
	}
	return others.add(interval{from, math.MaxInt64})
}

// During returns s with other windows of its first key, which must be a time:
// the defined ones that begin within a span.
func (s *Space) During(span Window) *Space {
	windows := s.ordinals(0, Match{Spans: []Window{span}}).intersect(s.ordinals(0, Match{}))
	moved := s.within(func(int) (intervals, bool) { return nil, false })
	boxes := moved.boxes
	moved.boxes = nil
	for _, b := range boxes {
		b[0] = windows
		moved.add(b)
	}
	return moved
}
