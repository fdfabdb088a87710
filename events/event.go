package events

import (
	"time"

	"github.com/go-json-experiment/json"
)

// Event is one fact in the log.
//
// Every event has the Position, Time and Actor of the embedded Version. A
// publish has all of it. A declare has Artifact; a delete has Artifact, ID,
// Partitions and Reason; an event of a run has Run.
type Event struct {
	Type Kind `json:"type"`
	Version
	Detail

	// Raw is the event's JSON as the log holds it, once decoded or sealed.
	Raw []byte `json:"-"`
}

// Detail is what an event says beyond a version. Most publishes have none.
type Detail struct {
	// RequestID is the id of the request, if it had one. RequestHash tells a
	// repeat of that request from another one under the same id.
	RequestID   string `json:"id,omitzero"`
	RequestHash string `json:"request_hash,omitzero"`
	// Batch is set on the events of an atomic batch, to the position of its first.
	Batch uint64 `json:"batch,omitzero"`

	// Quiet marks a publish or a delete that fires no trigger.
	Quiet bool `json:"quiet,omitzero"`

	// EndsWaiver marks the landing of a partition that was waived.
	EndsWaiver bool `json:"ends_waiver,omitzero"`
	// Cause is set where the ledger passes a waiver on to an output. It is the position of the event that made it do so.
	Cause uint64 `json:"cause,omitzero"`
	// Schema is the artifact's keys after a declare, or after a publish that fixed them.
	Schema *Schema `json:"schema,omitzero"`
	// Displaces is set where fixing the keys flags the earlier, unpartitioned versions.
	Displaces bool `json:"displaces,omitzero"`
	// Replaces is set where an amendment gives other keys to an artifact that has only deleted versions.
	Replaces bool `json:"replaces,omitzero"`
	// Zones is the rules of time zones that a declare records.
	Zones []ZoneRecord `json:"zones,omitzero"`

	// Removed is the version that a delete withdrew.
	Removed *Version `json:"removed,omitzero"`
	// WasLatest is set where Removed was the latest of its partition, which
	// then falls back to Restored or, without one, becomes missing.
	WasLatest bool     `json:"was_latest,omitzero"`
	Restored  *Version `json:"restored,omitzero"`
	// Unfixes is set where a delete took the last version, and inferred keys with it.
	Unfixes bool `json:"unfixes,omitzero"`
	// Expired is set where a delete took a version that was past its key's keep. It causes no run and no staleness.
	Expired bool `json:"expired,omitzero"`

	// Set, Keys and From describe a change to a dynamic set. Keys lists only
	// those that changed, and Spans has the outcome for those of them of which
	// the type and From do not tell it. See [Event.SetChange].
	Set   string     `json:"set,omitzero"`
	Keys  []string   `json:"keys,omitzero"`
	From  time.Time  `json:"from,omitzero"`
	Spans []KeySpans `json:"spans,omitzero"`

	// Deadline is set on a late or caught_up event, whose Partitions has only the key with the due.
	Deadline *Deadline `json:"deadline,omitzero"`
	// Through is the time up to which a timers.checkpoint says that every deadline and tick has been logged.
	Through time.Time `json:"through,omitzero"`

	// Trigger names the trigger of a trigger, run or backfill event.
	Trigger string `json:"trigger,omitzero"`
	// Definition, State and Backfill are the trigger, run or backfill as the event leaves it.
	Definition *Trigger  `json:"definition,omitzero"`
	State      *Run      `json:"state,omitzero"`
	Backfill   *Backfill `json:"backfill,omitzero"`
}

// Landed reports whether the event made a new version the latest of its partition.
func (e *Event) Landed() bool { return e.Type == KindPublish && !e.Flagged }

// Format is the lowest commit format that may hold the event: its kind's, or a
// later one if it has a member that older readers must not ignore.
func (e *Event) Format() int {
	if e.Batch > 0 || e.EndsWaiver || e.updatesZone() || e.Spans != nil || e.Replaces || e.Expired || e.Quiet && e.Type == KindDelete ||
		e.Schema != nil && e.Schema.needsFormat2() || e.Definition.needsFormat2() || e.State.needsFormat2() || e.Backfill.needsFormat2() {
		return 2
	}
	return e.Type.Info().Format
}

// MarshalJSON writes the event as the log does.
func (e Event) MarshalJSON() ([]byte, error) { return e.AppendJSON(nil) }

// DecodeEvent reads one event, which keeps data as its Raw.
func DecodeEvent(data []byte) (*Event, error) {
	event := new(Event)
	if size := event.decodePlainPublish(data); size == 0 || size < len(data) {
		*event = Event{}
		if err := json.Unmarshal(data, event); err != nil {
			return nil, err
		}
	}
	event.decoded(data)
	return event, nil
}

// DecodeVersion reads one version, with windows in its Partitions.
func DecodeVersion(data []byte) (*Version, error) {
	version := new(Version)
	if !version.decodePlain(data) {
		*version = Version{}
		if err := json.Unmarshal(data, version); err != nil {
			return nil, err
		}
	}
	version.attachWindows()
	return version, nil
}

func (e *Event) decoded(raw []byte) {
	e.Raw = raw
	e.attachWindows()
	if e.Removed != nil {
		e.Removed.attachWindows()
	}
	if e.Restored != nil {
		e.Restored.attachWindows()
	}
}
