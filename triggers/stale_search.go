package triggers

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Past either bound, the search gives way to judging every partition.
const (
	maxSuspects    = 250_000
	maxSearchSteps = 5_000_000
)

var errTooManySuspects = errors.New("too many suspects")

// suspects gathers the partitions of an artifact that may be stale, working
// from what has changed. It may hold too many, but never too few.
//
// A run is made only once its required inputs have landed. So, while the keys
// and the mappings stay as they were, its inputs change only by a republish, a
// delete, a change to a set or a landing that was optional. An amendment adds
// what it reaches. Versions of which none of this can be said are all suspects.
type suspects struct {
	*Reader
	ctx      context.Context
	artifact *index.Artifact
	wanted   func(mark []byte) bool

	marks   map[string]struct{}
	steps   int
	failure error
}

// StaleByChanges is [Reader.StaleVersions] that judges only the partitions
// which a change may have reached. It first reads the inputs' presence rows,
// however little the filter takes.
func (r *Reader) StaleByChanges(ctx context.Context, a *index.Artifact, filter partition.Filter, after []byte, visit func(mark []byte, version *events.Version) bool) error {
	takes := a.Takes(filter)
	s := suspects{Reader: r, ctx: ctx, artifact: a, marks: map[string]struct{}{}, wanted: func(mark []byte) bool {
		return (after == nil || a.CompareMarks(mark, after) > 0) && takes(mark)
	}}
	if err := s.gather(); errors.Is(err, errTooManySuspects) {
		return r.judgeEach(ctx, a, filter, after, visit)
	} else if err != nil {
		return err
	}
	return r.judgeMarked(ctx, a, maps.Keys(s.marks), visit)
}

// judgeMarked visits, in key order, the stale versions among those of some partitions.
func (r *Reader) judgeMarked(ctx context.Context, a *index.Artifact, unordered iter.Seq[string], visit index.VisitVersion) error {
	return r.judge(ctx, visit, func(each index.VisitVersion) error {
		var marks [][]byte
		for mark := range unordered {
			marks = append(marks, []byte(mark))
		}
		slices.SortFunc(marks, a.CompareMarks)
		return r.view.MarkedPartitions(a, marks, each)
	})
}

// step looks at one partition, and reports whether to go on.
func (s *suspects) step(mark []byte, suspect bool) bool {
	if suspect && s.wanted(mark) {
		s.marks[string(mark)] = struct{}{}
	}
	if s.steps++; s.steps > maxSearchSteps || len(s.marks) > maxSuspects {
		s.failure = errTooManySuspects
	} else if s.steps%1024 == 0 {
		s.failure = cmp.Or(s.failure, s.ctx.Err())
	}
	return s.failure == nil
}

// era is the builds that one definition of a trigger judges, as far as the search by changes covers them.
type era struct {
	// since is their first cause.
	since uint64
	// bindings has the trigger as it is now, and under each of the earlier keys that it has built with.
	bindings []*Binding
}

func (s *suspects) gather() error {
	err := s.view.Orphans(s.artifact, func(mark []byte) bool { return s.step(mark, true) })
	if err = cmp.Or(err, s.failure); err != nil {
		return err
	}
	builds, err := s.view.Builds(s.artifact)
	eras := map[*events.Trigger]*era{}
	for i := 0; i < len(builds) && err == nil; i++ {
		err = s.gatherBuild(builds[i], eras)
	}
	for trigger, era := range eras {
		for i := 0; i < len(trigger.Inputs) && err == nil; i++ {
			err = s.followChanges(era, i)
		}
	}
	return err
}

// gatherBuild takes a build in stretches, from one amendment to the next.
func (s *suspects) gatherBuild(build index.Build, eras map[*events.Trigger]*era) error {
	now := s.steadyBinding(build.Trigger)
	for from := uint64(0); from != math.MaxUint64; {
		var first uint64
		found := false
		err := s.view.BuildMarks(build, from, func(_ []byte, cause uint64) bool {
			first, found = cause, true
			return false
		})
		if !found || err != nil {
			return err
		}
		end, then := uint64(math.MaxUint64), now
		if now != nil {
			if end = now.amendedAfter(first); end != math.MaxUint64 {
				then, err = s.followAmendments(now, first, end)
			}
		}
		if then != nil {
			e := cmp.Or(eras[now.Trigger], &era{first, []*Binding{now}})
			if e.since, eras[now.Trigger] = min(e.since, first), e; then != now {
				e.bindings = append(e.bindings, then)
			}
		} else if err == nil {
			err = s.view.BuildMarks(build, from, func(mark []byte, cause uint64) bool { return cause < end && s.step(mark, true) })
		}
		if err = cmp.Or(err, s.failure); err != nil {
			return err
		}
		from = end
	}
	return nil
}

