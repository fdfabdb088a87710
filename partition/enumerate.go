package partition

import (
	"iter"
	"math"
)

// Keys yields the partitions that come after the given one, in key order:
// time chronologically, static values as declared, and other text bytewise.
// after may be nil, need not be in the space, and needs its windows. The yielded
// Key is reused; clone it to keep it.
func (s *Space) Keys(after Key) iter.Seq[Key] { return s.enumerate(after, false) }

// Backward is [Space.Keys] in the opposite order.
func (s *Space) Backward(after Key) iter.Seq[Key] { return s.enumerate(after, true) }

func (s *Space) enumerate(after Key, backward bool) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		if len(s.boxes) == 0 {
			return
		}
		w := walk{Space: s, backward: backward, after: after, key: make(Key, len(s.def.dims)), yield: yield}
		for i, dim := range s.def.dims {
			w.key[i].Name = dim.name
		}
		w.descend(s.boxes, 0, after != nil && len(after) == len(w.key))
	}
}

// A walk is one enumeration of a space.
type walk struct {
	*Space
	backward   bool
	after, key Key
	yield      func(Key) bool
}

// descend fills in the key from dimension i on. resuming says that the
// dimensions before i equal those of w.after. It reports whether to go on.
func (w *walk) descend(boxes []box, i int, resuming bool) bool {
	if i == len(w.key) {
		return resuming || w.yield(w.key)
	}
	left, resume, exact := run{math.MinInt64, math.MaxInt64}, int64(0), false
	if resuming {
		switch resume, exact = w.locate(i, w.after[i]); {
		case !w.backward:
			left.lo = resume
		case exact:
			left.hi = resume + 1
		default:
			left.hi = resume
		}
	}
	for r, covering := range slabs(boxes, i, w.backward) {
		if r = r.clip(left); i == 0 && !r.empty() {
			r.lo = w.firstExpected(r.lo, covering)
		}
		for step := int64(0); step < r.hi-r.lo; step++ {
			n := r.lo + step
			if w.backward {
				n = r.hi - 1 - step
			}
			if w.set(i, n) && !w.descend(covering, i+1, exact && n == resume) {
				return false
			}
		}
	}
	return true
}

// firstExpected steps over the windows, from n on, in which no member is expected yet.
func (w *walk) firstExpected(n int64, boxes []box) int64 {
	clock := w.clock()
	if clock == nil {
		return n
	}
	earliest := maxInstant
	for _, b := range boxes {
		earliest = min(earliest, w.earliest(b, clock.grid.end(n)))
	}
	return max(n, clock.grid.endingAfter(earliest))
}

// set puts value n of dimension i into the key, unless it is not expected there.
func (w *walk) set(i int, n int64) bool {
	switch texts := w.texts[i]; {
	case texts == nil:
		w.key[i] = w.coord(i, n)
	case texts.from != nil && texts.from[n] >= w.windowEnd():
		return false
	default:
		w.key[i].Text = texts.keys[n]
	}
	return true
}

// windowEnd is the deadline of the current window, without asking the grid again.
func (w *walk) windowEnd() int64 {
	if w.clock() == nil {
		return w.now + 1
	}
	return w.key[0].Window.End.UnixMicro()
}
