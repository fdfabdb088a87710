package index

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Published returns the event that published a version, or nil.
func (v View) Published(artifact, id string) (*events.Event, error) {
	if isNew, err := v.surelyNew(artifact, id); isNew || err != nil {
		return nil, err
	}
	position, err := v.getPosition(newKey(tableVersion).text(artifact).text(id))
	if position == 0 {
		return nil, err
	}
	return v.ownedEvent(artifact, position)
}

// Version returns a version as the view reads it, Deleted set if it is, or a
// 404 [events.Problem].
func (v View) Version(a *Artifact, id string) (*events.Version, error) {
	event, err := v.Published(a.Name, id)
	if err != nil {
		return nil, err
	}
	if event == nil {
		return nil, events.Unknown("%s has no version %q", a.Name, id)
	}
	return &event.Version, v.annotate(a, &event.Version)
}

// VersionAt is Version for the one published at a position.
func (v View) VersionAt(a *Artifact, position uint64) (*events.Version, error) {
	event, err := v.ownedEvent(a.Name, position)
	if err != nil {
		return nil, err
	}
	return &event.Version, v.annotate(a, &event.Version)
}

// annotate adds what has happened to a version since it was published.
func (v View) annotate(a *Artifact, version *events.Version) (err error) {
	if !version.Flagged && len(version.Partitions) == 0 && len(a.Keys) > 0 {
		version.Flagged = true
		version.Reason = fmt.Sprintf("it has no partitions, and the keys have since been fixed to %v", a.Keys.Names())
	}
	version.Deleted, err = v.Deletion(a, version.Position)
	return err
}

// Deletion says how the version at a position was deleted, or returns nil.
func (v View) Deletion(a *Artifact, position uint64) (*events.Deletion, error) {
	if a.LastDelete() < position {
		return nil, nil
	}
	value, _, err := v.getVersioned(newKey(tableDeleted).text(a.Name).position(position))
	if len(value) == 0 {
		return nil, err
	}
	deletion := new(events.Deletion)
	return deletion, json.Unmarshal(value, deletion)
}

// LivePosition is the position of one partition's latest version, or 0.
func (v View) LivePosition(a *Artifact, key partition.Key) (uint64, error) {
	value, _, err := v.getVersioned(a.layout.append(a.rowPrefix(tableLandings), key))
	return readNumber(value), err
}

// Fallback returns the live version that a partition would have without
// latest, or nil.
func (v View) Fallback(a *Artifact, latest *events.Version) (*events.Version, error) {
	// Whatever was the latest just before a version landed is next in line,
	// unless it has been deleted since.
	for position := latest.Position; ; {
		var err error
		if position, err = v.Rewind(position-1, v.now).LivePosition(a, latest.Partitions); position == 0 {
			return nil, err
		}
		deletion, err := v.Deletion(a, position)
		if err != nil {
			return nil, err
		}
		if deletion == nil {
			return v.VersionAt(a, position)
		}
	}
}
