package partition

import (
	"iter"
	"slices"
)

// setScope chooses, for each dimension, which of its members' spans count.
func (s *Space) setScope(scopeOf func(i int) scope) {
	var g *grid
	if clock := s.clock(); clock != nil {
		g = clock.grid
	}
	s.schedules = nil
	for i, texts := range s.texts {
		if laid := texts.schedule(g, scopeOf(i)); laid != nil {
			if s.schedules == nil {
				s.schedules = make([]*schedule, len(s.texts))
			}
			s.schedules[i] = laid
		}
	}
}

// window returns what schedules take for the window of a key.
func (s *Space) window(ordinals []int64) int64 {
	if s.clock() == nil {
		return s.now
	}
	return ordinals[0]
}

// scheduled reports whether each member of a key counts in its window.
func (s *Space) scheduled(ordinals []int64) bool {
	for i, laid := range s.schedules {
		if laid != nil && !laid.expects(ordinals[i], s.window(ordinals)) {
			return false
		}
	}
	return true
}

// occupied returns the windows in which a box has a member in every dimension.
func (s *Space) occupied(b box) intervals {
	windows := intervals{{s.now, s.now + 1}}
	if s.clock() != nil {
		windows = b[0]
	}
	for i, laid := range s.schedules {
		if laid == nil {
			continue
		}
		var loose []interval
		for _, members := range b[i] {
			loose = append(loose, laid.headcount(members).occupied.intersect(windows)...)
		}
		windows = merged(loose)
	}
	return windows
}

// occupiedBoxes returns the boxes without the windows that have no partition.
func (s *Space) occupiedBoxes() (boxes []box) {
	if s.schedules == nil {
		return s.boxes
	}
	for _, b := range s.boxes {
		windows := s.occupied(b)
		if len(windows) == 0 {
			continue
		}
		if s.clock() != nil {
			b = append(box{windows}, b[1:]...)
		}
		boxes = append(boxes, b)
	}
	return boxes
}

// HasOptional reports whether the space may admit more than it contains.
func (s *Space) HasOptional() bool {
	return s.schedules != nil && (s.clock() == nil && !s.readAt.IsZero() ||
		slices.ContainsFunc(s.texts, func(m *Members) bool { return m != nil && m.groups.optional }))
}

// WithOptional returns the space with the partitions in optional spans too.
func (s *Space) WithOptional() *Space {
	if !s.HasOptional() {
		return s
	}
	wider := new(*s)
	wider.setScope(func(int) scope { return allSpans })
	return wider
}

// Optional yields, once each, the partitions that [Space.WithOptional] adds. The Key is reused.
func (s *Space) Optional() iter.Seq[Key] {
	return func(yield func(Key) bool) {
		earlier := []*Space{s}
		for i, texts := range s.texts {
			if texts == nil || !texts.groups.optional {
				continue
			}
			part := new(*s)
			part.setScope(func(j int) scope {
				if j == i {
					return optionalSpans
				}
				return allSpans
			})
			repeated := func(k Key) bool { return slices.ContainsFunc(earlier, func(e *Space) bool { return e.Contains(k) }) }
			for k := range part.Scan(Scan{Skip: repeated}) {
				if !yield(k) {
					return
				}
			}
			earlier = append(earlier, part)
		}
	}
}

// Admits reports whether a version of k, if there is one, belongs to the space:
// k is in it, or in an optional span. An input that has no time key also admits
// a member that has left, if it was there in the window of the output.
func (s *Space) Admits(k Key) bool {
	ordinals, found := s.find(k, make([]int64, 0, 8))
	if !found || s.scheduled(ordinals) {
		return found
	}
	if s.clock() != nil {
		return s.WithOptional().scheduled(ordinals)
	}
	for i, laid := range s.schedules {
		if laid != nil && !slices.ContainsFunc(s.texts[i].member(int(ordinals[i])).When(), s.admitsWithoutClock) {
			return false
		}
	}
	return true
}

func (s *Space) admitsWithoutClock(span Span) bool {
	if span.Until.IsZero() {
		return span.From.UnixMicro() <= s.now
	}
	return span.overlaps(s.readAt)
}
