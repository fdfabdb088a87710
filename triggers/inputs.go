package triggers

import "github.com/partledger/partledger/partition"

// Pinned visits the position of each version that a run for these partitions
// reads from input i, once, until visit returns false. Given the position of
// one of them as after, it continues from there.
func (s *Scene) Pinned(i int, outputs []partition.Key, after uint64, visit func(position uint64) bool) error {
	var resume partition.Key
	if len(outputs) == 1 && after > 0 && s.Output != "" {
		version, err := s.sources[i].Version(after)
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
	if s.Output == "" {
		return s.probing(func() error {
			for n := 0; n < len(outputs) && more; n++ {
				offer(s.live[0](outputs[n]))
			}
			return nil
		})
	}
	for n := 0; n < len(outputs) && more; n++ {
		if err := s.landedInputs(i, outputs[n], resume, offer); err != nil {
			return err
		}
	}
	return nil
}

// landedInputs reads what has landed and not the whole space, which may be far larger.
func (s *Scene) landedInputs(i int, output, after partition.Key, visit func(position uint64) bool) error {
	space, err := s.edges[i].Inputs(output, s.sources[i])
	if err != nil || space.Empty() {
		return err
	}
	return s.sources[i].Landed(space.Filter(), after, func(key partition.Key, position uint64) bool {
		return !space.Contains(key) || visit(position)
	})
}

// Fingerprint stands for the versions that a run reads, whatever their order.
type Fingerprint struct{ count, sum uint64 }

// Fingerprint sums up what a run for these partitions reads.
func (s *Scene) Fingerprint(outputs ...partition.Key) (f Fingerprint, err error) {
	for i := 0; i < len(s.Inputs) && err == nil; i++ {
		err = s.Pinned(i, outputs, 0, func(position uint64) bool {
			f.count, f.sum = f.count+1, f.sum+scatter(position)
			return true
		})
	}
	return f, err
}

// scatter is the finaliser of SplitMix64. It keeps different sets of positions from having one sum.
func scatter(n uint64) uint64 {
	n = (n ^ n>>30) * 0xBF58476D1CE4E5B9
	n = (n ^ n>>27) * 0x94D049BB133111EB
	return n ^ n>>31
}

// sameInputs reports whether a run for output reads the same versions in both scenes.
func (s *Scene) sameInputs(other *Scene, output partition.Key) (bool, error) {
	if len(other.Definition().Dims()) != len(output) {
		return false, nil // the artifact has had other keys since
	}
	ours, err := s.Fingerprint(output)
	if err != nil {
		return false, err
	}
	theirs, err := other.Fingerprint(output)
	return ours == theirs, err
}
