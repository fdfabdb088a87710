package index

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Artifact is an artifact's keys from one position until their next change.
// It is immutable.
type Artifact struct {
	Name string
	events.Schema
	// Since is the position that gave the artifact these keys.
	Since uint64

	// space is the position since which its partitions have had these key
	// names. It prefixes their rows, apart from those under earlier names.
	space      uint64
	layout     layout
	definition func() (*partition.Definition, error)
	previous   *Artifact
	tally      *tally
}

// tally is what an artifact's history adds up to. It is not versioned.
type tally struct {
	versions   uint64 // not deleted, flagged or not; only the applier may use it
	lastDelete atomic.Uint64
}

// succeed returns the artifact that follows previous (nil at first) when its keys become schema.
func succeed(previous *Artifact, name string, schema events.Schema, position uint64) *Artifact {
	if schema.Keys == nil {
		schema.Keys = partition.Schema{}
	}
	a := &Artifact{Name: name, Schema: schema, Since: position, space: position, previous: previous, tally: new(tally)}
	a.definition = sync.OnceValues(func() (*partition.Definition, error) { return partition.Load(schema.Keys) })
	var inherited layout
	if previous != nil {
		a.tally = previous.tally
		if slices.Equal(previous.Keys.Names(), schema.Keys.Names()) {
			a.space, inherited = previous.space, previous.layout
		}
	}
	a.layout = newLayout(schema.Keys, inherited)
	return a
}

// Fixed reports whether a declaration or a version has fixed the keys.
func (a *Artifact) Fixed() bool { return a.Declared || len(a.Keys) > 0 }

// Definition is the compiled keys.
func (a *Artifact) Definition() (*partition.Definition, error) { return a.definition() }

// LastDelete is the position of the artifact's newest delete, or 0. It may lie
// beyond any view.
func (a *Artifact) LastDelete() uint64 { return a.tally.lastDelete.Load() }

// Select reads a selection from an artifact. A value that an amendment has
// dropped is still read if anything landed under it.
func (v View) Select(a *Artifact, selection partition.Selection) (partition.Filter, error) {
	definition, err := a.Definition()
	if err != nil {
		return nil, err
	}
	var failure error
	filter, err := definition.SelectLanded(selection, func(dim *partition.Dimension, value string) bool {
		i := a.layout.index(dim.Name())
		var seen []byte
		seen, _, failure = v.getVersioned(a.layout[i].append(a.seenPrefix(nil, i), &partition.Coord{Text: value}))
		return len(seen) > 0
	})
	if failure == nil && err != nil {
		return nil, events.Malformed("select from %s: %v", a.Name, err)
	}
	return filter, failure
}

// FindArtifact returns the named artifact, or nil.
func (v View) FindArtifact(name string) *Artifact {
	var a *Artifact
	position := v.position
	if v.tx != nil {
		a = v.tx.artifacts[name]
	}
	if a == nil {
		if newest, ok := v.ix.artifacts.Load(name); ok {
			a, position = newest.(*Artifact), v.committed()
		}
	}
	for a != nil && a.Since > position {
		a = a.previous
	}
	return a
}

// Artifact returns the named artifact, or a 404 [events.Problem].
func (v View) Artifact(name string) (*Artifact, error) {
	if a := v.FindArtifact(name); a != nil {
		return a, nil
	}
	if err := partition.CheckName("artifact", name); err != nil {
		return nil, events.Malformed("%v", err)
	}
	return nil, events.Unknown("artifact %s: nothing has been declared or published under that name", name)
}

// ArtifactNames visits the names that begin with prefix, in order.
func (v View) ArtifactNames(prefix string, after []byte, visit Visit) error {
	open := newKey(tableArtifact).text(prefix)
	return v.scanVersioned(open[:len(open)-1], after, func(mark, _ []byte) bool {
		return visit(mark, []byte(prefix+readText(mark)))
	})
}

func (v View) loadArtifacts() error {
	table := newKey(tableArtifact)
	return v.iterate(table, table.end(), func(it *iterator) error {
		// Backwards, each artifact's rows come oldest first.
		for ok := it.Last(); ok; ok = it.Prev() {
			prefix, position := splitVersion(it.Key())
			name := readText(prefix[1:])
			var schema events.Schema
			if err := json.Unmarshal(it.Value(), &schema); err != nil {
				return err
			}
			a := succeed(v.FindArtifact(name), name, schema, position)
			if a.previous == nil {
				value, err := v.get(newKey(tableTally).text(name))
				if err != nil {
					return err
				}
				stored := fields(value)
				a.tally.versions = stored.number()
				a.tally.lastDelete.Store(stored.number())
			}
			v.ix.artifacts.Store(name, a)
		}
		return nil
	})
}

func (tx *Tx) setKeys(name string, schema events.Schema) (*Artifact, error) {
	a := succeed(tx.View().FindArtifact(name), name, schema, tx.position)
	tx.artifacts[name] = a
	value, err := json.Marshal(a.Schema)
	tx.set(tx.key(tableArtifact).text(name).at(tx.position), value)
	return a, err
}

// Versions counts an artifact's versions that are not deleted, flagged or not.
func (tx *Tx) Versions(a *Artifact) uint64 {
	if count, changed := tx.versions[a.Name]; changed {
		return count
	}
	if tx.snapshot != nil {
		// A fork whose read has failed goes on to fail in its next one.
		stored, _ := tx.View().get(newKey(tableTally).text(a.Name))
		return readNumber(stored)
	}
	return a.tally.versions
}

// noteDelete never lowers the position, since a fork may be ahead of the index or behind it.
func (t *tally) noteDelete(position uint64) {
	for last := t.lastDelete.Load(); last < position && !t.lastDelete.CompareAndSwap(last, position); {
		last = t.lastDelete.Load()
	}
}

// saveTallies writes the changed tallies. They take effect in memory at once,
// as a failure to commit from here on is fatal.
func (tx *Tx) saveTallies() {
	for name := range tx.versions {
		tally := tx.View().FindArtifact(name).tally
		tally.versions = tx.versions[name]
		value := binary.AppendUvarint(tx.value[:0], tally.versions)
		tx.set(tx.key(tableTally).text(name), binary.AppendUvarint(value, tally.lastDelete.Load()))
	}
}
