package coverage

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

const (
	// A search among this many partitions is divided among processors.
	parallelSearch = 50_000
	maxParts       = 4
	// readAhead is how many gaps a later part holds until its turn comes.
	readAhead = 1024
)

// Missing is Defined for the partitions that have ended with neither a live version nor a
// waiver. It steps over no more partitions than have those. A retired artifact has none.
func (q *Question) Missing(ctx context.Context, scan partition.Scan, visit func(partition.Key) bool) error {
	if q.artifact.Retired {
		return nil
	}
	ended := q.defined
	if !q.ahead {
		ended = ended.Ended(q.view.Now())
	}
	if q.mayOwe() {
		ended = ended.WithOptional()
	}
	parts := split(ended)
	if scan.Backward {
		slices.Reverse(parts)
	}
	var searches sync.WaitGroup
	defer searches.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(errEnough)

	type later struct {
		gaps chan partition.Key
		err  error
	}
	rest := make([]later, len(parts)-1)
	for i := range rest {
		part := &rest[i]
		part.gaps = make(chan partition.Key, readAhead)
		searches.Go(func() {
			defer close(part.gaps)
			part.err = q.search(ctx, parts[i+1], scan, func(key partition.Key) bool {
				select {
				case part.gaps <- key.Clone():
					return true
				case <-ctx.Done():
					return false
				}
			})
		})
	}
	wanted := true
	err := q.search(ctx, parts[0], scan, func(key partition.Key) bool { wanted = visit(key); return wanted })
	for i := 0; i < len(rest) && wanted && err == nil; i++ {
		for key := range rest[i].gaps {
			if wanted = visit(key); !wanted {
				cancel(errEnough)
				searches.Wait()
				break
			}
		}
		// A search that has failed may have passed on false gaps first.
		if err = rest[i].err; errors.Is(err, errEnough) {
			err = nil
		}
	}
	return err
}

// Late is Missing for the partitions that are also past due.
func (q *Question) Late(ctx context.Context, scan partition.Scan, visit func(partition.Key) bool) error {
	if q.pastDue == nil {
		return nil
	}
	late := *q
	late.defined = q.defined.Narrow(q.pastDue)
	return late.Missing(ctx, scan, visit)
}

// LookAhead has [Question.Missing] take the windows that have not ended too, if the filter says where each time key ends.
func (q *Question) LookAhead() (err error) {
	for i, dim := range q.Definition.Dims() {
		if dim.IsTime() && (i >= len(q.filter) || len(q.filter[i].Spans) == 0 || q.filter[i].Spans[len(q.filter[i].Spans)-1].End.Equal(partition.MaxTime)) {
			return nil
		}
	}
	q.ahead = true
	q.defined, err = q.Definition.Asked(q.filter, q.view.World(q.artifact))
	return err
}

// errEnough ends the searches whose gaps are no longer wanted.
var errEnough = errors.New("the page is full")

func (q *Question) search(ctx context.Context, space *partition.Space, scan partition.Scan, visit func(partition.Key) bool) error {
	view := q.view.WithSteps(func() error { return cmp.Or(q.view.Step(), context.Cause(ctx)) })
	return view.WithProber(q.artifact, func(prober *index.Prober) error {
		scan.Skip = prober.Settled
		visit, failure := q.unlessExcused(prober, visit)
		space.Scan(scan)(visit)
		return cmp.Or(*failure, context.Cause(ctx))
	})
}

// split cuts a large space whose first key is a time into equal stretches of time, in order, one for each processor.
func split(space *partition.Space) []*partition.Space {
	count := min(runtime.NumCPU(), maxParts)
	var spans []partition.Window
	if space.Count() >= parallelSearch {
		spans = space.Filter()[0].Spans
	}
	if len(spans) == 0 {
		return []*partition.Space{space}
	}
	first, last := spans[0].Start.UnixMicro(), spans[len(spans)-1].End.UnixMicro()
	cut := func(i int) time.Time { return time.UnixMicro(first + (last-first)*int64(i)/int64(count)).UTC() }
	parts := make([]*partition.Space, count)
	for i := range parts {
		parts[i] = space.Narrow(partition.Filter{{Spans: []partition.Window{{Start: cut(i), End: cut(i + 1)}}}})
	}
	return parts
}
