package triggers

import (
	"fmt"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// A tick is the event by which the clock causes runs. Its window spans the
// windows that have ended, for a trigger on ended windows, or begun, for a chain.

// Ticks reports whether the clock alone can cause a run of a trigger.
func Ticks(trigger *events.Trigger) bool {
	return trigger.On == events.OnEnded || trigger.ReadsItself()
}

// Clock returns the time key by which such a trigger ticks, or nil if its output has none.
func (b *Binding) Clock() *partition.Dimension {
	if dims := b.Definition().Dims(); len(dims) > 0 && dims[b.clockKey()].IsTime() {
		return dims[b.clockKey()]
	}
	return nil
}

func (b *Binding) clockKey() int {
	if b.ReadsItself() {
		return b.chainKey()
	}
	return 0
}

// NeedsTick reports whether a chain has a partition that has waited only for one of these windows to begin.
func (b *Binding) NeedsTick(begun partition.Window) (needs bool, err error) {
	b.before = b.at.Position() + 1
	err = b.probing(func() error {
		outputs, err := b.dueInWindows(b.at, begun)
		needs = len(outputs) > 0
		return err
	})
	return needs, err
}

// ticked decides what a tick runs.
func (b *Binding) ticked(head index.View, event *events.Event) (decisions, error) {
	outputs, err := b.dueInWindows(head, event.Window)
	if err != nil {
		return decisions{}, err
	}
	runs, err := b.runsFor(head, event, outputs)
	if b.On != events.OnEnded || err != nil {
		return runs, err
	}
	missed := false
	for next := range b.Clock().WindowsAfter(event.Window.End) {
		missed = !next.Window.End.After(event.Time)
		break
	}
	return decisions{runs.count, func(i int) Decision {
		decision := runs.take(i)
		decision.Create.Missed = missed
		return decision
	}}, nil
}

// dueInWindows returns the partitions that are to run now that some windows have ended, or begun.
func (b *Binding) dueInWindows(head index.View, windows partition.Window) (outputs []partition.Key, err error) {
	if b.Clock() == nil {
		return nil, nil
	}
	space, err := b.Definition().Defined(partition.Beginning(b.clockKey(), windows), outputWorld{b.output, b})
	if err != nil {
		return nil, err
	}
	if count := space.Count(); count > events.MaxBackfill {
		return nil, fmt.Errorf("its windows hold %d partitions of %s, past the limit of %s", count, b.Output, events.FormatCount(events.MaxBackfill))
	}
	err = b.output.probe(func(own *index.Prober) error {
		return b.eachReady(space, func(output partition.Key) (err error) {
			runs := own.Waived(output) == 0
			if runs && b.On != events.OnEnded {
				runs, err = b.wasHeldBack(head, output, own.Live(output) != 0)
			}
			if runs {
				outputs = append(outputs, output.Clone())
			}
			return err
		})
	})
	return outputs, err
}

// wasHeldBack reports whether a chain's ready partition lacks a run only because its window had not begun.
func (b *Binding) wasHeldBack(head index.View, output partition.Key, built bool) (bool, error) {
	last, err := b.lastRun(head, output, func(index.RunEntry) bool { return true })
	switch {
	case err != nil:
		return false, err
	case last.State == "":
		return !built, nil
	case !last.Time.Before(output[b.chainKey()].Window.Start):
		return false, nil
	}
	return b.readyOnNewInputs(head, output)
}

// hasEnded reports whether all of a partition's windows have ended.
func hasEnded(key partition.Key, now time.Time) bool {
	return !slices.ContainsFunc(key, func(coord partition.Coord) bool { return coord.Window.End.After(now) })
}
