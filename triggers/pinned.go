package triggers

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// pinned visits the position of each version that a run for these partitions
// reads from input i, once, until visit returns false. Given the position of
// one of them as after, it continues from there.
func (b *Binding) pinned(i int, outputs []partition.Key, after uint64, visit func(position uint64) bool) error {
	var resume partition.Key
	if len(outputs) == 1 && after > 0 && b.Output != "" {
		version, err := b.sources[i].version(after)
		if err != nil {
			return err
		}
		resume, after = version.Partitions, 0
	}
	// Neighbouring outputs may share inputs, so a run of several starts over to know which it has had.
	var seen map[uint64]bool
	if len(outputs) > 1 {
		seen = map[uint64]bool{}
	}
	more := true
	offer := func(position uint64) bool {
		switch {
		case position == 0 || seen[position]:
			return true
		case after == 0:
			more = visit(position)
		case after == position:
			after = 0
		}
		if seen != nil {
			seen[position] = true
		}
		return more
	}
	if b.Output == "" {
		return b.probing(func() error {
			for n := 0; n < len(outputs) && more; n++ {
				offer(b.probers[0].Live(outputs[n]))
			}
			return nil
		})
	}
	for n := 0; n < len(outputs) && more; n++ {
		if err := b.landedInputs(i, outputs[n], resume, offer); err != nil {
			return err
		}
	}
	return nil
}

func (b *Binding) landedInputs(i int, output, after partition.Key, visit func(position uint64) bool) error {
	space, err := b.inputSpace(i, output)
	if err != nil {
		return err
	}
	return b.landedIn(i, space, after, func(_ partition.Key, position uint64) bool { return visit(position) })
}

// fingerprint stands for the versions that a run reads, whatever their order.
type fingerprint struct{ count, sum uint64 }

// fingerprint sums up what a run for these partitions reads, or would if nothing had expired.
func (b *Binding) fingerprint(outputs ...partition.Key) (f fingerprint, err error) {
	for i := 0; i < len(b.Inputs) && err == nil; i++ {
		err = b.pinned(i, outputs, 0, func(position uint64) bool {
			f.count, f.sum = f.count+1, f.sum+scatter(position)
			return true
		})
		counted := map[uint64]bool{}
		for n := 0; n < len(outputs) && err == nil; n++ {
			err = b.eachExpired(i, outputs[n], func(expired, live uint64) bool {
				if !counted[expired] {
					counted[expired] = true
					f.replace(live, expired)
				}
				return true
			})
		}
	}
	return f, err
}

// replace puts one position in the place of another, which is 0 for none.
func (f *fingerprint) replace(old, position uint64) {
	if old == 0 {
		f.count++
	}
	f.sum += scatter(position) - scatter(old) // The scatter of 0 is 0.
}

// scatter is the finaliser of SplitMix64. It keeps different sets of positions from having one sum.
func scatter(n uint64) uint64 {
	n = (n ^ n>>30) * 0xBF58476D1CE4E5B9
	n = (n ^ n>>27) * 0x94D049BB133111EB
	return n ^ n>>31
}

// sameInputs reports whether a run for output reads the same versions in both bindings.
func (b *Binding) sameInputs(other *Binding, output partition.Key) (bool, error) {
	if len(other.Definition().Dims()) != len(output) {
		return false, nil // the artifact has had other keys since
	}
	ours, err := b.fingerprint(output)
	if err != nil {
		return false, err
	}
	theirs, err := other.fingerprint(output)
	return ours == theirs, err
}

// readsVersion reports whether a run for these partitions reads a version.
func (b *Binding) readsVersion(outputs []partition.Key, version *events.Version) (reads bool, err error) {
	if !b.Reads(version.Artifact) || version.Flagged || !fits(b.at, version) {
		return false, nil
	}
	if live, err := b.at.LivePosition(b.at.FindArtifact(version.Artifact), version.Partitions); live != version.Position {
		return false, err
	}
	for n := 0; n < len(outputs) && !reads && err == nil; n++ {
		if err = b.at.Step(); err == nil {
			reads, err = b.reads(outputs[n], version.Artifact, version.Partitions)
		}
	}
	return reads, err
}

// fits reports whether a version has the keys that its artifact has in a view.
func fits(view index.View, version *events.Version) bool {
	names := view.FindArtifact(version.Artifact).Keys.Names()
	return slices.EqualFunc(names, version.Partitions, func(name string, c partition.Coord) bool { return name == c.Name })
}
