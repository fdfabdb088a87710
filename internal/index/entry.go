package index

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/partledger/partledger/events"
)

// Entry is a stored event, with what can be known of it without decoding it.
// Its slices are valid only during a visit.
type Entry struct {
	Position uint64
	Type     events.Kind
	// Artifact is set for an event that an artifact owns.
	Artifact string
	// Raw is the event's JSON as the log holds it.
	Raw []byte

	owner string
	actor []byte
	// partition is set, and placed true, for a version that fits its artifact's keys.
	partition []byte
	placed    bool
	// plain marks a publish whose JSON is publishOpening and then its version's members.
	plain bool
}

const publishOpening = `{"type":"publish",`

// members is the JSON of a plain entry's version, without its opening brace.
func (e *Entry) members() []byte { return e.Raw[len(publishOpening):] }

const (
	entryPlaced = 1 << iota
	entryPlain
)

// ownerOf names the history that an event is filed under. No artifact's name holds a colon.
func ownerOf(event *events.Event) string {
	switch event.Type.Info().Owner {
	case events.OwnerTrigger:
		return triggerOwner(event.Trigger)
	case events.OwnerSet:
		return setOwner(event.Set)
	case events.OwnerLedger:
		return ledgerOwner
	case events.OwnerArtifact:
	}
	return event.Artifact
}

func triggerOwner(trigger string) string { return "trigger:" + trigger }

func (e *Entry) encode(dst []byte, actor string) []byte {
	var flags uint64
	if e.placed {
		flags |= entryPlaced
	}
	if e.plain {
		flags |= entryPlain
	}
	dst = binary.AppendUvarint(dst, uint64(e.Type.Info().Number))
	dst = binary.AppendUvarint(dst, flags)
	return append(appendField(appendField(dst, actor), e.partition), e.Raw...)
}

func readEntry(owner string, position uint64, value []byte) Entry {
	stored := fields(value)
	kind := events.KindByNumber(uint8(stored.number()))
	entry := Entry{owner: owner, Position: position, Type: kind.Kind}
	flags := stored.number()
	entry.placed, entry.plain = flags&entryPlaced != 0, flags&entryPlain != 0
	entry.actor = stored.field()
	entry.partition = stored.field()
	entry.Raw = stored
	if kind.Owner == events.OwnerArtifact {
		entry.Artifact = owner
	}
	return entry
}

func (e *Entry) belongsTo(accepts func(name string) bool) bool {
	if set, ofSet := strings.CutPrefix(e.owner, setOwner("")); ofSet {
		return accepts(set)
	}
	return e.Artifact != "" && accepts(e.Artifact)
}

// Event decodes the entry into an event that outlives the visit.
func (e *Entry) Event() (*events.Event, error) { return events.DecodeEvent(slices.Clone(e.Raw)) }

func (v View) ownedEvent(owner string, position uint64) (*events.Event, error) {
	value, err := v.get(newKey(tableEvent).text(owner).position(position))
	if err != nil {
		return nil, err
	}
	if value == nil {
		return nil, errNoEvent(owner, position)
	}
	return events.DecodeEvent(readEntry(owner, position, value).Raw)
}

func errNoEvent(owner string, position uint64) error {
	return fmt.Errorf("%w: %s has no event at position %d", ErrRead, owner, position)
}

// senderOf drops the transport from an actor, so that a request may be repeated over another one.
func senderOf(actor string) string { return actor[strings.IndexByte(actor, ':')+1:] }

// EventOfRequest returns the event made by an actor's request with this id, or nil.
func (v View) EventOfRequest(actor, id string) (*events.Event, error) {
	value, err := v.get(newKey(tableRequest).text(senderOf(actor)).text(id))
	stored := fields(value)
	if position := stored.number(); position > 0 && position <= v.position {
		return v.ownedEvent(string(stored), position)
	}
	return nil, err
}

// EventOf returns an artifact's event at a position.
func (v View) EventOf(a *Artifact, position uint64) (*events.Event, error) {
	return v.ownedEvent(a.Name, position)
}
