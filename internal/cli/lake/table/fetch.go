package table

import (
	"context"
	"iter"
	"sync"
)

// fetchAhead is how many files of a log are read at once, which hides an object store's latency.
const fetchAhead = 8

// FetchAll yields what fetch makes of each item, in order, and stops at the first error.
func FetchAll[In, Out any](ctx context.Context, items []In, fetch func(context.Context, In) (Out, error)) iter.Seq2[Out, error] {
	type result struct {
		value Out
		err   error
	}
	return func(yield func(Out, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		var waiting []chan result
		for next := 0; next < len(items) || len(waiting) > 0; waiting = waiting[1:] {
			for ; next < len(items) && len(waiting) < fetchAhead; next++ {
				item, done := items[next], make(chan result, 1)
				waiting = append(waiting, done)
				running.Go(func() {
					value, err := fetch(ctx, item)
					done <- result{value, err}
				})
			}
			if first := <-waiting[0]; !yield(first.value, first.err) || first.err != nil {
				return
			}
		}
	}
}
