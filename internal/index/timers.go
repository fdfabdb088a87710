package index

import (
	"encoding/binary"
	"time"

	"github.com/partledger/partledger/events"
)

// ledgerOwner is the history of the events that concern no artifact, set or trigger.
const ledgerOwner = "ledger:"

// applyLateness opens a late window, or closes it. Its row stays, so that no window is late twice.
func (tx *Tx) applyLateness(event *events.Event) error {
	a, err := tx.View().Artifact(event.Artifact)
	if err != nil {
		return err
	}
	k := tx.key(tableLate).position(a.space).time(event.Window.Start).at(tx.position)
	if event.Type == events.KindLate {
		tx.setNumber(k, tx.position)
	} else {
		tx.set(k, nil)
	}
	return nil
}

// LateEvent returns the position of a window's late event until it has caught up, and else 0.
// ever reports whether it has had one.
func (v View) LateEvent(a *Artifact, start time.Time) (position uint64, ever bool, err error) {
	value, written, err := v.getVersioned(a.rowPrefix(tableLate).time(start))
	return readNumber(value), written > 0, err
}

// LateWindows returns the starts of an artifact's windows that have been late, and have not caught up.
func (v View) LateWindows(a *Artifact) (starts []time.Time, err error) {
	err = v.scanVersioned(a.rowPrefix(tableLate), nil, func(mark, _ []byte) bool {
		starts = append(starts, readTime(mark))
		return true
	})
	return starts, err
}

// Due is the due of whichever key has one, or "".
func (a *Artifact) Due() string {
	for _, spec := range a.Keys {
		if spec.Due != "" {
			return spec.Due
		}
	}
	return ""
}

// DueSince is the time since which an artifact has had its present deadlines, and been in use.
func (v View) DueSince(a *Artifact) (time.Time, error) {
	for a.previous != nil && a.previous.Due() == a.Due() && a.previous.SameRows(a) && !a.previous.Retired {
		a = a.previous
	}
	return v.TimeAt(a.from)
}

// TimeAt is the time of the event at a committed position.
func (v View) TimeAt(position uint64) (time.Time, error) {
	then, err := v.AsOfPosition(position)
	return then.now, err
}

func tickKey(k key, trigger *events.Trigger) key {
	return k.text(trigger.Name).text(string(trigger.On)).text(trigger.Output)
}

func (tx *Tx) applyTick(event *events.Event) {
	if trigger := tx.View().FindTrigger(event.Trigger); trigger != nil {
		tx.set(tickKey(tx.key(tableTick), trigger).at(tx.position), key{}.time(event.Window.End))
	}
}

// LastTick is the end of the windows of a trigger's last tick, or zero.
func (v View) LastTick(trigger *events.Trigger) (end time.Time, err error) {
	value, _, err := v.getVersioned(tickKey(newKey(tableTick), trigger))
	if len(value) > 0 {
		end = readTime(value)
	}
	return end, err
}

// TimersThrough is the time up to which the last checkpoint says that every timer has been served, or zero.
func (v View) TimersThrough() (through time.Time, failure error) {
	err := v.withEntries(func(entries *entries) error {
		entries.scan(stretch{ledgerOwner, 1, v.position}, true, func(entry *Entry) bool {
			var event *events.Event
			if event, failure = entry.Event(); failure == nil {
				through = event.Through
			}
			return false
		})
		return nil
	})
	if err != nil {
		return through, err
	}
	return through, failure
}

// noteTrouble lists a run under its trigger while it has failed, or has succeeded with no output.
func (tx *Tx) noteTrouble(run *events.Run, before events.RunState) {
	k := tx.key(tableTroubled).text(run.Trigger).position(run.Created).at(tx.position)
	if run.State == events.Failed || run.State == events.Succeeded && run.NoOutput {
		tx.set(k, binary.AppendUvarint(nil, run.Created))
	} else if before == events.Failed {
		tx.set(k, nil)
	}
}

// TroubledRuns returns, oldest first, the creations of a trigger's runs that have failed or had no output.
func (v View) TroubledRuns(trigger string) (created []uint64, err error) {
	err = v.scanVersioned(newKey(tableTroubled).text(trigger), nil, func(_, value []byte) bool {
		created = append(created, readNumber(value))
		return true
	})
	return created, err
}

// Changes names what has had an event since some position.
type Changes struct{ owners map[string]bool }

// ChangesAfter reads who owns each event after a position, and none of the events.
func (v View) ChangesAfter(position uint64) (Changes, error) {
	c := Changes{map[string]bool{}}
	return c, v.scanStretches(position+1, false, func(s stretch) bool {
		c.owners[s.owner] = true
		return true
	})
}

// Artifact reports whether the artifact of that name has had an event.
func (c Changes) Artifact(name string) bool { return c.owners[name] }

// Trigger reports whether a trigger, or one of its runs or backfills, has had an event.
func (c Changes) Trigger(name string) bool { return c.owners[triggerOwner(name)] }

// SetsOf reports whether one of an artifact's sets has changed.
func (c Changes) SetsOf(a *Artifact) bool {
	for _, spec := range a.Keys {
		if spec.Set != "" && c.owners[setOwner(spec.Set)] {
			return true
		}
	}
	return false
}
