package triggers

import (
	"cmp"

	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Expected returns the partitions of an artifact that should have landed by now, as far as a filter takes them.
// Unlike a selection, the filter defines none that the artifact would not have without it.
func (r *Reader) Expected(a *index.Artifact, within partition.Filter) (*partition.Space, error) {
	definition, err := a.Definition()
	if err != nil {
		return nil, err
	}
	defined, err := definition.Defined(nil, r.view.World(a))
	if err != nil {
		return nil, err
	}
	return defined.Narrow(within).Ended(r.view.Now()), nil
}

// Gaps visits the partitions of a space that have neither a live version nor a waiver, until visit
// returns false. The required ones come first, in order from past after. The key is reused.
func (r *Reader) Gaps(a *index.Artifact, space *partition.Space, after partition.Key, visit func(partition.Key) bool) error {
	return r.view.WithProber(a, func(prober *index.Prober) error {
		for key := range space.Keys(after) {
			if err := r.view.Step(); err != nil || !prober.Settled(key) && !visit(key) {
				return err
			}
		}
		return r.owedGaps(a, space, prober, visit)
	})
}

func (r *Reader) owedGaps(a *index.Artifact, space *partition.Space, prober *index.Prober, visit func(partition.Key) bool) error {
	if !space.HasOptional() || !r.MayOwe(a) {
		return nil
	}
	for key := range space.Optional() {
		if prober.Settled(key) {
			continue
		}
		if owed, err := r.Owed(a, key); err != nil || owed && !visit(key) {
			return err
		}
	}
	return nil
}

// FirstGap returns the first of [Reader.Gaps], or nil.
func (r *Reader) FirstGap(a *index.Artifact, space *partition.Space, after partition.Key) (gap partition.Key, err error) {
	err = r.Gaps(a, space, after, func(key partition.Key) bool {
		gap = append(partition.Key{}, key...)
		return false
	})
	return gap, err
}

// CountGaps counts [Reader.Gaps]. It takes time by what has landed, however large the space.
func (r *Reader) CountGaps(a *index.Artifact, space *partition.Space) (int64, error) {
	count, filter := space.Count(), space.Filter()
	settle := func(key partition.Key, _ uint64) bool {
		if space.Contains(key) {
			count--
		}
		return true
	}
	var err error
	if count > 0 {
		err = cmp.Or(r.view.Landed(a, filter, settle),
			r.view.Waived(a, filter, nil, false, func(_ []byte, key partition.Key, position uint64) bool { return settle(key, position) }))
	}
	if err == nil && space.HasOptional() {
		err = r.view.WithProber(a, func(prober *index.Prober) error {
			return r.owedGaps(a, space, prober, func(partition.Key) bool { count++; return true })
		})
	}
	return count, err
}
