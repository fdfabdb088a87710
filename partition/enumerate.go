package partition

import (
	"iter"
	"math"
)

// Keys yields the partitions that come after the given one, in key order:
// chronologically for time, bytewise for text. after may be nil, need not be in
// the space, and needs its windows. The yielded Key is reused; clone it to keep it.
func (s *Space) Keys(after Key) iter.Seq[Key] { return s.enumerate(after, false) }

// KeysAsDeclared is [Space.Keys] with static values in their declared order.
func (s *Space) KeysAsDeclared(after Key) iter.Seq[Key] { return s.enumerate(after, true) }

func (s *Space) enumerate(after Key, asDeclared bool) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		if len(s.boxes) == 0 {
			return
		}
		w := walk{Space: s, asDeclared: asDeclared, after: after, key: make(Key, len(s.def.dims)), yield: yield}
		for i, dim := range s.def.dims {
			w.key[i].Name = dim.name
		}
		w.descend(w.order(s.boxes), 0, after != nil && len(after) == len(w.key))
	}
}

// A walk is one enumeration of a space.
type walk struct {
	*Space
	asDeclared bool
	after, key Key
	yield      func(Key) bool
}

// reordered reports whether the ordinals of dimension i are declared positions.
func (w *walk) reordered(i int) bool { return w.asDeclared && w.def.dims[i].listed != nil }

// order renumbers the dimensions that are walked in their declared order.
func (w *walk) order(boxes []box) []box {
	if !w.asDeclared {
		return boxes
	}
	renumbered := make([]box, len(boxes))
	for j, b := range boxes {
		for i, axis := range b {
			if w.reordered(i) {
				var loose []run
				for _, r := range axis {
					for _, position := range w.def.dims[i].position[r.lo:r.hi] {
						loose = append(loose, run{int64(position), int64(position) + 1})
					}
				}
				axis = merged(loose)
			}
			renumbered[j] = append(renumbered[j], axis)
		}
	}
	return renumbered
}

// descend fills in the key from dimension i on. resuming says that the
// dimensions before i equal those of w.after. It reports whether to go on.
func (w *walk) descend(boxes []box, i int, resuming bool) bool {
	if i == len(w.key) {
		return resuming || w.yield(w.key)
	}
	resume, exact := int64(math.MinInt64), false
	if resuming {
		if resume, exact = w.locate(i, w.after[i]); exact && w.reordered(i) {
			resume = int64(w.def.dims[i].position[resume])
		}
	}
	for r, covering := range slabs(boxes, i) {
		if r.lo = max(r.lo, resume); i == 0 && !r.empty() {
			r.lo = w.firstExpected(r.lo, covering)
		}
		for n := r.lo; n < r.hi; n++ {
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
	switch dim, texts := w.def.dims[i], w.texts[i]; {
	case dim.time != nil:
		w.key[i] = dim.window(n)
	case w.reordered(i):
		w.key[i].Text = dim.spec.Keys[n]
	case texts.from != nil && texts.from[n] >= w.deadline(w.key):
		return false
	default:
		w.key[i].Text = texts.keys[n]
	}
	return true
}

// window returns window n of a time dimension.
func (d *Dimension) window(n int64) Coord {
	w := d.time.grid.window(n)
	return Coord{Name: d.name, Text: d.time.text(w.Start.UnixMicro(), ""), Window: w}
}
