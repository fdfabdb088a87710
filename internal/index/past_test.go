package index_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/writer"
	"github.com/partledger/partledger/partition"
)

func history(view index.View, q index.HistoryQuery) (all []*events.Event) {
	must.Do(view.History(q, func(entry *index.Entry) bool {
		all = append(all, must.Get(entry.Event()))
		return true
	}))
	return all
}

// Rows of the present are overwritten, so every earlier view has to find its answer in the history.
func TestAnEarlierViewShowsWhatWasLatestThen(t *testing.T) {
	s, random := ledgertest.Start(t), rand.New(rand.NewPCG(7, 7))
	var live []int
	sendMany(t, s, 400, func(i int) string {
		if len(live) > 1 && random.IntN(3) == 0 {
			n := 1 + random.IntN(len(live)-1)
			defer func() { live = slices.Delete(live, n, n+1) }()
			return deleteItem(live[n])
		}
		live = append(live, i)
		return fmt.Sprintf(`{"type":"publish","artifact":"a","version":"v%d","partitions":{"group":"g%d","item":"i%d"},"attrs":{"n":"%[1]d"}}`, i, random.IntN(8), random.IntN(8))
	})
	now := must.Get(s.Ledger.Read(t.Context()))
	a, latest := now.FindArtifact("a"), map[string]*events.Version{}
	for _, event := range history(now, index.HistoryQuery{}) {
		name := events.ViewKey("a", event.Partitions)
		if event.Landed() {
			latest[name] = &event.Version
		} else if event.WasLatest {
			if latest[name] = event.Restored; event.Restored == nil {
				delete(latest, name)
			}
		}
		then := now.Rewind(event.Position, event.Time)
		for _, item := range []string{"", "i3"} {
			var want, got []byte
			var wantPositions, landed, probed []uint64
			filter := partition.Filter{{}, {}}
			if item != "" {
				filter[1].Values = []string{item}
			}
			for _, name := range slices.Sorted(maps.Keys(latest)) {
				if strings.HasSuffix(name, item) {
					want, wantPositions = latest[name].AppendJSON(want), append(wantPositions, latest[name].Position)
				}
			}
			must.Do(then.Partitions(a, filter, nil, false, func(_ []byte, v *events.Version) bool { got = v.AppendJSON(got); return true }))
			must.Do(then.Landed(a, filter, func(_ partition.Key, position uint64) bool { landed = append(landed, position); return true }))
			must.Do(then.WithProber(a, func(prober *index.Prober) error {
				for i := range 64 {
					key := partition.Key{{Name: "group", Text: fmt.Sprint("g", i/8)}, {Name: "item", Text: fmt.Sprint("i", i%8)}}
					if position := prober.Live(key); position > 0 && filter.Contains(key) {
						probed = append(probed, position)
					}
				}
				return nil
			}))
			if !bytes.Equal(got, want) || !slices.Equal(landed, wantPositions) || !slices.Equal(probed, wantPositions) {
				t.Fatalf("as of %d, item %q:\ngot  %s\nwant %s\nlanded %v, probed %v", event.Position, item, got, want, landed, probed)
			}
		}
	}
}

func TestHistoryByTypeOrActorSkipsWhatItDoesNotWant(t *testing.T) {
	s, random := ledgertest.Start(t), rand.New(rand.NewPCG(8, 8))
	for round := range 10 {
		sendMany(t, s, random.IntN(2000), func(i int) string { return publishItem(2000*round + i) })
		request := must.Get(events.ParseRequest(fmt.Appendf(nil, `{"type":"declare","artifact":"b%d","keys":{"k":"string"}}`, round)))
		if round%2 == 1 {
			request = must.Get(events.ParseRequest([]byte(deleteItem(2000 * round))))
		}
		must.Get(s.Ledger.Submit(t.Context(), writer.Submission{Actor: fmt.Sprint("nats:p", round%3), Requests: []events.Request{request}}))
	}
	now := must.Get(s.Ledger.Read(t.Context()))
	all := history(now, index.HistoryQuery{})
	kinds := [][]events.Kind{nil, {events.KindDelete}, {events.KindDeclare, events.KindDelete}, {events.KindWaive}}
	for range 200 {
		q := index.HistoryQuery{
			Types: kinds[random.IntN(4)], Actor: []string{"", "p0", "nats:p1", "http:p1", "nobody"}[random.IntN(5)], Artifact: []string{"", "a"}[random.IntN(2)],
			After: random.Uint64N(now.Position() / 2), Before: now.Position() - random.Uint64N(now.Position()/2), Descending: random.IntN(2) == 0,
		}
		if q.Types == nil && q.Actor == "" {
			continue
		}
		want := slices.DeleteFunc(slices.Clone(all[q.After:q.Before-1]), func(e *events.Event) bool {
			return q.Types != nil && !slices.Contains(q.Types, e.Type) || q.Artifact != "" && e.Artifact != q.Artifact ||
				q.Actor != "" && e.Actor != q.Actor && e.Actor != "nats:"+q.Actor
		})
		if q.Descending {
			slices.Reverse(want)
		}
		steps := 0
		got := history(now.WithSteps(func() error { steps++; return nil }), q)
		if !slices.EqualFunc(got, want, func(a, b *events.Event) bool { return a.Position == b.Position }) || steps > 80 {
			t.Fatalf("%+v: %d events in %d steps, and %d were wanted", q, len(got), steps, len(want))
		}
	}
}

// The writer knows most ids to be new without a search, and must never take an old one for that.
func TestAVersionIDIsNeverTakenTwice(t *testing.T) {
	s, random := ledgertest.Start(t), rand.New(rand.NewPCG(9, 9))
	used := map[string]bool{}
	for round := range 12 {
		if round == 9 {
			must.Do(s.Close())
			s = ledgertest.StartWith(t, s.Config)
		}
		var requests []events.Request
		var want []events.Status
		for i := range 1000 {
			n := 1000*round + i + random.IntN(50)
			if random.IntN(10) == 0 {
				n = random.IntN(n + 1)
			}
			request := fmt.Sprintf(`{"type":"publish","artifact":"a%d","version":"v%06d"}`, random.IntN(2), n)
			requests, want = append(requests, must.Get(events.ParseRequest([]byte(request)))), append(want, events.Landed)
			if used[request] {
				want[i] = events.Unchanged
			}
			used[request] = true
		}
		for i, verdict := range must.Get(s.Ledger.Submit(t.Context(), writer.Submission{Actor: "http:x", Requests: requests})) {
			if verdict.Status != want[i] {
				t.Fatalf("%s of %s is %s, not %s", verdict.Version, verdict.Artifact, verdict.Status, want[i])
			}
		}
	}
}
