package index

import (
	"encoding/binary"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Artifact is an artifact's keys and the rules of their time zones, from one
// position until the next change to either. It is immutable.
type Artifact struct {
	Name string
	artifactRow

	// from is the position since which this value has held.
	from uint64
	// space is the position since which its partitions have had these key
	// names. It prefixes their rows, apart from those under earlier names.
	space    uint64
	layout   layout
	template template
	// everKept is set once a time key has had a keep.
	everKept bool
	compiled atomic.Pointer[compiled]
	previous *Artifact
	tally    *tally
}

// artifactRow is what the index stores of an [Artifact].
type artifactRow struct {
	events.Schema
	// Since is the position that gave the artifact these keys.
	Since uint64 `json:"since"`
	// Replaced is the position at which an amendment last gave it keys that share no rows with those before.
	Replaced uint64 `json:"replaced,omitzero"`
	// HasWaivers is set once any of its partitions has been waived.
	HasWaivers bool `json:"has_waivers,omitzero"`
	// Recorded is the rules of its zones, as far as the history had recorded them.
	Recorded partition.Zones `json:"zones,omitempty"`
	// OwnZones names the zones whose rules were recorded for this artifact alone.
	OwnZones []string `json:"own_zones,omitempty"`
	// Moves lists the time values that landed under other rules than those first recorded.
	Moves []move `json:"moves,omitempty"`
}

// compiled is an artifact's keys under some rules. They are loaded on first use.
type compiled struct {
	zones      partition.Zones
	definition func() (*partition.Definition, error)
}

// tally is what an artifact's history adds up to. It is not versioned.
type tally struct {
	versions   uint64 // not deleted, flagged or not; only the applier may use it
	lastDelete atomic.Uint64
	dead       atomic.Pointer[deadSpan]
}

// succeed returns the artifact that follows previous, which is nil at first.
func succeed(previous *Artifact, name string, row artifactRow, position uint64) *Artifact {
	if row.Keys == nil {
		row.Keys = partition.Schema{}
	}
	a := &Artifact{Name: name, artifactRow: row, from: position, space: position, previous: previous, tally: new(tally)}
	a.useZones(row.Recorded)
	var inherited layout
	if previous != nil {
		a.tally = previous.tally
		if slices.Equal(previous.Keys.Names(), row.Keys.Names()) && row.Replaced != position {
			a.space, inherited, a.everKept = previous.space, previous.layout, previous.everKept
		}
	}
	for _, spec := range row.Keys {
		a.everKept = a.everKept || spec.Keep != ""
	}
	a.layout = newLayout(row.Keys, inherited)
	a.layout.follow(row.Moves)
	a.template = newTemplate(name, a.layout)
	return a
}

func (a *Artifact) useZones(zones partition.Zones) {
	a.compiled.Store(&compiled{zones, sync.OnceValues(func() (*partition.Definition, error) { return zones.Load(a.Keys) })})
}

// Fixed reports whether a declaration or a version has fixed the keys.
func (a *Artifact) Fixed() bool { return a.Declared || len(a.Keys) > 0 }

// SameRows reports whether two states of an artifact name its partitions alike, whatever values they allow.
func (a *Artifact) SameRows(other *Artifact) bool { return a.space == other.space }

// AmendedAfter returns the first position past another at which the artifact got other keys, or 0.
func (a *Artifact) AmendedAfter(position uint64) (amended uint64) {
	for ; a != nil && a.Since > position; a = a.previous {
		amended = a.Since
	}
	return amended
}

// Definition is the compiled keys.
func (a *Artifact) Definition() (*partition.Definition, error) { return a.compiled.Load().definition() }

// Zones is the rules of the keys' time zones. It lacks a zone only while no
// writer has recorded that yet, and must not be changed.
func (a *Artifact) Zones() partition.Zones { return a.compiled.Load().zones }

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
	filter, err := definition.AsOf(v.now).SelectLanded(selection, func(dim *partition.Dimension, value string) bool {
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
	for a != nil && a.from > position {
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
			row := artifactRow{Since: position}
			if err := json.Unmarshal(it.Value(), &row); err != nil {
				return err
			}
			a := succeed(v.FindArtifact(name), name, row, position)
			if a.previous == nil {
				value, err := v.get(newKey(tableTally).text(name))
				if err != nil {
					return err
				}
				stored := fields(value)
				a.tally.versions = stored.number()
				a.tally.lastDelete.Store(stored.number())
			}
			v.ix.store(name, a)
		}
		return nil
	})
}

// AllArtifacts returns the artifacts in the order of their names.
func (v View) AllArtifacts() (all []*Artifact, err error) {
	err = v.ArtifactNames("", nil, func(_, name []byte) bool {
		all = append(all, v.FindArtifact(string(name)))
		return true
	})
	return all, err
}

// store makes a committed artifact visible to every reader.
func (ix *Index) store(name string, a *Artifact) {
	ix.backdateZones(a)
	ix.artifacts.Store(name, a)
}

func (tx *Tx) applyDeclare(event *events.Event) (err error) {
	for _, record := range event.Zones {
		if err := tx.applyZone(event.Artifact, record); err != nil {
			return err
		}
	}
	if event.OnlyRecordsZones() {
		return nil
	}
	row, previous := artifactRow{Schema: *event.Schema, Since: tx.position}, tx.View().FindArtifact(event.Artifact)
	if row.Recorded, err = tx.View().ZonesFor(previous, row.Keys); err != nil {
		return err
	}
	if previous != nil {
		row.Replaced, row.Moves, row.HasWaivers = previous.Replaced, previous.Moves, previous.HasWaivers
		row.OwnZones = slices.DeleteFunc(slices.Clone(previous.OwnZones), func(name string) bool { return row.Recorded[name] == nil })
	}
	if previous != nil && previous.Declared && !event.Replaces && reflect.DeepEqual(previous.Keys, row.Keys) {
		row.Since = previous.Since // Only its description or owner has changed.
	}
	if event.Replaces {
		row.Replaced, row.Moves = tx.position, nil
	}
	for _, spec := range row.Keys {
		if spec.Set != "" {
			tx.set(tx.key(tableSetUser).text(spec.Set).text(event.Artifact).at(tx.position), []byte{1})
		}
	}
	_, err = tx.setArtifact(event.Artifact, row)
	return err
}

// setKeys gives an artifact keys that have no time zone, as inferred keys never do.
func (tx *Tx) setKeys(name string, schema events.Schema) (*Artifact, error) {
	return tx.setArtifact(name, artifactRow{Schema: schema, Since: tx.position})
}

func (tx *Tx) setArtifact(name string, row artifactRow) (*Artifact, error) {
	previous := tx.View().FindArtifact(name)
	if previous != nil && previous.from == tx.position {
		previous = previous.previous
	}
	a := succeed(previous, name, row, tx.position)
	tx.artifacts[name] = a
	value, err := json.Marshal(a.artifactRow)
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

// applyRetirement leaves the artifact's keys as they are.
func (tx *Tx) applyRetirement(event *events.Event) error {
	a, err := tx.View().Artifact(event.Artifact)
	if err != nil {
		return err
	}
	row := a.artifactRow
	row.Retired = event.Schema.Retired
	_, err = tx.setArtifact(a.Name, row)
	return err
}
