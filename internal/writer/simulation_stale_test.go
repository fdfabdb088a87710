package writer

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// TestStaleByChanges holds the search from changes equal to judging every
// partition, at random positions of random pipelines that are meddled with.
func TestStaleByChanges(t *testing.T) {
	stale := 0
	for seed := range *simulations / 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSimulation(t, uint64(1000+seed))
			s.tenantsChange = seed%3 == 0
			s.begin()
			for n := range 300 {
				if s.step(); n%75 == 74 {
					s.drain()
				} else if s.random.IntN(12) == 0 {
					s.meddle()
				}
			}
			head := s.index.Current()
			for range 40 {
				view := must.Get(head.AsOfPosition(1 + s.random.Uint64N(head.Position())))
				for _, stage := range s.stages {
					if a := view.FindArtifact(stage.name); a != nil {
						stale += s.compareStale(view, a)
					}
				}
			}
		})
	}
	if t.Logf("%d stale versions compared", stale); stale == 0 {
		t.Error("nothing was ever stale")
	}
}

// meddle does what well-behaved workers do not. The ledger may refuse it.
func (s *simulation) meddle() {
	stage := pick(s.random, s.stages)
	c := pick(s.random, (&facts{tenants: map[string]bool{"a": true, "b": true}}).cells(stage.table))
	publish := &events.Publish{Artifact: stage.name, Partitions: stage.values(c)}
	switch n := s.random.IntN(8); {
	case n == 0:
		stage.sources = slices.Clone(stage.sources)
		stage.sources[0].table = pick(s.random, s.roots)
		stage.sources[0].from = 0
		s.send(stage.trigger())
		return
	case n == 1:
		stage.policy = pick(s.random, []events.OnRepublish{events.RunLatest, events.RunEach, "ignore"})
		set := stage.trigger().(*events.TriggerSet)
		set.Revision = pick(s.random, []string{"", "", "second"})
		if s.random.IntN(2) == 0 {
			set.Inputs[0].Mapping = pick(s.random, []*partition.Mapping{
				{Kind: partition.MapAll}, {Kind: partition.MapSubset}, {Kind: partition.MapTimeWindow, Offset: -1}, {Kind: partition.MapOverlap, To: 1},
			})
		}
		s.send(set)
		return
	case n == 2:
		declare := pick(s.random, append(slices.Clip(s.roots), stage.table)).declaration().(*events.Declare)
		if spec, timed := declare.Keys["time"]; timed {
			spec.End = pick(s.random, []string{"2026-08-03", "2026-08-05"})
			if spec.Kind == partition.Day && s.random.IntN(2) == 0 {
				spec.Skip = []string{"2026-08-02"}
			}
			declare.Keys["time"] = spec
		}
		s.send(declare)
		return
	case n < 5 && len(s.attempts) > 0:
		run := pick(s.random, s.attempts)
		publish.Run, publish.Attempt, s.meddled = run.ID, run.Attempt, true
	}
	if len(s.published) > 0 && s.random.IntN(2) == 0 {
		if parent := pick(s.random, s.published); parent.Version != "" {
			publish.Parents = []events.Ref{{Artifact: parent.Artifact, Version: parent.Version}}
		}
	}
	if verdict := s.send(publish); verdict.Version != "" {
		s.published = append(s.published, verdict)
	}
}

func (s *simulation) compareStale(view index.View, a *index.Artifact) int {
	var filter partition.Filter
	if _, perTenant := a.Keys["tenant"]; perTenant && s.random.IntN(4) == 0 {
		filter = make(partition.Filter, len(a.Keys))
		filter[len(filter)-1].Values = []string{"a"}
	}
	var want, got []string
	s.check(view.Partitions(a, filter, nil, false, func(_ []byte, version *events.Version) bool {
		if must.Get(triggers.At(view).Stale(version)) {
			want = append(want, version.ID)
		}
		return true
	}))
	// Pages of two.
	var after []byte
	for more := true; more && len(got) <= len(want); {
		more = false
		s.check(triggers.At(view).StaleByChanges(context.Background(), a, filter, after, func(mark []byte, version *events.Version) bool {
			got, after = append(got, version.ID), append([]byte{}, mark...)
			more = len(got)%2 == 0
			return !more
		}))
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s as of %d: stale are %v, and should be %v", a.Name, view.Position(), got, want)
	}
	return len(want)
}
