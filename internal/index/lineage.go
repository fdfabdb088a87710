package index

import (
	"github.com/partledger/partledger/events"
)

// Pin names a version by its artifact and position.
type Pin struct {
	Artifact string
	Position uint64
}

func (tx *Tx) applyLineage(version *events.Version) error {
	if version.Run == "" && len(version.Parents) == 0 {
		return nil
	}
	artifact := []byte(version.Artifact)
	tx.set(tx.key(tableDerived).text(version.Artifact), []byte{1})
	if version.Run != "" {
		tx.set(tx.key(tableCitation).text(version.Run).position(tx.position), artifact)
	}
	var parents []Pin
	for _, parent := range version.Parents {
		pin, err := tx.View().PinOf(parent)
		if err != nil {
			return err
		}
		tx.set(tx.key(tableChild).position(pin.Position).position(tx.position), artifact)
		parents = append(parents, pin)
	}
	return tx.applyProvenance(version, parents)
}

// PinOf finds a version by its id. Its position is 0 if there is none.
func (v View) PinOf(ref events.Ref) (Pin, error) {
	position, err := v.getPosition(newKey(tableVersion).text(ref.Artifact).text(ref.Version))
	return Pin{ref.Artifact, position}, err
}

// Pinned returns the version that a pin names, Deleted set if it is.
func (v View) Pinned(pin Pin) (*events.Version, error) {
	a, err := v.Artifact(pin.Artifact)
	if err != nil {
		return nil, err
	}
	return v.VersionAt(a, pin.Position)
}

// Derived reports whether any version of an artifact, perhaps beyond the view, has parents or a run.
func (v View) Derived(a *Artifact) (bool, error) {
	mark, err := v.get(newKey(tableDerived).text(a.Name))
	return mark != nil, err
}

// Children returns the versions that name the one at a position as a parent, oldest first.
func (v View) Children(position uint64) ([]Pin, error) {
	return v.pins(newKey(tableChild).position(position))
}

// Citations returns the versions that cite a run, oldest first.
func (v View) Citations(run string) ([]Pin, error) { return v.pins(newKey(tableCitation).text(run)) }

// CitationsAfter visits the versions past a position that cite a run, oldest first, until visit returns false.
func (v View) CitationsAfter(run string, after uint64, visit func(Pin) bool) error {
	return v.visitPins(newKey(tableCitation).text(run), after, visit)
}

func (v View) pins(prefix key) (pins []Pin, err error) {
	err = v.visitPins(prefix, 0, func(pin Pin) bool {
		pins = append(pins, pin)
		return true
	})
	return pins, err
}

func (v View) visitPins(prefix key, after uint64, visit func(Pin) bool) error {
	return v.iterate(prefix.fork().position(after+1), prefix.fork().position(v.position+1), func(it *iterator) error {
		for ok := it.First(); ok && visit(Pin{string(it.Value()), trailingPosition(it.Key())}); {
			ok = it.Next()
		}
		return nil
	})
}

// LastChange is the position of an artifact's last event, or of a later change to one of its sets.
func (v View) LastChange(a *Artifact) (last uint64, err error) {
	err = v.History(HistoryQuery{Artifact: a.Name, Descending: true}, func(entry *Entry) bool {
		last = entry.Position
		return false
	})
	for _, spec := range a.Keys {
		if spec.Set != "" && err == nil {
			var changed uint64
			changed, err = v.SetChanged(spec.Set)
			last = max(last, changed)
		}
	}
	return last, err
}

// FirstDeleted returns the first of an artifact's versions, given by position, that is deleted, or 0.
func (v View) FirstDeleted(a *Artifact, positions []uint64) (first uint64, err error) {
	prefix := newKey(tableDeleted).text(a.Name)
	err = v.iterate(nil, nil, func(it *iterator) error {
		for _, position := range positions {
			if it.SeekPrefixGE(prefix.position(position).at(v.position)) {
				first = position
				break
			}
		}
		return nil
	})
	return first, err
}
