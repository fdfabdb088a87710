package index_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func sendMany(t *testing.T, s *ledgertest.Server, count int, request func(i int) string) {
	t.Helper()
	for first := 0; first < count; first += events.MaxBatchRequests {
		var batch strings.Builder
		for i := first; i < min(count, first+events.MaxBatchRequests); i++ {
			batch.WriteString(request(i))
		}
		if status, answer := s.Do("POST", "/v1/events/batch", batch.String()); status != 200 || strings.Contains(answer, "rejected") {
			t.Fatalf("%d %.300s", status, answer)
		}
	}
}

func publishItem(i int) string {
	return fmt.Sprintf(`{"type":"publish","artifact":"a","version":"v%d","partitions":{"group":"g%d","item":"i%05d"}}`, i, i%3, i%2000)
}

func deleteItem(i int) string {
	return fmt.Sprintf(`{"type":"delete","artifact":"a","version":"v%d"}`, i)
}

func TestLatestPassesOverDeletedVersions(t *testing.T) {
	const versions, kept = 8000, 5
	s := ledgertest.Start(t)
	sendMany(t, s, versions, publishItem)
	sendMany(t, s, versions-kept, func(i int) string { return deleteItem(versions - 1 - i) })
	steps := 0
	latest := func(view index.View, selection ...string) []byte {
		steps = 0
		a, selected := view.FindArtifact("a"), must.Get(partition.ParseArgs(selection))
		got := must.Get(view.WithSteps(func() error { steps++; return nil }).Latest(a, selected))
		var want []byte
		must.Do(view.Versions(a, index.VersionQuery{Selection: selected, OnlyLive: true, Expected: 1}, func(_ uint64, version []byte) bool {
			want = bytes.Clone(version)
			return false
		}))
		if !bytes.Equal(got, want) {
			t.Fatalf("as of %d, %v: got %s, want %s", view.Position(), selection, got, want)
		}
		return got
	}
	now := must.Get(s.Ledger.Read(t.Context()))
	if got := latest(now); !bytes.Contains(got, []byte(`"v4"`)) || steps > versions/20 {
		t.Errorf("the first read took %d steps for %s", steps, got)
	}
	for _, selection := range [][]string{nil, {"group=g0"}, {"group=none"}} {
		if latest(now, selection...); steps > 10 {
			t.Errorf("a later read of %v took %d steps", selection, steps)
		}
	}

	// What the first read has learnt must hold for no earlier view, and give way to later events.
	for _, request := range []string{deleteItem(4), publishItem(versions), deleteItem(versions), deleteItem(3)} {
		s.Post(request)
		now = must.Get(s.Ledger.Read(t.Context()))
		latest(now)
	}
	for random := rand.New(rand.NewPCG(1, 1)); random.IntN(12) > 0; {
		past := now.Rewind(1+random.Uint64N(now.Position()), now.Now())
		latest(past)
		latest(past, "group=g1")
	}
}

func TestValuesTakeSeveralScansOfBoundedSize(t *testing.T) {
	index.ScanValuesBy(t, 7)
	s := ledgertest.Start(t)
	const items = 200
	// Each item is first seen in group g0, so a selection of g1 has to search for it.
	sendMany(t, s, 2*items, func(i int) string {
		return fmt.Sprintf(`{"type":"publish","artifact":"a","version":"v%d","partitions":{"group":"g%d","item":"i%03d"}}`, i, i/items, i%items)
	})
	sendMany(t, s, items/2, func(i int) string { return deleteItem(items + 2*i) })
	var want []string
	for i := 1; i < items; i += 2 {
		want = append(want, fmt.Sprintf("i%03d", i))
	}
	if got := ledgertest.Get[events.Page[string]](s, "/v1/artifacts/a/values/item?p.group=g1").Items; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyConcernedWatchersAreWoken(t *testing.T) {
	s := ledgertest.Start(t)
	start := s.Post(publishItem(0)).Position
	watchers := index.NewWatchers(s.Ledger.Index)
	ctx, cancel := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer cancel()
	var wakeUps atomic.Int64
	// watch passes on the position of each event of q, as a stream would.
	watch := func(q index.HistoryQuery) <-chan uint64 {
		seen := make(chan uint64, 1000)
		waiting.Go(func() {
			for q.After = start; ; {
				if q.After = must.Get(watchers.Wait(ctx, q)); ctx.Err() != nil {
					return
				}
				wakeUps.Add(1)
				view := s.Ledger.Index.Current()
				must.Do(view.History(q, func(entry *index.Entry) bool { seen <- entry.Position; return true }))
				q.After = view.Position()
			}
		})
		return seen
	}
	quiet := []index.HistoryQuery{
		{Artifact: "quiet"}, {Trigger: "quiet"}, {Types: []events.Kind{events.KindDelete}}, {Actor: "nobody"},
		{Names: func(name string) bool { return name == "quiet" }}, {Artifact: "a", Selection: must.Get(partition.ParseArgs([]string{"group=none"}))},
	}
	for i := range 1000 {
		watch(quiet[i%len(quiet)])
	}
	all, some := watch(index.HistoryQuery{}), watch(index.HistoryQuery{Artifact: "a", Selection: must.Get(partition.ParseArgs([]string{"group=g1"}))})
	ledgertest.Eventually(t, "every watcher to wait", func() bool { return watchers.Waiting() == 1002 })

	const publishes = 60
	for i := 1; i <= publishes; i++ {
		position := s.Post(publishItem(i)).Position
		if got := <-all; got != position {
			t.Fatalf("the watcher of all got %d for %d", got, position)
		}
		if i%3 == 1 && <-some != position {
			t.Fatalf("the watcher of a selection missed %d", position)
		}
	}
	if wakeUps.Load() > 2*publishes {
		t.Errorf("%d publishes woke watchers %d times", publishes, wakeUps.Load())
	}
}
