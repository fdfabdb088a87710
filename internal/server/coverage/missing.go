package coverage

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

const (
	// A search among this many partitions is shared between processors.
	sharedSearch = 50_000
	maxShares    = 4
	// readAhead is how many gaps a later share holds until its turn comes.
	readAhead = 1024
)

// Missing is Defined for the partitions that have ended without a live version.
// It steps over no more partitions than have landed.
func (q *Question) Missing(ctx context.Context, scan partition.Scan, visit func(partition.Key) bool) error {
	shares := split(q.defined.Ended(q.view.Now()), min(runtime.NumCPU(), maxShares))
	if scan.Backward {
		slices.Reverse(shares)
	}
	var searches sync.WaitGroup
	defer searches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type later struct {
		gaps chan partition.Key
		err  error
	}
	rest := make([]later, len(shares)-1)
	for i := range rest {
		share := &rest[i]
		share.gaps = make(chan partition.Key, readAhead)
		searches.Go(func() {
			defer close(share.gaps)
			share.err = q.search(ctx, shares[i+1], scan, func(key partition.Key) bool {
				select {
				case share.gaps <- key.Clone():
					return true
				case <-ctx.Done():
					return false
				}
			})
		})
	}
	wanted := true
	err := q.search(ctx, shares[0], scan, func(key partition.Key) bool { wanted = visit(key); return wanted })
	for i := 0; i < len(rest) && wanted && err == nil; i++ {
		for key := range rest[i].gaps {
			if !visit(key) {
				return nil
			}
		}
		err = rest[i].err
	}
	return err
}

func (q *Question) search(ctx context.Context, space *partition.Space, scan partition.Scan, visit func(partition.Key) bool) error {
	caller := patience{ctx: ctx}
	return q.view.WithProber(q.artifact, func(prober *index.Prober) error {
		scan.Skip = func(key partition.Key) bool { return caller.waits() && prober.Live(key) != 0 }
		for key := range space.Scan(scan) {
			if caller.err != nil || !visit(key) {
				break
			}
		}
		return ctx.Err()
	})
}

// split cuts a large space whose first key is a time into equal stretches of time, in order.
func split(space *partition.Space, count int) []*partition.Space {
	var spans []partition.Window
	if space.Count() >= sharedSearch {
		spans = space.Filter()[0].Spans
	}
	if len(spans) == 0 {
		return []*partition.Space{space}
	}
	first, last := spans[0].Start.UnixMicro(), spans[len(spans)-1].End.UnixMicro()
	cut := func(i int) time.Time { return time.UnixMicro(first + (last-first)*int64(i)/int64(count)).UTC() }
	shares := make([]*partition.Space, count)
	for i := range shares {
		shares[i] = space.Narrow(partition.Filter{{Spans: []partition.Window{{Start: cut(i), End: cut(i + 1)}}}})
	}
	return shares
}
