package index

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

func (tx *Tx) applyPublish(event *events.Event, entry *Entry) (err error) {
	a := tx.View().FindArtifact(event.Artifact)
	switch {
	case event.Schema != nil:
		a, err = tx.setKeys(event.Artifact, *event.Schema)
	case a == nil:
		a, err = tx.setKeys(event.Artifact, events.Schema{})
	}
	if err != nil {
		return err
	}
	tx.versions[a.Name] = tx.Versions(a) + 1
	tx.setNumber(tx.key(tableVersion).text(a.Name).text(event.ID), tx.position)
	if tx.ids != nil {
		tx.ids.add(a.Name, event.ID)
	}
	tx.noteFile(&event.Version)
	if err := tx.applyLineage(&event.Version); err != nil {
		return err
	}
	if event.Flagged || !a.Fixed() {
		tx.set(tx.key(tableFlagged).text(a.Name).position(tx.position), nil)
	}
	if event.Flagged {
		return nil
	}
	if err := tx.place(a, &event.Version, entry); err != nil {
		return err
	}
	tx.noteValues(a, event.Partitions, tx.encoded)
	// A version's last member is "flagged", and any detail would follow it.
	entry.plain = bytes.HasPrefix(event.Raw, []byte(publishOpening)) && bytes.HasSuffix(event.Raw, []byte(`,"flagged":false}`))
	if entry.plain {
		tx.setLatestJSON(a, event.Position, entry.members())
	} else {
		tx.setLatest(a, &event.Version)
	}
	return nil
}

func (tx *Tx) applyDelete(event *events.Event, entry *Entry) error {
	a, err := tx.View().Artifact(event.Artifact)
	if err != nil {
		return err
	}
	deletion, err := json.Marshal(events.Deletion{Position: event.Position, Time: event.Time, Actor: event.Actor, Reason: event.Reason, Expired: event.Expired})
	if err != nil {
		return err
	}
	tx.set(tx.key(tableDeleted).text(a.Name).position(event.Removed.Position).at(tx.position), deletion)
	tx.versions[a.Name] = tx.Versions(a) - 1
	// If the Tx aborts this overstates, which costs readers a look-up and no more.
	a.tally.noteDelete(tx.position)
	if !event.Removed.Flagged {
		if err := tx.place(a, event.Removed, entry); err != nil {
			return err
		}
	}
	if event.Expired {
		if err := tx.noteExpiry(a, event.Removed); err != nil {
			return err
		}
	}
	if event.WasLatest {
		tx.setLatest(a, event.Restored)
	}
	if event.Unfixes {
		_, err = tx.setKeys(a.Name, events.Schema{})
	}
	return err
}

// place encodes the version's partition into tx.encoded and the entry.
func (tx *Tx) place(a *Artifact, version *events.Version, entry *Entry) error {
	if len(version.Partitions) != len(a.layout) {
		return fmt.Errorf("%w: version %s of %s does not have the artifact's keys", events.ErrChain, version.ID, a.Name)
	}
	tx.encoded = a.layout.append(tx.encoded[:0], version.Partitions)
	entry.placed, entry.partition = true, tx.encoded
	return nil
}
