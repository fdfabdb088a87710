package partition

import (
	"math"
	"math/bits"
	"slices"
)

// Count returns the number of partitions, or math.MaxInt64 if there are more.
// It does not enumerate them.
func (s *Space) Count() int64 { return s.countWith(sortedFroms{}) }

// sortedFroms remembers the From times of runs of members, sorted, for as long
// as parts of one space are being counted.
type sortedFroms map[memberRun][]int64

type memberRun struct {
	*Members
	interval
}

func (cache sortedFroms) of(members *Members, r interval) []int64 {
	key := memberRun{members, r}
	if cache[key] == nil {
		cache[key] = slices.Clone(members.from[r.lo:r.hi])
		slices.Sort(cache[key])
	}
	return cache[key]
}

func (s *Space) countWith(cache sortedFroms) int64 {
	if len(s.boxes) == 0 {
		return 0
	}
	var windows interval
	if s.clock() != nil {
		windows = s.axis(0).hull()
	}
	return s.count(cache, s.boxes, len(s.def.dims)-1, windows)
}

// count works from the last dimension to the first, so that it reaches the
// clock knowing the windows in which the members so far are expected.
func (s *Space) count(cache sortedFroms, boxes []box, i int, windows interval) (total int64) {
	if i < 0 {
		return 1
	}
	texts, clock := s.texts[i], s.clock()
	for r, covering := range slabs(boxes, i, false) {
		if i == 0 && clock != nil {
			r.lo = min(r.hi, max(r.lo, windows.lo))
		}
		if texts == nil || texts.from == nil {
			total = addProduct(total, r.hi-r.lo, s.count(cache, covering, i-1, windows))
			continue
		}
		// Members that join in the same window are counted together.
		for froms, joined := cache.of(texts, r), windows; len(froms) > 0; {
			if clock != nil {
				joined.lo = max(joined.lo, clock.grid.endingAfter(froms[0]))
			}
			members, _ := slices.BinarySearch(froms, s.deadline(joined.lo))
			if members == 0 || clock != nil && joined.empty() {
				break
			}
			total = addProduct(total, int64(members), s.count(cache, covering, i-1, joined))
			froms = froms[members:]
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
