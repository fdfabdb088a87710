package triggers

import "github.com/partledger/partledger/partition"

// gap is what holds a partition up: a partition of one input that has no live
// version. Its key is nil where the input maps to nothing, has partly expired, or is all waived.
type gap struct {
	input int
	key   partition.Key
}

// ready reports whether every required input of a partition has a live
// version. The binding must be probing.
func (b *Binding) ready(output partition.Key) (bool, error) {
	if b.Output == "" {
		return b.passes(output) && b.probers[0].Live(output) != 0, nil
	}
	blocker, err := b.firstGap(output)
	return blocker == nil && err == nil, err
}

// firstGap returns what holds up a partition of the output, or nil if it is ready.
func (b *Binding) firstGap(output partition.Key) (*gap, error) {
	if err := b.at.Step(); err != nil {
		return nil, err
	}
	for i, input := range b.Inputs {
		if input.Optional {
			continue
		}
		if found, err := b.gapIn(i, output); found != nil || err != nil {
			return found, err
		}
	}
	if starved, err := b.starvedOf(output); starved >= 0 || err != nil {
		return &gap{input: starved}, err
	}
	if own := b.ownInput(); own >= 0 && b.probers[own].Waived(output) != 0 {
		return &gap{input: own}, nil
	}
	for i := range b.Inputs {
		if expired, err := b.partlyExpired(i, output); expired || err != nil {
			return &gap{input: i}, err
		}
	}
	return nil, nil
}

// gapIn returns what holds up a partition of the output in a required input, or nil.
func (b *Binding) gapIn(i int, output partition.Key) (*gap, error) {
	space, err := b.inputSpace(i, output)
	if err != nil {
		return nil, err
	}
	missing := b.firstMissing(i, output, space)
	if missing == nil {
		missing, err = b.firstOwed(i, space)
	}
	if missing != nil && err == nil && b.stopsWaiting(i) {
		return b.gapBeforeDue(i, output, space)
	}
	if missing != nil || err != nil {
		return &gap{i, missing}, err
	}
	if empty, err := b.isEmpty(i, space); empty && !b.mayBeEmpty(i, output) || err != nil {
		return &gap{input: i}, err
	}
	return nil, nil
}

// mayBeEmpty reports whether an input that maps to nothing lets a partition run.
func (b *Binding) mayBeEmpty(i int, output partition.Key) bool {
	return b.edges[i].MayBeEmpty(output) || b.Inputs[i].Artifact == b.Output
}

// eachReady visits the ready partitions of a space of outputs, in order. When a
// gap holds one of them up, it steps over all the others that read
// that gap, so that the future windows of a long overlap cost nothing.
func (b *Binding) eachReady(outputs *partition.Space, visit func(partition.Key) error) error {
	var after partition.Key
	for {
		var blocker *gap
		for output := range outputs.Keys(after) {
			found, err := b.firstGap(output)
			if found == nil && err == nil {
				err = visit(output)
			}
			if err != nil {
				return err
			}
			if found != nil && found.key != nil && !b.stepsOver(found.input) && b.sharesGap(found, output) {
				blocker, after = found, output.Clone()
				break
			}
		}
		if blocker == nil {
			return nil
		}
		blocked, err := b.edges[blocker.input].Outputs(blocker.key, outputWorld{b.output, b})
		if err != nil {
			return err
		}
		outputs = outputs.Trim(blocked)
	}
}

// sharesGap reports whether other outputs than this one may read a gap.
func (b *Binding) sharesGap(blocker *gap, output partition.Key) bool {
	for n, match := range b.edges[blocker.input].Reach(blocker.key) {
		switch {
		case len(match.Values) == 1:
		case len(match.Spans) == 1 && !match.Spans[0].End.After(output[n].Window.End):
		default:
			return true
		}
	}
	return false
}
