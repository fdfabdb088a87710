package triggers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// TurnedStale counts, for each artifact that is wanted, the latest versions that
// the change has turned from fresh to stale. [Reader.Stale] judges them; the rest
// of this file only finds the few that are worth judging.
func (c *Change) TurnedStale(ctx context.Context, wanted func(artifact string) bool, count func(artifact string, versions int64)) error {
	before, after := At(c.Before), At(c.After)
	names, list, reachIsKnown := c.Outputs(), c.staleAmongReached, c.OnlyDefines() && !c.outdatesListener()
	if !reachIsKnown {
		// Any version at all may name a parent, or cite the run of a trigger without an output.
		all, err := c.After.AllArtifacts()
		if err != nil {
			return err
		}
		names = nil
		for _, a := range all {
			names = append(names, a.Name)
		}
		list = func(ctx context.Context, after *Reader, a *index.Artifact, visit index.VisitVersion) error {
			return after.StaleVersions(ctx, a, nil, nil, visit)
		}
	}
	for _, name := range names {
		a := c.After.FindArtifact(name)
		if a == nil || !wanted(name) {
			continue
		}
		if reachIsKnown {
			if fresh, all, err := c.freshIfAllRevised(ctx, a); err != nil {
				return err
			} else if all {
				count(name, fresh)
				continue
			}
		}
		var failure error
		err := list(ctx, after, a, func(_ []byte, version *events.Version) bool {
			var was bool
			if version.Position <= c.Before.Position() {
				was, failure = before.Stale(version)
			}
			if !was && failure == nil {
				count(name, 1)
			}
			return failure == nil
		})
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
	}
	return nil
}

// freshIfAllRevised counts the built versions that were fresh, if the change gives
// every one of them a new revision. None of them then needs to be judged again.
func (c *Change) freshIfAllRevised(ctx context.Context, a *index.Artifact) (fresh int64, all bool, err error) {
	builds, err := c.After.Builds(a)
	keepsRevision := func(b index.Build) bool { return b.Trigger == nil || !At(c.After).revised(b.Trigger) }
	if err != nil || len(builds) == 0 || len(c.triggers) == 0 || slices.ContainsFunc(builds, keepsRevision) {
		return 0, false, err
	}
	if hasParents, err := c.After.HasParents(a); hasParents || err != nil {
		return 0, false, err
	}
	err = c.After.LatestCauses(a, nil, func(_ []byte, cause uint64) bool {
		if cause > 0 {
			fresh++
		}
		return true
	})
	if err == nil {
		err = At(c.Before).StaleVersions(ctx, c.Before.FindArtifact(a.Name), nil, nil, func([]byte, *events.Version) bool {
			fresh--
			return true
		})
	}
	return fresh, true, err
}

// outdatesListener reports whether the change revises a trigger without an output,
// or leaves one, or an earlier definition of one, unable to work.
func (c *Change) outdatesListener() bool {
	for _, name := range c.triggers {
		for _, then := range c.Before.Definitions(name) {
			if then.Output == "" && At(c.After).revised(then) && !At(c.Before).revised(then) {
				return true
			}
		}
	}
	for _, artifact := range c.Artifacts {
		for _, tenure := range c.Before.ReadersSince(artifact, 0) {
			if tenure.Output != "" {
				continue
			}
			if _, err := c.compiler.bind(c.After, tenure.Trigger); err != nil {
				return true
			}
		}
	}
	return false
}