// steadyBinding returns the trigger that a build is now judged by, if it maps its inputs as the build's did.
func (s *suspects) steadyBinding(then *events.Trigger) *Binding {
	if then == nil || s.revised(then) {
		return nil
	}
	now := s.successor(then)
	binding, err := s.compiler.bind(s.view, now)
	if err != nil || !reflect.DeepEqual(now.Inputs, then.Inputs) || now.NumericRanges != then.NumericRanges || !binding.isSteady() {
		return nil // Judging its versions reports an error that matters.
	}
	return binding
}

// isSteady reports whether an output's inputs change only with the partitions that its mapping reaches.
func (b *Binding) isSteady() bool {
	for i := range b.Inputs {
		if b.edges[i].FollowsClock() || b.stepsOver(i) {
			return false
		}
	}
	return true
}

// amendedAfter returns the first position past another at which one of the artifacts got other keys, or the highest there is.
func (b *Binding) amendedAfter(position uint64) uint64 {
	first := uint64(math.MaxUint64)
	for _, a := range append(slices.Clip(b.sources), b.output) {
		first = min(first, cmp.Or(a.stored.AmendedAfter(position), first))
	}
	return first
}

// followAmendments suspects the versions caused from first up to end that later amendments have
// reached. It returns the trigger under the keys of that time, or nil if they cannot be compared.
func (s *suspects) followAmendments(now *Binding, first, end uint64) (*Binding, error) {
	change := &Change{Before: s.view.Rewind(first, s.view.Now()), After: s.view}
	then, err := change.compiler.bind(change.Before, now.Trigger)
	if err != nil || !then.isSteady() || !slices.EqualFunc(append(slices.Clip(then.sources), then.output), append(slices.Clip(now.sources), now.output), sameRowsAndSets) {
		return nil, nil // Judging its versions reports an error that matters.
	}
	filters, err := change.reachedBetween(now.Trigger, now.Trigger)
	if err != nil || slices.ContainsFunc(filters, partition.Filter.TakesAll) {
		return nil, err
	}
	for i := 0; i < len(filters) && err == nil && s.failure == nil; i++ {
		err = s.view.LatestCauses(s.artifact, filters[i], func(mark []byte, cause uint64) bool { return s.step(mark, first <= cause && cause < end) })
	}
	return then, err
}

func sameRowsAndSets(a, b *artifact) bool {
	return a.stored.SameRows(b.stored) && maps.EqualFunc(a.stored.Keys, b.stored.Keys, func(x, y partition.Spec) bool { return x.Set == y.Set })
}

// followChanges suspects the readers of each partition of input i that changed after their run's cause.
func (s *suspects) followChanges(e *era, i int) error {
	// A first landing changes what an output reads only where the output could run without it.
	now := e.bindings[0]
	input, landings := now.sources[i].stored, now.Inputs[i].Optional || now.Inputs[i].WaitUntil != ""
	for _, binding := range e.bindings {
		earlier, err := s.beginsEarlier(binding.sources[i].stored, e.since)
		if err != nil {
			return err
		}
		defined, err := binding.definitions[i].Defined(nil, sampleWorld{binding.sources[i]})
		if err != nil {
			return err
		}
		landings = landings || earlier || defined.HasOptional()
	}
	follow := func(key partition.Key, changed uint64) bool {
		var last partition.Filter
		for _, binding := range e.bindings {
			if !binding.edges[i].Takes(key) {
				continue
			}
			// Most amendments leave most mappings as they were.
			if readers := binding.edges[i].Reach(key); last == nil || !reflect.DeepEqual(readers, last) {
				err := s.view.LatestCauses(s.artifact, readers, func(mark []byte, cause uint64) bool { return s.step(mark, cause > 0 && cause < changed) })
				s.failure, last = cmp.Or(err, s.failure), readers
			}
		}
		return s.step(nil, false)
	}
	err := s.view.ChangedSince(input, e.since, landings, follow)
	if err == nil && s.failure == nil {
		err = s.view.WaiversChanged(input, e.since, follow)
	}
	return cmp.Or(err, s.failure)
}

// beginsEarlier reports whether a landing since a position has moved the beginning of a time key that declares none.
func (s *suspects) beginsEarlier(a *index.Artifact, since uint64) (bool, error) {
	definition, err := a.Definition()
	if err != nil {
		return false, err
	}
	for _, dim := range definition.Dims() {
		if !dim.IsTime() || dim.Spec().Start != "" {
			continue
		}
		then, had, errThen := s.view.Rewind(since, s.view.Now()).World(a).FirstLanded(dim)
		now, _, errNow := s.view.World(a).FirstLanded(dim)
		if err := cmp.Or(errThen, errNow); err != nil || !had || !now.Equal(then) {
			return true, err
		}
	}
	return false, nil
}
