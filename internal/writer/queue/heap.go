package queue

import "container/heap"

// runHeap orders open runs by their rank, and then oldest first. A run is in one heap at most.
type runHeap []*openRun

func (h runHeap) Len() int { return len(h) }
func (h runHeap) Less(i, j int) bool {
	return h[i].rank < h[j].rank || h[i].rank == h[j].rank && h[i].created < h[j].created
}

func (h runHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *runHeap) Push(item any) {
	r := item.(*openRun)
	r.heap, r.heapIndex = h, len(*h)
	*h = append(*h, r)
}

func (h *runHeap) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last], *h, r.heap = nil, (*h)[:last], nil
	return r
}

func (h runHeap) first() *openRun {
	if len(h) == 0 {
		return nil
	}
	return h[0]
}

// moveTo takes the run out of its heap, and puts it into another unless that is nil.
func (r *openRun) moveTo(h *runHeap, rank int64) {
	if r.heap != nil {
		heap.Remove(r.heap, r.heapIndex)
	}
	if r.rank = rank; h != nil {
		heap.Push(h, r)
	}
}
