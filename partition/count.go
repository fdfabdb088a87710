package partition

import (
	"math"
	"math/bits"
)

// Count returns the number of partitions, or math.MaxInt64 if there are more.
// It does not enumerate them.
func (s *Space) Count() int64 {
	if len(s.boxes) == 0 {
		return 0
	}
	windows := interval{s.now, s.now + 1}
	if s.clock() != nil {
		windows = s.axis(0).hull()
	}
	return s.count(s.boxes, len(s.def.dims)-1, windows)
}

// count works from the last dimension to the first, so that it reaches the
// clock knowing the windows in which the members so far are expected.
func (s *Space) count(boxes []box, i int, windows interval) (total int64) {
	if i < 0 {
		return 1
	}
	for r, covering := range slabs(boxes, i, false) {
		if i == 0 && s.clock() != nil {
			r = r.clip(windows)
		}
		if s.schedules == nil || s.schedules[i] == nil {
			total = addProduct(total, max(0, r.hi-r.lo), s.count(covering, i-1, windows))
			continue
		}
		for stretch, members := range s.schedules[i].headcount(r).within(windows) {
			total = addProduct(total, members, s.count(covering, i-1, stretch))
		}
	}
	return total
}

// addProduct returns sum + a×b, or math.MaxInt64 if that is more.
func addProduct(sum, a, b int64) int64 {
	high, product := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || product > uint64(math.MaxInt64-sum) {
		return math.MaxInt64
	}
	return sum + int64(product)
}
