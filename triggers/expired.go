package triggers

import (
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// A version that is deleted after its window has expired was not wrong, only old.
// So what was built on it stays fresh, and nothing is built on what is left.

// eachExpired visits the partitions of input i whose newest version, as an output
// reads them, was taken by expiry. live is the older version that is left, or 0.
func (b *Binding) eachExpired(i int, output partition.Key, visit func(expired, live uint64) bool) error {
	source := b.sources[i]
	if !source.stored.MayExpire() {
		return nil
	}
	if b.Output == "" {
		expired, live, err := lastVersions(source.view, source.stored, output)
		if expired > live && err == nil {
			visit(expired, live)
		}
		return err
	}
	space, err := b.inputSpace(i, output)
	if err != nil {
		return err
	}
	return source.probe(func(prober *index.Prober) error {
		return source.view.Expired(source.stored, space.Filter(), func(key partition.Key, expired uint64) bool {
			live := prober.Live(key)
			return live > expired || !space.Admits(key) || visit(expired, live)
		})
	})
}

// partlyExpired reports whether expiry has taken anything that an output reads from input i.
func (b *Binding) partlyExpired(i int, output partition.Key) (found bool, err error) {
	err = b.eachExpired(i, output, func(_, _ uint64) bool {
		found = true
		return false
	})
	return found, err
}

// lastVersions returns the positions of the newest version that expiry took from a partition, and of its live one.
func lastVersions(view index.View, a *index.Artifact, key partition.Key) (expired, live uint64, err error) {
	if expired, err = view.LastExpired(a, key); err != nil {
		return 0, 0, err
	}
	live, err = view.LivePosition(a, key)
	return expired, live, err
}
