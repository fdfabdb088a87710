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
// delete, a change to a set or a landing that was optional. Versions of
// which that cannot be said are all suspects.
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

func (s *suspects) gather() error {
	builds, err := s.view.Builds(s.artifact)
	if err != nil {
		return err
	}
	earliest := map[*events.Trigger]uint64{} // the first cause that is left to the search by changes
	for _, build := range builds {
		trigger, steady := s.steadySince(build.Trigger)
		err := s.view.BuildMarks(build, func(mark []byte, cause uint64) bool {
			if cause < steady {
				return s.step(mark, true)
			}
			earliest[trigger] = min(cause, cmp.Or(earliest[trigger], cause))
			return false
		})
		if err = cmp.Or(err, s.failure); err != nil {
			return err
		}
	}
	for trigger, since := range earliest {
		binding, err := s.compiler.bind(s.view, trigger)
		for i := 0; i < len(trigger.Inputs) && err == nil; i++ {
			err = s.followChanges(binding, i, since)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// steadySince returns the trigger that a build is now judged by, and the
// position since which its runs' inputs have been mapped as they are now.
func (s *suspects) steadySince(then *events.Trigger) (now *events.Trigger, since uint64) {
	const never = math.MaxUint64
	if then == nil || s.revised(then) {
		return nil, never
	}
	now = s.successor(then)
	binding, err := s.compiler.bind(s.view, now)
	if err != nil || !reflect.DeepEqual(now.Inputs, then.Inputs) || now.NumericRanges != then.NumericRanges {
		return nil, never // judging its versions reports an error that matters
	}
	since = s.artifact.Since
	for i, input := range now.Inputs {
		if binding.edges[i].FollowsClock() || binding.stepsOver(i) {
			return nil, never
		}
		since = max(since, s.view.FindArtifact(input.Artifact).Since)
	}
	return now, since
}

// followChanges suspects the readers of each partition of input i that changed after their run's cause.
func (s *suspects) followChanges(binding *Binding, i int, since uint64) error {
	input := s.view.FindArtifact(binding.Inputs[i].Artifact)
	earlier, err := s.beginsEarlier(input, since)
	if err != nil {
		return err
	}
	defined, err := binding.definitions[i].Defined(nil, sampleWorld{binding.sources[i]})
	if err != nil {
		return err
	}
	follow := func(key partition.Key, changed uint64) bool {
		if !binding.edges[i].Takes(key) {
			return s.step(nil, false)
		}
		err := s.view.LatestCauses(s.artifact, binding.edges[i].Reach(key), func(mark []byte, cause uint64) bool {
			return s.step(mark, cause > 0 && cause < changed)
		})
		s.failure = cmp.Or(err, s.failure)
		return s.step(nil, false)
	}
	// A first landing changes what an output reads only where the output could run without it.
	err = s.view.ChangedSince(input, since, earlier || defined.HasOptional() || binding.Inputs[i].Optional || binding.Inputs[i].WaitUntil != "", follow)
	if err == nil && s.failure == nil {
		err = s.view.WaiversChanged(input, since, follow)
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
