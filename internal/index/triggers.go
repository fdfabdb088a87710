package index

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Trigger is a trigger from one position until its next change. It is immutable.
type Trigger struct {
	// Definition is nil once the trigger has been removed.
	Definition *events.Trigger
	Since      uint64

	previous *Trigger
	activity *activity
}

// triggerRegistry keeps every trigger's history in memory.
type triggerRegistry struct {
	mutex  sync.RWMutex
	newest map[string]*Trigger
	triggerLinks
}

// triggerLinks names, by artifact, the triggers that have ever had it as an input or as their output.
type triggerLinks struct{ readers, writers map[string][]string }

func (r *triggerRegistry) store(changed map[string]*Trigger) {
	if len(changed) == 0 {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.newest == nil {
		r.newest = map[string]*Trigger{}
	}
	for name, newest := range changed {
		for t := newest; t != r.newest[name]; t = t.previous {
			r.link(t)
		}
		r.newest[name] = newest
	}
}

// link lists a trigger under the artifacts that no earlier definition of it has.
func (l *triggerLinks) link(t *Trigger) {
	d := t.Definition
	if d == nil || d.Position != t.Since {
		return
	}
	if l.readers == nil {
		l.readers, l.writers = map[string][]string{}, map[string][]string{}
	}
	for i, input := range d.Inputs {
		earlier := events.TriggerSpec{Inputs: d.Inputs[:i]}
		if !earlier.Reads(input.Artifact) && !t.previous.ever(func(e *events.Trigger) bool { return e.Reads(input.Artifact) }) {
			l.readers[input.Artifact] = append(l.readers[input.Artifact], d.Name)
		}
	}
	if d.Output != "" && !t.previous.ever(func(e *events.Trigger) bool { return e.Output == d.Output }) {
		l.writers[d.Output] = append(l.writers[d.Output], d.Name)
	}
}

func (t *Trigger) ever(matches func(*events.Trigger) bool) bool {
	for ; t != nil; t = t.previous {
		if t.Definition != nil && matches(t.Definition) {
			return true
		}
	}
	return false
}

func (v View) findTrigger(name string) *Trigger {
	if v.tx != nil && v.tx.triggers[name] != nil {
		return v.tx.triggers[name].asOf(v.position)
	}
	v.ix.triggers.mutex.RLock()
	defer v.ix.triggers.mutex.RUnlock()
	return v.ix.triggers.newest[name].asOf(v.committed())
}

func (t *Trigger) asOf(position uint64) *Trigger {
	for t != nil && t.Since > position {
		t = t.previous
	}
	return t
}

// FindTrigger returns the named trigger, or nil. It must not be changed.
func (v View) FindTrigger(name string) *events.Trigger {
	if t := v.findTrigger(name); t != nil {
		return t.Definition
	}
	return nil
}

// Trigger returns the named trigger, or a 404 [events.Problem].
func (v View) Trigger(name string) (*events.Trigger, error) {
	if t := v.FindTrigger(name); t != nil {
		return t, nil
	}
	if err := partition.CheckName("trigger", name); err != nil {
		return nil, events.Malformed("%v", err)
	}
	return nil, events.Unknown("trigger %s: no trigger is set under that name", name)
}

// TriggerChanged is the position that last set, paused or resumed a trigger that exists.
func (v View) TriggerChanged(name string) uint64 { return v.findTrigger(name).Since }

// CheckEverSet is [View.Trigger] for a trigger that may have been removed.
func (v View) CheckEverSet(name string) (err error) {
	if v.findTrigger(name) == nil {
		_, err = v.Trigger(name)
	}
	return err
}

// Triggers visits the triggers as JSON, by name.
func (v View) Triggers(after []byte, visit Visit) error {
	return v.scanVersioned(newKey(tableTrigger), after, visit)
}

// AllTriggers returns the triggers, by name.
func (v View) AllTriggers() []*events.Trigger {
	v.ix.triggers.mutex.RLock()
	names := slices.Collect(maps.Keys(v.ix.triggers.newest))
	v.ix.triggers.mutex.RUnlock()
	if v.tx != nil {
		names = slices.AppendSeq(names, maps.Keys(v.tx.triggers))
	}
	slices.Sort(names)
	return v.triggersAmong(slices.Compact(names), func(*events.Trigger) bool { return true })
}

func (v View) triggersAmong(names []string, wanted func(*events.Trigger) bool) (found []*events.Trigger) {
	for _, name := range names {
		if t := v.FindTrigger(name); t != nil && wanted(t) {
			found = append(found, t)
		}
	}
	return found
}

// Readers returns the triggers that have an artifact as an input.
func (v View) Readers(artifact string) []*events.Trigger {
	return v.triggersAmong(v.EverReaders(artifact), func(t *events.Trigger) bool { return t.Reads(artifact) })
}

// Writers returns the triggers that have an artifact as their output.
func (v View) Writers(artifact string) []*events.Trigger {
	return v.triggersAmong(v.EverWriters(artifact), func(t *events.Trigger) bool { return t.Output == artifact })
}

// EverReaders names the triggers that have had an artifact as an input at any time.
func (v View) EverReaders(artifact string) []string {
	return v.linked(func(l *triggerLinks) []string { return l.readers[artifact] })
}

// EverWriters names the triggers that have had an artifact as their output at any time.
func (v View) EverWriters(artifact string) []string {
	return v.linked(func(l *triggerLinks) []string { return l.writers[artifact] })
}

func (v View) linked(pick func(*triggerLinks) []string) []string {
	v.ix.triggers.mutex.RLock()
	names := slices.Clip(pick(&v.ix.triggers.triggerLinks))
	v.ix.triggers.mutex.RUnlock()
	if v.tx == nil || pick(&v.tx.links) == nil {
		return names
	}
	// The index may have made the same link since a fork began.
	names = append(names, pick(&v.tx.links)...)
	slices.Sort(names)
	return slices.Compact(names)
}

// Tenure is a trigger's definition, and the last position at which it held.
type Tenure struct {
	*events.Trigger
	Until uint64
}

// ReadersSince returns each definition that has read an artifact at or after a position.
func (v View) ReadersSince(artifact string, position uint64) (tenures []Tenure) {
	for _, name := range v.EverReaders(artifact) {
		until := v.position
		for t := v.findTrigger(name); t != nil && until >= position; t = t.previous {
			if d := t.Definition; d != nil && d.Position != t.Since {
				continue // a pause or a resumption
			} else if d != nil && d.Reads(artifact) {
				tenures = append(tenures, Tenure{d, until})
			}
			until = t.Since - 1
		}
	}
	return tenures
}

// applyTriggerEvent applies an event of a trigger, or of one of its runs or backfills.
func (tx *Tx) applyTriggerEvent(event *events.Event) (err error) {
	if tx.triggers == nil {
		tx.triggers, tx.runCounts = map[string]*Trigger{}, map[string]*RunCounts{}
	}
	t := tx.View().findTrigger(event.Trigger)
	switch {
	case event.Type == events.KindTriggerRemove:
		t = t.succeed(nil, tx.position)
		tx.set(tx.key(tableTrigger).text(event.Trigger).at(tx.position), nil)
	case event.Definition != nil:
		t = t.succeed(event.Definition, tx.position)
		tx.links.link(t)
		var value []byte
		value, err = json.Marshal(event.Definition, json.Deterministic(true))
		tx.set(tx.key(tableTrigger).text(event.Trigger).at(tx.position), value)
	case t == nil:
		return fmt.Errorf("%w: trigger %q has never been set", events.ErrChain, event.Trigger)
	case event.State != nil:
		err = tx.applyRun(event.State)
	case event.Backfill != nil:
		tx.set(tx.key(tableBackfill).text(event.Backfill.ID).at(tx.position), append(tx.value[:0], event.Trigger...))
	}
	tx.triggers[event.Trigger] = t
	return err
}

// succeed returns what follows t, which is nil at first.
func (t *Trigger) succeed(definition *events.Trigger, position uint64) *Trigger {
	next := &Trigger{Definition: definition, Since: position, previous: t}
	if t != nil {
		next.activity = t.activity
	} else {
		next.activity = new(activity)
		next.activity.announce(0)
	}
	return next
}

func (v View) loadTriggers() error {
	table, loaded := newKey(tableTrigger), map[string]*Trigger{}
	err := v.iterate(table, table.end(), func(it *iterator) error {
		// Backwards, each trigger's rows come oldest first.
		for ok := it.Last(); ok; ok = it.Prev() {
			prefix, position := splitVersion(it.Key())
			var definition *events.Trigger
			if value := it.Value(); len(value) > 0 {
				if err := json.Unmarshal(value, &definition); err != nil {
					return err
				}
			}
			name := readText(prefix[1:])
			loaded[name] = loaded[name].succeed(definition, position)
		}
		return nil
	})
	v.ix.triggers.store(loaded)
	return err
}

// activity tells those who wait on one trigger of the commits that concern it.
type activity struct{ latest atomic.Pointer[tip] }

func (a *activity) announce(position uint64) {
	if before := a.latest.Swap(&tip{head: events.Head{Position: position}, superseded: make(chan struct{})}); before != nil {
		close(before.superseded)
	}
}

// WaitForTrigger returns once a commit past an applied position holds an event
// of the trigger, of its runs or of its backfills.
func (ix *Index) WaitForTrigger(ctx context.Context, name string, after uint64) error {
	if err := ix.WaitFor(ctx, after); err != nil {
		return err
	}
	view := ix.Current()
	if err := view.CheckEverSet(name); err != nil {
		return err
	}
	return waitForTip(ctx, &view.findTrigger(name).activity.latest, after+1)
}
