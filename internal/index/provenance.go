package index

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Build is the versions of an artifact that one definition of a trigger built,
// each by a run for its own partition. The build without a Trigger holds every
// other version that cites a run.
type Build struct {
	Trigger *events.Trigger
	prefix  key
}

// applyProvenance files a version with its parents, and under its build and its run's cause.
func (tx *Tx) applyProvenance(version *events.Version, parents []Pin) error {
	view := tx.View()
	a := view.FindArtifact(version.Artifact)
	if version.Flagged || len(version.Partitions) != len(a.layout) {
		return nil
	}
	mark := a.layout.append(nil, version.Partitions)
	if parents != nil {
		row := appendField(nil, []byte(mark))
		for _, parent := range parents {
			row = binary.AppendUvarint(appendField(row, parent.Artifact), parent.Position)
		}
		tx.set(tx.key(tableParents).position(a.space).position(tx.position), row)
	}
	if version.Run == "" {
		return nil
	}
	trigger, cause, err := view.provenanceOf(version)
	if err != nil {
		return err
	}
	if cause > 0 {
		tx.setNumber(tx.key(tableCause).position(tx.position), cause)
	}
	row := tx.key(tableBuild).position(a.space).text(trigger.Name).position(trigger.Position)
	tx.set(row.position(cause).position(tx.position), mark)
	return nil
}

// provenanceOf returns the trigger of a version's build and its run's cause, or zeros.
func (v View) provenanceOf(version *events.Version) (trigger events.Trigger, cause uint64, err error) {
	created, err := v.RunCreation(version.Run)
	if created == 0 {
		return trigger, 0, err
	}
	entry, err := v.RunEntry(created)
	if err != nil {
		return trigger, 0, err
	}
	then := v.Rewind(entry.Position, entry.Time).FindTrigger(entry.Trigger)
	if then == nil || then.Output != version.Artifact {
		return trigger, 0, nil
	}
	if own, err := v.InScope(PartitionRuns(then.Name, then.Output, version.Partitions), created); !own {
		return trigger, 0, err
	}
	return *then, entry.Position, nil
}

// Builds lists an artifact's builds.
func (v View) Builds(a *Artifact) (builds []Build, err error) {
	space := a.rowPrefix(tableBuild)
	err = v.iterate(space, space.end(), func(it *iterator) error {
		for ok := it.First(); ok; {
			prefix := key(bytes.Clone(it.Key()[:len(it.Key())-2*positionWidth]))
			if set := trailingPosition(prefix); set <= v.position {
				builds = append(builds, Build{v.Rewind(set, v.now).FindTrigger(readText(prefix[len(space):])), prefix})
			}
			ok = it.SeekGE(prefix.end())
		}
		return nil
	})
	return builds, err
}

// BuildMarks visits the partition of each version in a build, latest or not,
// by ascending cause from one on. A mark is as in [View.Partitions].
func (v View) BuildMarks(build Build, from uint64, visit func(mark []byte, cause uint64) bool) error {
	return v.iterate(build.prefix.fork().position(from), build.prefix.fork().position(v.position+1), func(it *iterator) error {
		for ok := it.First(); ok; ok = it.Next() {
			cause := readDigits(it.Key()[len(build.prefix):][:positionWidth])
			if trailingPosition(it.Key()) <= v.position && !visit(it.Value(), cause) {
				break
			}
		}
		return nil
	})
}

// causeReader reads the causes of many versions through one iterator.
type causeReader struct {
	it     *iterator
	target key
}

func (c *causeReader) of(position uint64) uint64 {
	if c.target = c.target[:1].position(position); c.it.SeekGE(c.target) && bytes.Equal(c.it.Key(), c.target) {
		return readNumber(c.it.Value())
	}
	return 0
}

// LatestCauses visits the selected partitions that have a live version, with
// its run's cause if it is in a trigger's build, and else 0.
func (v View) LatestCauses(a *Artifact, filter partition.Filter, visit func(mark []byte, cause uint64) bool) error {
	return v.iterate(newKey(tableCause), newKey(tableCause).end(), func(it *iterator) error {
		causes := causeReader{it, newKey(tableCause)}
		return v.walkLive(a, a.layout.plan(filter), nil, func(mark []byte, position uint64) bool { return visit(mark, causes.of(position)) })
	})
}

// MarkedPartitions is [View.Partitions] among some marks, in their order.
func (v View) MarkedPartitions(a *Artifact, marks [][]byte, visit VisitVersion) error {
	space := a.rowPrefix(tablePartition)
	return v.withLatest(a, func(l *latestReader) error {
		return v.iterate(space, space.end(), func(it *iterator) (failure error) {
			target, visit := space.fork(), decoding(visit, &failure)
			for _, mark := range marks {
				if target = append(target[:len(space)], mark...).present(); !it.SeekGE(target) || !samePrefix(it.Key(), target) {
					continue
				}
				if version := l.json(mark, it.Value()); version != nil && !visit(mark, version) {
					break
				}
			}
			return failure
		})
	})
}

// Takes returns a test of whether a filter takes the partition with a mark.
func (a *Artifact) Takes(filter partition.Filter) func(mark []byte) bool {
	return a.layout.plan(filter).takes
}

// ChangedSince visits the partitions that have changed since a position, each with
// its last change: a republish, a delete, or a change to one of its dynamic keys.
// A first landing counts only with landings set. The key is as in [View.Landed].
func (v View) ChangedSince(a *Artifact, since uint64, landings bool, visit func(key partition.Key, changed uint64) bool) error {
	members, err := v.membersChangedSince(a, since)
	if err != nil {
		return err
	}
	anyMembers := slices.ContainsFunc(members, func(m map[string]uint64) bool { return len(m) > 0 })
	space, keys := a.rowPrefix(tableLandings), a.layout.reader()
	return v.withRows(space, func(r *rows) error {
		var row []byte
		for ok := r.seek(space); ok; {
			row = append(row[:0], r.it.Key()...)
			prefix, changed := splitVersion(row)
			ok = r.it.Next()
			if ok && samePrefix(r.it.Key(), row) {
				ok = r.it.NextPrefix()
			} else if !landings {
				changed = 0
			}
			ok = ok && r.settle()
			if changed <= since && !anyMembers {
				continue
			}
			coords := keys.read(prefix[len(space):])
			for i := range members {
				changed = max(changed, members[i][coords[i].Text])
			}
			if changed > since && !visit(coords, changed) {
				break
			}
		}
		return nil
	})
}

// membersChangedSince has, for each dynamic key, the last change of the members changed since a position.
func (v View) membersChangedSince(a *Artifact, since uint64) ([]map[string]uint64, error) {
	members, always := make([]map[string]uint64, len(a.layout)), appendSpans(nil, partition.Always)
	for i, column := range a.layout {
		set := a.Keys[column.name].Set
		if set == "" {
			continue
		}
		members[i] = map[string]uint64{}
		prefix := newKey(tableMember).text(set)
		err := v.withRows(prefix, func(r *rows) error {
			for ok := r.seek(prefix); ok; ok = r.next() {
				row, changed := splitVersion(r.it.Key())
				// Without a time key, the clock alone brings in a member that is expected from some time.
				if !a.layout[0].isTime && r.present() && !bytes.Equal(r.it.Value(), always) {
					changed = maxPosition
				}
				if changed > since {
					members[i][readValue(row[len(prefix):])] = changed
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}
