package partition

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
)

// A scope picks among a member's spans.
type scope int

const (
	requiredSpans scope = iota
	optionalSpans
	allSpans
)

func (sc scope) takes(s Span) bool { return sc == allSpans || s.Optional == (sc == optionalSpans) }

// A schedule is the spans of a set's members, laid over the windows of one
// grid. It lets a space test, count and list the members of a window without
// visiting the others. Where there is no grid, the instant asked about stands
// for the window, and a span that has an end counts for nothing.
type schedule struct {
	group   []int32     // by member
	windows []intervals // by group
	// blocks has, for each blockSize members, the windows in which any is expected. Each is worked out on first use.
	blocks []atomic.Pointer[intervals]

	mutex      sync.Mutex
	headcounts map[interval]*headcount // by the members counted
}

type scheduleName struct {
	grid  *grid
	scope scope
}

const (
	blockSize = 256
	// mostCached bounds the schedules of a set, and the headcounts of a schedule.
	mostCached = 1024
)

var allWindows = interval{math.MinInt64 / 2, math.MaxInt64 / 2}

// schedule returns nil where no member has dates.
func (m *Members) schedule(g *grid, sc scope) *schedule {
	if m == nil || m.group == nil {
		return nil
	}
	if sc == allSpans && !m.groups.optional {
		sc = requiredSpans
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if s := m.schedules[scheduleName{g, sc}]; s != nil {
		return s
	}
	s := &schedule{group: m.group, windows: make([]intervals, len(m.groups.spans)), blocks: make([]atomic.Pointer[intervals], len(m.keys)/blockSize)}
	for i, spans := range m.groups.spans {
		for _, span := range spans {
			if sc.takes(span) {
				s.windows[i] = s.windows[i].add(span.windows(g))
			}
		}
	}
	if m.schedules == nil || len(m.schedules) == mostCached {
		m.schedules = map[scheduleName]*schedule{}
	}
	m.schedules[scheduleName{g, sc}] = s
	return s
}

// windows returns the windows of a grid that the span overlaps.
func (s Span) windows(g *grid) interval {
	r := allWindows
	switch {
	case g == nil && s.Until.IsZero():
		return interval{s.From.UnixMicro(), r.hi}
	case g == nil:
		return interval{}
	}
	if !s.From.IsZero() {
		r.lo = g.endingAfter(s.From.UnixMicro())
	}
	if !s.Until.IsZero() {
		r.hi = g.ceil(s.Until.UnixMicro())
	}
	return r
}

func (s *schedule) expects(member, window int64) bool {
	return s.windows[s.group[member]].contains(window)
}

// skipAbsent drops from the front of some members, or from their back, those that a window does not expect.
func (s *schedule) skipAbsent(members interval, window int64, backward bool) interval {
	for !members.empty() {
		n, edge, skipped := members.lo, members.lo, int64(1)
		if backward {
			n, edge = members.hi-1, members.hi
		}
		if s.expects(n, window) {
			break
		}
		if edge%blockSize == 0 && members.hi-members.lo >= blockSize && !s.block(n/blockSize).contains(window) {
			skipped = blockSize
		}
		if backward {
			members.hi -= skipped
		} else {
			members.lo += skipped
		}
	}
	return members
}

func (s *schedule) block(n int64) intervals {
	if known := s.blocks[n].Load(); known != nil {
		return *known
	}
	var loose []interval
	for _, group := range slices.Compact(slices.Clone(s.group[n*blockSize:][:blockSize])) {
		loose = append(loose, s.windows[group]...)
	}
	windows := slices.Clone(merged(loose))
	s.blocks[n].Store(&windows)
	return windows
}

// A headcount says how many of some members each window expects.
type headcount struct {
	steps []step // in order; before the first, none is expected
	// occupied is the windows that expect any.
	occupied intervals
}

// A step is a number of members that holds from a window on.
type step struct{ from, members int64 }

func (s *schedule) headcount(members interval) *headcount {
	if members.hi-members.lo == 1 {
		return s.countHeads(members)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.headcounts[members] == nil {
		if s.headcounts == nil || len(s.headcounts) == mostCached {
			s.headcounts = map[interval]*headcount{}
		}
		s.headcounts[members] = s.countHeads(members)
	}
	return s.headcounts[members]
}

func (s *schedule) countHeads(members interval) *headcount {
	var changes []step
	add := func(group int32, size int64) {
		for _, r := range s.windows[group] {
			changes = append(changes, step{r.lo, size}, step{r.hi, -size})
		}
	}
	if groups := s.group[members.lo:members.hi]; len(groups) <= len(s.windows) {
		for _, group := range groups {
			add(group, 1)
		}
	} else {
		sizes := make([]int64, len(s.windows))
		for _, group := range groups {
			sizes[group]++
		}
		for group, size := range sizes {
			add(int32(group), size)
		}
	}
	slices.SortFunc(changes, func(a, b step) int { return cmp.Compare(a.from, b.from) })
	h, total := &headcount{steps: changes[:0]}, int64(0)
	for i, change := range changes {
		if total += change.members; i+1 < len(changes) && changes[i+1].from == change.from {
			continue
		}
		if h.steps = append(h.steps, step{change.from, total}); total > 0 {
			h.occupied = h.occupied.add(interval{change.from, changes[i+1].from})
		}
	}
	return h
}

// within cuts some windows into stretches that expect the same number of members, and yields those that expect any.
func (h *headcount) within(windows interval) iter.Seq2[interval, int64] {
	return func(yield func(interval, int64) bool) {
		i := max(0, sort.Search(len(h.steps), func(i int) bool { return h.steps[i].from > windows.lo })-1)
		for ; i+1 < len(h.steps) && h.steps[i].from < windows.hi; i++ {
			stretch := interval{h.steps[i].from, h.steps[i+1].from}.clip(windows)
			if h.steps[i].members > 0 && !stretch.empty() && !yield(stretch, h.steps[i].members) {
				return
			}
		}
	}
}
