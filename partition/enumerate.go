package partition

import (
	"iter"
	"math"
)

// Keys yields the partitions that come after the given one, in key order:
// time chronologically, static values as declared, and other text by [CompareText].
// after may be nil, need not be in the space, and needs its windows. The yielded
// Key is reused; clone it to keep it.
func (s *Space) Keys(after Key) iter.Seq[Key] { return s.Scan(Scan{After: after}) }

// Scan says how to go through a space.
type Scan struct {
	After    Key // where to resume, as for [Space.Keys]
	Backward bool
	// Skip leaves out the partitions for which it reports true. Of their time
	// keys it sees only the window's start, which makes skipping cheap.
	Skip func(Key) bool
}

// Scan is [Space.Keys] with more choices.
func (s *Space) Scan(scan Scan) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		boxes := s.occupiedBoxes()
		if len(boxes) == 0 {
			return
		}
		w := walk{Space: s, Scan: scan, key: make(Key, len(s.def.dims)), ordinals: make([]int64, len(s.def.dims)), yield: yield}
		for i, dim := range s.def.dims {
			w.key[i].Name = dim.name
		}
		w.descend(boxes, 0, scan.After != nil && len(scan.After) == len(w.key))
	}
}

// A walk is one enumeration of a space.
type walk struct {
	*Space
	Scan
	key      Key
	ordinals []int64 // of the time keys
	yield    func(Key) bool
}

// descend fills in the key from dimension i on. resuming says that the
// dimensions before i equal those of w.After. It reports whether to go on.
func (w *walk) descend(boxes []box, i int, resuming bool) bool {
	if i == len(w.key) {
		return resuming || w.Skip != nil && w.Skip(w.key) || w.yield(w.complete())
	}
	left, resume, exact := interval{math.MinInt64, math.MaxInt64}, int64(0), false
	if resuming {
		switch resume, exact = w.locate(i, w.After[i]); {
		case !w.Backward:
			left.lo = resume
		case exact:
			left.hi = resume + 1
		default:
			left.hi = resume
		}
	}
	for r, covering := range slabs(boxes, i, w.Backward) {
		for r = r.clip(left); ; {
			if w.schedules != nil && w.schedules[i] != nil {
				r = w.schedules[i].skipAbsent(r, w.window(w.ordinals), w.Backward)
			}
			if r.empty() {
				break
			}
			n := r.lo
			if w.Backward {
				n, r.hi = r.hi-1, r.hi-1
			} else {
				r.lo++
			}
			if w.set(i, n); !w.descend(covering, i+1, exact && n == resume) {
				return false
			}
		}
	}
	return true
}

// set puts value n of dimension i into the key.
func (w *walk) set(i int, n int64) {
	if texts := w.texts[i]; texts != nil {
		w.key[i].Text = texts.keys[n]
		return
	}
	w.key[i].Text, w.key[i].Window = "", Window{Start: toTime(w.def.dims[i].time.grid.start(n))}
	w.ordinals[i] = n
}

// complete adds the text and end of the time keys that have moved.
func (w *walk) complete() Key {
	for i := 0; i < len(w.key) && w.texts[i] == nil; i++ {
		if w.key[i].Text == "" {
			w.key[i] = w.coord(i, w.ordinals[i])
		}
	}
	return w.key
}
