package index

import (
	"cmp"
	"encoding/binary"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// applyWaiver applies a waive, an unwaive, or a landing that ends a waiver.
func (tx *Tx) applyWaiver(event *events.Event, entry *Entry) error {
	a, err := tx.View().Artifact(event.Artifact)
	if err == nil {
		err = tx.place(a, &event.Version, entry)
	}
	if err != nil {
		return err
	}
	var waived uint64
	if event.Type == events.KindWaive {
		waived = tx.position
	}
	tx.value = binary.AppendUvarint(binary.AppendUvarint(tx.value[:0], waived), cmp.Or(event.Cause, tx.position))
	tx.set(append(tx.key(tableWaiver).position(a.space), tx.encoded...).at(tx.position), tx.value)
	if a.HasWaivers {
		return nil
	}
	row := a.artifactRow
	row.HasWaivers = true
	_, err = tx.setArtifact(a.Name, row)
	return err
}

// Waiver returns the position of the event that has waived a partition, or 0.
// cause is the position of whatever last began or ended a waiver of it.
func (v View) Waiver(a *Artifact, k partition.Key) (position, cause uint64, err error) {
	if !a.HasWaivers {
		return 0, 0, nil
	}
	value, _, err := v.getVersioned(a.layout.append(a.rowPrefix(tableWaiver), k))
	stored := fields(value)
	return stored.number(), stored.number(), err
}

// Waived visits, in key order from past a mark, the selected partitions that
// are waived, each with its waiver's position. The key is as in [View.Landed].
func (v View) Waived(a *Artifact, filter partition.Filter, after []byte, descending bool, visit func(mark []byte, key partition.Key, position uint64) bool) error {
	if !a.HasWaivers {
		return nil
	}
	keys := a.layout.reader()
	return v.walkInOrder(a.rowPrefix(tableWaiver), a.layout.plan(filter), after, descending, func(encoded []byte, r *rows) bool {
		position := readNumber(r.it.Value())
		if position == 0 {
			return true
		}
		return visit(encoded, keys.read(encoded), position)
	})
}

// WaiversChanged visits the partitions whose waiver has begun or ended since a position, each with its last such change.
func (v View) WaiversChanged(a *Artifact, since uint64, visit func(key partition.Key, changed uint64) bool) error {
	if !a.HasWaivers {
		return nil
	}
	keys := a.layout.reader()
	return v.walk(a.rowPrefix(tableWaiver), a.layout.plan(nil), nil, false, func(encoded []byte, r *rows) bool {
		_, changed := splitVersion(r.it.Key())
		return changed <= since || visit(keys.read(encoded), changed)
	})
}