// staleAmongReached visits the stale versions among those whose inputs the change may have altered.
func (c *Change) staleAmongReached(ctx context.Context, after *Reader, a *index.Artifact, visit index.VisitVersion) error {
	if derived, err := c.After.Derived(a); !derived {
		return err
	}
	filters, err := c.reachedIn(a)
	if err != nil || len(filters) == 0 {
		return err
	}
	builds, err := c.After.Builds(a)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(filters, partition.Filter.TakesAll) {
		return after.judgeEach(ctx, a, nil, nil, visit)
	}
	marks := map[string]bool{}
	suspect := func(mark []byte, _ uint64) bool {
		marks[string(mark)] = true
		return len(marks) <= maxSuspects
	}
	for i := 0; i < len(filters) && err == nil; i++ {
		err = c.After.LatestCauses(a, filters[i], suspect)
	}
	// A version outside the builds of triggers may have the inputs of other partitions than its own.
	if i := slices.IndexFunc(builds, func(b index.Build) bool { return b.Trigger == nil }); i >= 0 && err == nil {
		err = c.After.BuildMarks(builds[i], 0, suspect)
	}
	if err == nil {
		err = c.After.Orphans(a, func(mark []byte) bool { return suspect(mark, 0) })
	}
	switch {
	case err != nil:
		return err
	case len(marks) > maxSuspects:
		return after.judgeEach(ctx, a, nil, nil, visit)
	}
	return after.judgeMarked(ctx, a, maps.Keys(marks), visit)
}

// reachedIn returns filters that take every partition of an output whose inputs
// are not the same before and after, under any definition that has built it.
func (c *Change) reachedIn(output *index.Artifact) (filters []partition.Filter, err error) {
	compared := map[[2]uint64]bool{}
	for _, name := range c.Before.EverWriters(output.Name) {
		for _, then := range c.Before.Definitions(name) {
			old, now := At(c.Before).successor(then), At(c.After).successor(then)
			pair := [2]uint64{old.Position, now.Position}
			if then.Output != output.Name || compared[pair] {
				continue
			}
			compared[pair] = true
			more, err := c.reachedBetween(old, now)
			if err != nil {
				return nil, err
			}
			filters = append(filters, more...)
		}
	}
	return filters, nil
}

func (c *Change) reachedBetween(old, now *events.Trigger) ([]partition.Filter, error) {
	everything := []partition.Filter{nil}
	before, err := c.compiler.bind(c.Before, old)
	if events.IsProblem(err) {
		return nil, nil // Whatever it has built was stale already, or is judged without its inputs.
	} else if err != nil {
		return nil, err
	}
	after, err := c.compiler.bind(c.After, now)
	if events.IsProblem(err) || old.NumericRanges != now.NumericRanges || !reflect.DeepEqual(identityOfJob(old.TriggerSpec), identityOfJob(now.TriggerSpec)) {
		return everything, nil
	} else if err != nil {
		return nil, err
	}
	r := reach{Change: c, seen: map[string]bool{}}
	unpaired := slices.Repeat([]bool{true}, len(now.Inputs))
	for i, input := range old.Inputs {
		j := 0
		for j < len(now.Inputs) && (!unpaired[j] || !sameButForOwnWhere(input, now.Inputs[j], before.definitions[i])) {
			j++
		}
		if j == len(now.Inputs) {
			r.addReaders(before, i, nil, before.edges[i].Takes)
			continue
		}
		unpaired[j] = false
		r.addDifferences(before, i, after, j)
	}
	for j := range now.Inputs {
		if unpaired[j] {
			r.addReaders(after, j, nil, after.edges[j].Takes)
		}
	}
	if r.overflows() {
		return everything, r.err
	}
	return r.filters, r.err
}

// identityOfJob returns a trigger without its inputs, and without the settings that are known to make nothing stale.
func identityOfJob(t events.TriggerSpec) events.TriggerSpec {
	t.Inputs, t.OnRepublish, t.Attempts, t.Concurrency, t.LeaseSeconds, t.BackoffSeconds, t.DelaySeconds = nil, "", 0, 0, 0, 0, 0
	return t
}

// sameButForOwnWhere reports whether two inputs are mapped alike, though they may take different partitions.
func sameButForOwnWhere(a, b events.Input, keys *partition.Definition) bool {
	ofOutput := func(where partition.Selection) partition.Selection {
		rest := partition.Selection{}
		for name, constraint := range where {
			if i := keys.Index(name); i < 0 || keys.Dims()[i].IsTime() {
				rest[name] = constraint
			}
		}
		return rest
	}
	return a.Artifact == b.Artifact && reflect.DeepEqual(a.Mapping, b.Mapping) && reflect.DeepEqual(ofOutput(a.Where), ofOutput(b.Where))
}

