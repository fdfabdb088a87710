package index

import (
	"errors"
	"reflect"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Diff visits how the view differs from the ledger as of an earlier position,
// in the order of the events that last brought each difference about. It reads
// only the history in between, narrowed by q, and what was undone there does
// not show.
func (v View) Diff(since uint64, q HistoryQuery, visit func([]events.Change) bool) error {
	q.After = max(q.After, since)
	q.Types = []events.Kind{events.KindPublish, events.KindDelete, events.KindDeclare, events.KindKeysAdd, events.KindKeysRemove}
	d := differ{before: v.Rewind(since, v.now), after: v}
	var failure error
	err := v.History(q, func(entry *Entry) bool {
		d.changes = d.changes[:0]
		if d.event, failure = entry.Event(); failure == nil {
			d.schema()
			failure = errors.Join(d.displaced(), d.partition(), d.set())
		}
		return failure == nil && (len(d.changes) == 0 || visit(d.changes))
	})
	return errors.Join(err, failure)
}

// differ finds the differences that one event has the last word on.
type differ struct {
	before, after View
	event         *events.Event
	changes       []events.Change
}

func (d *differ) add(change events.Change) {
	change.Position, change.Actor, change.Artifact = d.event.Position, d.event.Actor, d.event.Artifact
	d.changes = append(d.changes, change)
}

// artifactAt is the event's artifact as of a position.
func (d *differ) artifactAt(position uint64) *Artifact {
	return d.after.Rewind(position, d.after.now).FindArtifact(d.event.Artifact)
}

func (d *differ) schema() {
	now := d.artifactAt(d.after.position)
	if now == nil || now.Since != d.event.Position {
		return
	}
	if before, after := fixedSchema(d.artifactAt(d.before.position)), fixedSchema(now); !reflect.DeepEqual(before, after) {
		d.add(events.Change{Change: events.SchemaChanged, SchemaBefore: before, SchemaAfter: after})
	}
}

func fixedSchema(a *Artifact) *events.Schema {
	if a == nil || !a.Fixed() {
		return nil
	}
	return &a.Schema
}

// displaced covers the version without partitions that fixing the keys flags.
func (d *differ) displaced() error {
	if !d.event.Displaces {
		return nil
	}
	a := d.artifactAt(d.event.Position - 1)
	if live, err := d.after.LivePosition(a, nil); live == 0 {
		return err
	}
	return d.compare(a, partition.Key{}, nil)
}

func (d *differ) partition() error {
	a, key := d.artifactAt(d.event.Position), d.event.Partitions
	if d.event.WasLatest {
		a, key = d.artifactAt(d.event.Position-1), d.event.Removed.Partitions
	} else if !d.event.Landed() {
		return nil
	}
	row, written, err := d.after.getVersioned(a.layout.append(a.rowPrefix(tableLandings), key))
	switch {
	case err != nil || written != d.event.Position:
		return err
	case len(row) == 0:
		return d.compare(a, key, nil)
	case a.space != d.artifactAt(d.after.position).space:
		return nil // displaced since
	case d.event.WasLatest:
		return d.compare(a, key, d.event.Restored)
	}
	return d.compare(a, key, &d.event.Version)
}

func (d *differ) compare(a *Artifact, key partition.Key, after *events.Version) error {
	before, err := d.before.LatestOf(a, key)
	change := events.Change{Partitions: key, Before: before, After: after}
	switch {
	case err != nil || before == nil && after == nil:
		return err
	case before == nil:
		change.Change = events.PartitionAdded
	case after == nil:
		change.Change = events.PartitionRemoved
	case before.Position != after.Position:
		change.Change = events.PartitionReplaced
	default:
		return nil
	}
	d.add(change)
	return nil
}

func (d *differ) set() error {
	change := events.Change{Change: events.SetKeysAdded, Set: d.event.Set}
	if d.event.Type == events.KindKeysRemove {
		change.Change = events.SetKeysRemoved
	}
	for _, member := range d.event.Keys {
		row := memberKey(nil, d.event.Set, member)
		after, written, errAfter := d.after.getVersioned(row)
		before, _, errBefore := d.before.getVersioned(row)
		if err := errors.Join(errAfter, errBefore); err != nil {
			return err
		}
		if written == d.event.Position && string(before) != string(after) {
			change.Keys = append(change.Keys, member)
		}
	}
	if change.Keys != nil {
		d.add(change)
	}
	return nil
}
