package index

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// ZoneRecords returns the records of a zone's rules for the whole ledger, newest
// first, and no more than limit of them unless that is 0.
func (v View) ZoneRecords(name string, limit int) (records []events.ZoneRecord, err error) {
	prefix := newKey(tableZone).text(name)
	err = v.iterate(prefix, prefix.fork().position(v.position+1), func(it *iterator) error {
		for ok := it.Last(); ok && (limit == 0 || len(records) < limit); ok = it.Prev() {
			var record events.ZoneRecord
			if err := json.Unmarshal(it.Value(), &record); err != nil {
				return err
			}
			records = append(records, record)
		}
		return nil
	})
	return records, err
}

// ZonesFor returns the recorded rules of the zones that some keys name, for an artifact that may be nil.
func (v View) ZonesFor(a *Artifact, keys partition.Schema) (partition.Zones, error) {
	zones := partition.Zones{}
	for _, name := range keys.Timezones() {
		if a != nil && a.Recorded[name] != nil {
			zones[name] = a.Recorded[name]
		} else if records, err := v.ZoneRecords(name, 1); err != nil {
			return nil, err
		} else if records != nil {
			zones[name] = records[0].Rules
		}
	}
	return zones, nil
}

// applyZone gives a record's rules to the artifacts that it is for.
func (tx *Tx) applyZone(artifact string, record events.ZoneRecord) error {
	if record.Own {
		a, err := tx.View().Artifact(artifact)
		if err != nil {
			return err
		}
		return tx.setZone(a, record)
	}
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	tx.set(tx.key(tableZone).text(record.Name).position(tx.position), value)
	all, err := tx.View().AllArtifacts()
	for i := 0; i < len(all) && err == nil; i++ {
		if a := all[i]; slices.Contains(a.Keys.Timezones(), record.Name) && !slices.Contains(a.OwnZones, record.Name) {
			err = tx.setZone(a, record)
		}
	}
	return err
}

func (tx *Tx) setZone(a *Artifact, record events.ZoneRecord) error {
	row := a.artifactRow
	row.Recorded = withZones(a.Recorded, partition.Zones{record.Name: record.Rules})
	if record.Own && !slices.Contains(row.OwnZones, record.Name) {
		row.OwnZones = append(slices.Clip(row.OwnZones), record.Name)
	}
	next, err := tx.setArtifact(a.Name, row)
	if err == nil && a.Recorded[record.Name] == nil {
		err = tx.refile(next, record.Name)
	}
	return err
}

func withZones(zones, more partition.Zones) partition.Zones {
	both := partition.Zones{}
	maps.Copy(both, zones)
	maps.Copy(both, more)
	return both
}

// BackdateZones gives the rules that the Tx has recorded to the committed
// artifacts that have none, as committing it would.
func (tx *Tx) BackdateZones() {
	for _, a := range tx.artifacts {
		tx.ix.backdateZones(a)
	}
}

// backdateZones lets the first rules recorded for an artifact hold for its past,
// from the time when ledgers recorded none.
func (ix *Index) backdateZones(newest *Artifact) {
	stored, _ := ix.artifacts.Load(newest.Name)
	for added := newest; added != nil && added != stored; added = added.previous {
		added.lendZones()
	}
}

func (a *Artifact) lendZones() {
	for later, earlier := a, a.previous; earlier != nil; later, earlier = earlier, earlier.previous {
		lacking := partition.Zones{}
		for _, name := range earlier.Keys.Timezones() {
			if rules := later.Zones()[name]; rules != nil && earlier.Zones()[name] == nil {
				lacking[name] = rules
			}
		}
		if len(lacking) == 0 {
			return
		}
		earlier.useZones(withZones(earlier.Zones(), lacking))
	}
}

// UsedWindows visits the values of an artifact's time key that have ever landed,
// and then those that have had a run, with the windows that their events hold.
// A run of several partitions or time keys may hold only a start, or no window.
func (v View) UsedWindows(a *Artifact, dimension int, visit func(c partition.Coord, position uint64)) error {
	prefix := a.seenPrefix(nil, dimension)
	err := v.withRows(prefix, func(r *rows) error {
		for ok := r.seek(prefix); ok; ok = r.next() {
			_, landed := splitVersion(r.it.Key())
			event, err := v.EventOf(a, landed)
			if err != nil {
				return err
			}
			visit(event.Partitions[dimension], landed)
		}
		return nil
	})
	writers := v.EverWriters(a.Name)
	for i := 0; i < len(writers) && err == nil; i++ {
		err = v.runWindows(a, dimension, writers[i], visit)
	}
	return err
}

func (v View) runWindows(a *Artifact, dimension int, trigger string, visit func(partition.Coord, uint64)) (failure error) {
	seen := map[partition.Coord]bool{}
	err := v.Runs(RunQuery{Scope: TriggerRuns(trigger)}, func(entry RunEntry) bool {
		var run *events.Run
		if run, failure = v.LoadRun(entry); failure != nil || run.Output != a.Name || entry.Position < a.space {
			return failure == nil
		}
		for i, k := range run.Partitions {
			c := k[dimension]
			if i == 0 {
				c.Window = run.Window
			}
			if c.Text != run.Partitions[len(run.Partitions)-1][dimension].Text {
				c.Window = partition.Window{Start: c.Window.Start}
			}
			if !seen[c] {
				seen[c] = true
				visit(c, 0)
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	return failure
}
