package triggers

import (
	"cmp"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// A waived partition holds up no run. But no job gets an empty required input:
// where all that an output reads of one is waived, the ledger waives the output
// in turn, and ends that waiver when it stops being so.

// hasWaivers reports whether any required input has ever had a waiver.
func (b *Binding) hasWaivers() bool {
	for i, source := range b.sources {
		if source.stored.HasWaivers && !b.Inputs[i].Optional {
			return true
		}
	}
	return false
}

// starvedOf returns the first required input of which an output reads only
// waived partitions, or -1. An artifact that reads itself runs all the same, to
// carry forward. The binding must be probing.
func (b *Binding) starvedOf(output partition.Key) (int, error) {
	for i, source := range b.sources {
		if !source.stored.HasWaivers || b.Inputs[i].Optional || b.Reads(b.Output) {
			continue
		}
		space, err := b.inputSpace(i, output)
		if err != nil {
			return -1, err
		}
		fed, err := b.anyLanded(i, space)
		if err != nil {
			return -1, err
		}
		if !fed && !space.Empty() && b.firstMissing(i, output, space) == nil {
			return i, nil
		}
	}
	return -1, nil
}

// passOnWaivers decides which outputs a cause waives, and which it stops waiving.
// It looks among the readers of the event's partition or, for a change of keys
// or of the trigger, among the readers of every waiver.
func (b *Binding) passOnWaivers(event *events.Event) (all []Decision, err error) {
	if b.Output == "" || !b.hasWaivers() && !b.output.stored.HasWaivers {
		return nil, nil
	}
	var outputs []partition.Key
	switch {
	case event.Type == events.KindWaive, event.Type == events.KindUnwaive, event.EndsWaiver:
		outputs, err = b.outputs(event.Artifact, event.Partitions)
	case event.Type == events.KindLate, event.Type == events.KindTriggerTick:
	case event.Type != events.KindPublish && event.Type != events.KindDelete:
		outputs, err = b.outputsNearWaivers()
	}
	for n := 0; n < len(outputs) && err == nil; n++ {
		var starved int
		starved, err = b.starvedOf(outputs[n])
		waiver := &events.Event{Type: events.KindUnwaive, Detail: events.Detail{Cause: event.Position}}
		waiver.Artifact, waiver.Reason = b.Output, "not all that it reads is waived any more"
		waiver.SetKey(outputs[n])
		if starved >= 0 {
			// The reason names no input, since the output's readers may have no right to know of it.
			waiver.Type, waiver.Reason = events.KindWaive, "all that it reads of a required input is waived"
		}
		// A waive can take away no other waiver.
		if starved >= 0 || event.Type != events.KindWaive {
			all = append(all, Decision{Waiver: waiver})
		}
		err = cmp.Or(err, b.at.Step())
	}
	return all, err
}

// outputsNearWaivers returns the outputs that are waived, or read a partition that is.
func (b *Binding) outputsNearWaivers() (outputs []partition.Key, err error) {
	seen := map[string]bool{}
	add := func(keys ...partition.Key) {
		for _, key := range keys {
			if name := events.ViewKey("", key); !seen[name] {
				seen[name], outputs = true, append(outputs, key)
			}
		}
	}
	own, err := b.output.waivers(nil)
	for _, waiver := range own {
		add(waiver.Partitions)
	}
	for i := 0; i < len(b.sources) && err == nil; i++ {
		var waivers []*events.Event
		waivers, err = b.sources[i].waivers(nil)
		for n := 0; n < len(waivers) && err == nil; n++ {
			var readers []partition.Key
			readers, err = b.outputs(b.Inputs[i].Artifact, waivers[n].Partitions)
			add(readers...)
		}
	}
	return outputs, err
}

// waiverChanged runs the partitions that a waiver has completed. Taking a waiver
// back completes nothing, except where an artifact stepped over that window of its own.
func (b *Binding) waiverChanged(event *events.Event) (outputs []partition.Key, err error) {
	if event.Artifact == b.Output {
		return b.readyAcross(event)
	}
	required := slices.ContainsFunc(b.Inputs, func(input events.Input) bool { return input.Artifact == event.Artifact && !input.Optional })
	if event.Type == events.KindUnwaive || !required || b.Output == "" {
		return nil, nil
	}
	return b.readyReaders(event)
}

// Waived visits the waived partitions that a run reads of input i, once each, until visit returns false.
func (in *Inputs) Waived(i int, visit func(partition.Key) bool) error {
	b, seen := in.binding, map[uint64]bool{}
	if b.Output == "" || !b.sources[i].stored.HasWaivers {
		return nil
	}
	for more, n := true, 0; more && n < len(in.partitions); n++ {
		space, err := b.inputSpace(i, in.partitions[n])
		if err == nil {
			err = b.sources[i].waivedIn(space, func(waiver *events.Event) bool {
				if !seen[waiver.Position] {
					seen[waiver.Position], more = true, visit(waiver.Partitions)
				}
				return more
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// waivedIn visits the events that have waived partitions of a space.
func (a *artifact) waivedIn(space *partition.Space, visit func(*events.Event) bool) error {
	if space.Empty() {
		return nil
	}
	return a.eachWaiver(space.Filter(), func(waiver *events.Event) bool { return !space.Contains(waiver.Partitions) || visit(waiver) })
}

func (a *artifact) waivers(filter partition.Filter) (all []*events.Event, err error) {
	err = a.eachWaiver(filter, func(waiver *events.Event) bool {
		all = append(all, waiver)
		return true
	})
	return all, err
}

func (a *artifact) eachWaiver(filter partition.Filter, visit func(*events.Event) bool) (failure error) {
	err := a.view.Waived(a.stored, filter, nil, false, func(_ []byte, _ partition.Key, position uint64) bool {
		var waiver *events.Event
		waiver, failure = a.view.EventOf(a.stored, position)
		return failure == nil && visit(waiver)
	})
	return cmp.Or(err, failure)
}