// reach gathers filters of an output's partitions. After an error it does nothing.
type reach struct {
	*Change
	filters []partition.Filter
	seen    map[string]bool
	err     error
}

func (r *reach) overflows() bool { return len(r.filters) > maxSuspects }

// addDifferences adds the outputs for which input i of one binding and input j of the other may hold different versions.
func (r *reach) addDifferences(before *Binding, i int, after *Binding, j int) {
	changed, err := r.Within(after.Inputs[j].Artifact)
	r.err = cmp.Or(r.err, err)
	if !reflect.DeepEqual(before.Inputs[i].Where, after.Inputs[j].Where) {
		changed = append(changed, nil)
	}
	for _, filter := range changed {
		if after.stepsOver(j) {
			r.filters = append(r.filters, nil) // Its offsets may count across any number of waived windows.
			continue
		}
		if !after.definitions[j].SameWindows(before.definitions[i], filter) {
			r.filters = append(r.filters, before.edges[i].Reached(filter), after.edges[j].Reached(filter))
			continue
		}
		wasRead, errBefore := before.surelyReads(i, filter)
		isRead, errAfter := after.surelyReads(j, filter)
		if r.err = cmp.Or(r.err, errBefore, errAfter); r.err != nil {
			return
		}
		r.addReaders(after, j, filter, func(key partition.Key) bool {
			return (before.edges[i].Takes(key) || after.edges[j].Takes(key)) && (!wasRead(key) || !isRead(key))
		})
	}
	r.filters = append(r.filters, shifted(before, i, after, j)...)
}

// shifted returns the outputs whose mapping to an input may differ because the output's own windows do.
func shifted(before *Binding, i int, after *Binding, j int) (filters []partition.Filter) {
	for _, own := range after.Definition().Differences(before.Definition()) {
		if !after.Definition().SameWindows(before.Definition(), own) {
			filters = slices.Concat(filters, before.edges[i].Shifted(own), after.edges[j].Shifted(own))
		}
	}
	return filters
}

// surelyReads returns a test that passes only for those partitions of input i,
// within a filter, that every output reads whose mapping covers them.
func (b *Binding) surelyReads(i int, filter partition.Filter) (func(partition.Key) bool, error) {
	definition := b.definitions[i].KeptForever()
	defined, err := definition.Defined(filter, b.sources[i])
	if err != nil {
		return nil, err
	}
	// Without a time key, whether a member with dates is read depends on the output's window.
	if dims := definition.Dims(); len(dims) > 0 && dims[0].IsTime() {
		defined = defined.WithOptional()
	} else if defined.HasDates() {
		return func(partition.Key) bool { return false }, nil
	}
	return func(key partition.Key) bool { return b.edges[i].Takes(key) && defined.Contains(key) }, nil
}

// addReaders adds the outputs that may read those live partitions of input i, within a filter, that differ.
func (r *reach) addReaders(b *Binding, i int, filter partition.Filter, differs func(partition.Key) bool) {
	if r.err != nil {
		return
	}
	source := b.sources[i]
	add := func(key partition.Key, _ uint64) bool {
		if !differs(key) {
			return true
		}
		readers := b.edges[i].Reach(key)
		if name := filterName(readers); !r.seen[name] {
			r.seen[name], r.filters = true, append(r.filters, readers)
		}
		return !r.overflows()
	}
	// Staleness also counts the versions that expiry has taken.
	r.err = cmp.Or(source.view.Landed(source.stored, filter, add), source.view.Expired(source.stored, filter, add))
}

func filterName(filter partition.Filter) string {
	var name []byte
	for _, m := range filter {
		for _, span := range m.Spans {
			name = fmt.Append(name, span.Start.UnixMicro(), span.End.UnixMicro(), ",")
		}
		name = fmt.Appendf(name, "%q;", m.Values)
	}
	return string(name)
}
