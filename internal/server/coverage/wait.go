package coverage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Wait is one caller's wait for a selection: until each of its defined
// partitions has a live version or is waived, all at one moment. Windows that
// have not ended count too, and a time key with no end reaches to the present.
type Wait struct {
	Artifact string
	Where    partition.Selection
	// Began is what relative times in Where count from.
	Began time.Time

	// settled is the last partition before the first gap that was found.
	settled partition.Key
}

// Look returns the end of the wait, or nil. It goes on from the last gap, so a
// selection that fills in any order is read about twice.
func (w *Wait) Look(view index.View) (*events.Landing, error) {
	a, filter, space, err := w.selected(view)
	if space == nil {
		return nil, err
	}
	for resumed := true; resumed; w.settled = nil {
		resumed = w.settled != nil
		gap, err := firstGap(view, a, space, w.settled)
		if err != nil {
			return nil, err
		}
		if gap != nil && a.Retired {
			return nil, events.Conflict("wait: %s is retired, so nothing more will land in it", a.Name)
		}
		if gap != nil {
			w.settled = nil
			for before := range space.Scan(partition.Scan{After: gap, Backward: true}) {
				w.settled = before.Clone()
				break
			}
			return nil, nil
		}
	}
	landing := &events.Landing{Artifact: a.Name, Position: view.Position()}
	if landing.Partitions, landing.Waived, err = countSettled(view, a, filter, nil); landing.Partitions+landing.Waived == 0 {
		return nil, err
	}
	return landing, err
}

// Lacking says what the wait is still for.
func (w *Wait) Lacking(view index.View) (string, error) {
	nothing := fmt.Sprintf("no selected partition of %s has landed", w.Artifact)
	a, filter, space, err := w.selected(view)
	if space == nil {
		return nothing, err
	}
	gap, err := firstGap(view, a, space, nil)
	if gap == nil {
		return nothing, err
	}
	landed, waived, err := countSettled(view, a, filter, space)
	return fmt.Sprintf("%s still lacks %d of the selected partitions, first %s", w.Artifact, max(1, space.Count()-int64(landed+waived)), gap), err
}

func firstGap(view index.View, a *index.Artifact, space *partition.Space, after partition.Key) (gap partition.Key, err error) {
	q := Question{view: view, artifact: a, defined: space}
	if q.mayOwe() {
		space = space.WithOptional()
	}
	err = q.search(context.Background(), space, partition.Scan{After: after}, func(key partition.Key) bool {
		gap = append(partition.Key{}, key...)
		return false
	})
	return gap, err
}

// countSettled counts the landed and waived partitions that a filter takes and, if there is one, a space holds.
func countSettled(view index.View, a *index.Artifact, filter partition.Filter, space *partition.Space) (landed, waived int, err error) {
	count := func(n *int, key partition.Key) bool {
		if space == nil || space.Contains(key) {
			*n++
		}
		return true
	}
	if err = view.Landed(a, filter, func(key partition.Key, _ uint64) bool { return count(&landed, key) }); err == nil {
		err = view.Waived(a, filter, nil, false, func(_ []byte, key partition.Key, _ uint64) bool { return count(&waived, key) })
	}
	return landed, waived, err
}

// selected returns the partitions to wait for. Their space is nil until the artifact has keys to select by.
func (w *Wait) selected(view index.View) (a *index.Artifact, filter partition.Filter, space *partition.Space, err error) {
	if a = view.FindArtifact(w.Artifact); a == nil || !a.Fixed() && len(w.Where) > 0 {
		return nil, nil, nil, nil
	}
	definition, err := a.Definition()
	if err == nil {
		filter, err = view.Rewind(view.Position(), w.Began).Select(a, w.Where)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	world := &waitWorld{World: view.World(a), where: w.Where}
	if space, err = definition.Asked(world.closeTime(definition, filter), world); err != nil {
		return nil, nil, nil, err
	}
	if space.Empty() && !world.mayGrow {
		if landed, _, err := countSettled(view, a, filter, nil); err != nil {
			return nil, nil, nil, err
		} else if landed == 0 {
			return nil, nil, nil, events.Malformed("%s defines no partition in the selection, so none will land; see its start, end and skip", a.Name)
		}
	}
	return a, filter, space, nil
}

// waitWorld also has the keys that the caller names, before they join their set.
type waitWorld struct {
	partition.World
	where partition.Selection
	// mayGrow is set once the space has depended on something that can change.
	mayGrow bool
}

// closeTime ends each open span at the present.
func (w *waitWorld) closeTime(definition *partition.Definition, filter partition.Filter) partition.Filter {
	closed := make(partition.Filter, len(definition.Dims()))
	copy(closed, filter)
	for i, dim := range definition.Dims() {
		if !dim.IsTime() {
			continue
		}
		spans := slices.Clone(closed[i].Spans)
		if spans == nil {
			spans = []partition.Window{{Start: partition.MinTime, End: partition.MaxTime}}
		}
		for j := range spans {
			if span := &spans[j]; span.End.Equal(partition.MaxTime) {
				span.End, w.mayGrow = slices.MaxFunc([]time.Time{w.Now(), span.Start}, time.Time.Compare).Add(time.Microsecond), true
			}
		}
		closed[i].Spans = spans
	}
	return closed
}

func (w *waitWorld) Members(dim *partition.Dimension) (*partition.Members, error) {
	members, err := w.World.Members(dim)
	var named []partition.Member
	for _, key := range w.where[dim.Name()].Values {
		if !members.Has(key) {
			named = append(named, partition.Member{Key: key})
		}
	}
	if w.mayGrow = true; named != nil {
		members = members.With(named...)
	}
	return members, err
}

func (w *waitWorld) FirstLanded(dim *partition.Dimension) (time.Time, bool, error) {
	w.mayGrow = true
	return w.World.FirstLanded(dim)
}
