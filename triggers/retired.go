package triggers

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// A member that was removed without a date has optional spans. Its gaps there are
// excused, so they are not missing and hold up nothing. The exception is a gap that
// is owed: a trigger builds it, and the inputs for it have landed.

// MayOwe reports whether any gap of an artifact can be owed.
func (r *Reader) MayOwe(a *index.Artifact) bool { return len(buildersOf(r.view, a.Name)) > 0 }

// Owed reports whether a partition in an optional span, which has no live version, is still to be built.
func (r *Reader) Owed(a *index.Artifact, key partition.Key) (bool, error) {
	return newDebts(r.view, &r.compiler).owed(a.Name, key)
}

func buildersOf(view index.View, artifact string) (builders []*events.Trigger) {
	for _, name := range view.EverWriters(artifact) {
		if trigger := view.FindTrigger(name); trigger != nil && trigger.Output == artifact {
			builders = append(builders, trigger)
		}
	}
	return builders
}

// debts follows one gap upstream. It remembers its answers, since paths may meet again.
type debts struct {
	view     index.View
	compiler *compiler
	known    map[string]bool
}

func newDebts(view index.View, c *compiler) *debts { return &debts{view, c, map[string]bool{}} }

func (d *debts) owed(artifact string, key partition.Key) (owed bool, err error) {
	name := events.ViewKey(artifact, key)
	if owed, known := d.known[name]; known {
		return owed, nil
	}
	for _, trigger := range buildersOf(d.view, artifact) {
		b, err := d.compiler.bind(d.view, trigger)
		if events.IsProblem(err) {
			continue // A broken trigger builds nothing.
		}
		if err == nil {
			owed, err = d.feeds(b, key)
		}
		if err != nil {
			return false, err
		}
		if owed {
			break
		}
	}
	d.known[name] = owed
	return owed, nil
}

// feeds reports whether some input has something for an output, and no required one is sure to stay empty.
func (d *debts) feeds(b *Binding, output partition.Key) (fed bool, err error) {
	for i, input := range b.Inputs {
		if input.Artifact == b.Output {
			continue
		}
		space, err := b.inputSpace(i, output)
		if err != nil {
			return false, err
		}
		has, err := b.anyLanded(i, space)
		if !has && err == nil {
			err = d.eachOwed(b, i, space, func(partition.Key) bool {
				has = true
				return false
			})
		}
		if err != nil || !has && !input.Optional && space.Empty() && !b.mayBeEmpty(i, output) {
			return false, err
		}
		fed = fed || has
	}
	return fed, nil
}

// eachOwed visits the owed gaps in a space of input i, until visit returns false.
func (d *debts) eachOwed(b *Binding, i int, space *partition.Space, visit func(partition.Key) bool) error {
	if !space.HasOptional() || buildersOf(d.view, b.Inputs[i].Artifact) == nil {
		return nil
	}
	return b.sources[i].probe(func(prober *index.Prober) error {
		for key := range space.Optional() {
			if prober.Settled(key) {
				continue
			}
			if owed, err := d.owed(b.Inputs[i].Artifact, key); err != nil || owed && !visit(key) {
				return err
			}
		}
		return nil
	})
}

// firstOwed returns an owed gap in a space of input i, or nil. What it finds is never
// remembered, since landings that this trigger does not see can change it.
func (b *Binding) firstOwed(i int, space *partition.Space) (first partition.Key, err error) {
	if !space.HasOptional() {
		return nil, nil
	}
	err = newDebts(b.at, b.compiler).eachOwed(b, i, space, func(key partition.Key) bool {
		first = slices.Clone(key)
		return false
	})
	return first, err
}

// anyLanded reports whether a space of input i admits a live version.
func (b *Binding) anyLanded(i int, space *partition.Space) (found bool, err error) {
	err = b.landedIn(i, space, nil, func(partition.Key, uint64) bool {
		found = true
		return false
	})
	return found, err
}

// landedIn visits what a space of input i admits and has a live version. It reads
// what has landed and not the whole space, which may be far larger.
func (b *Binding) landedIn(i int, space *partition.Space, after partition.Key, visit func(partition.Key, uint64) bool) error {
	if space.Empty() && !space.HasOptional() {
		return nil
	}
	return b.sources[i].landed(space.Filter(), after, func(key partition.Key, position uint64) bool {
		return !space.Admits(key) || visit(key, position)
	})
}

// isEmpty reports whether an input has nothing for an output: nothing is required, and nothing optional has landed.
func (b *Binding) isEmpty(i int, space *partition.Space) (bool, error) {
	if !space.Empty() {
		return false, nil
	}
	landed, err := b.anyLanded(i, space)
	return !landed, err
}
