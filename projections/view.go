// Package projections keeps the ledger's views in NATS, for clients in any
// language: two KV buckets and a feed.
//
// A view's changes and its checkpoint are stored in one atomic batch, under a
// guard that names the checkpoint before it. So a crash repeats nothing, and a
// projector that wakes from a pause is refused instead of moving a view
// backwards. Nothing is kept anywhere else: delete a view and it is rebuilt.
package projections

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// View is one thing that the projector keeps.
type View string

// The views.
const (
	// Latest is a bucket with the latest version of each partition.
	Latest View = "latest"
	// Schemas is a bucket with the keys of each artifact.
	Schemas View = "schemas"
	// Feed is a stream with a CloudEvent for each version, delete, declaration and change of a run.
	Feed View = "feed"
)

// Views lists every view.
var Views = []View{Latest, Schemas, Feed}

// ParseView reads a view's name.
func ParseView(name string) (View, error) {
	if view := View(strings.ToLower(name)); slices.Contains(Views, view) {
		return view, nil
	}
	return "", fmt.Errorf("there is no view %q; use latest, schemas or feed", name)
}

// Name is the view's bucket or, for the feed, its stream: LEDGER_LATEST.
func (v View) Name(namespace events.Namespace) string {
	return namespace.Store(strings.ToUpper(string(v)))
}

// Stream is the stream that holds the view: KV_LEDGER_LATEST.
func (v View) Stream(namespace events.Namespace) string {
	if v == Feed {
		return v.Name(namespace)
	}
	return "KV_" + v.Name(namespace)
}

// Prefix is what comes before a [Change.Key] in its message's subject.
func (v View) Prefix(namespace events.Namespace) string {
	if v == Feed {
		return namespace.Subject("feed.")
	}
	return "$KV." + v.Name(namespace) + "."
}

// Change is one write to a view.
type Change struct {
	// Key is a key of the bucket, or the end of a feed subject: landed.raw_events.
	Key string
	// Value is nil where the key is deleted.
	Value []byte
}

// maxChanges is the most that one event changes in one view.
const maxChanges = 2

// Changes appends what an event of the ledger with the given id does to the
// view. It depends on nothing else, so anyone can recompute a view from the log.
func (v View) Changes(dst []Change, ledger string, event *events.Event) []Change {
	switch v {
	case Latest:
		return latestChanges(dst, event)
	case Schemas:
		return schemaChanges(dst, event)
	default:
		return feedChanges(dst, ledger, event)
	}
}

func latestChanges(dst []Change, e *events.Event) []Change {
	if e.Displaces {
		dst = append(dst, Change{Key: events.ViewKey(e.Artifact, nil)})
	}
	switch {
	case e.Landed():
		return append(dst, Change{events.ViewKey(e.Artifact, e.Partitions), e.Version.AppendJSON(bufferFor(e))})
	case e.WasLatest && e.Restored != nil:
		return append(dst, Change{events.ViewKey(e.Artifact, e.Removed.Partitions), e.Restored.AppendJSON(nil)})
	case e.WasLatest:
		return append(dst, Change{Key: events.ViewKey(e.Artifact, e.Removed.Partitions)})
	}
	return dst
}

func schemaChanges(dst []Change, e *events.Event) []Change {
	switch {
	case e.Unfixes:
		return append(dst, Change{Key: events.Token(e.Artifact)})
	case e.Schema != nil && (e.Schema.Declared || len(e.Schema.Keys) > 0):
		return append(dst, Change{events.Token(e.Artifact), appendDecoded(nil, e.Schema)})
	}
	return dst
}

func feedChanges(dst []Change, ledger string, e *events.Event) []Change {
	var key string
	var entry []byte
	switch {
	case e.Landed():
		key, entry = "landed."+events.Token(e.Artifact), e.Version.AppendJSON(envelope(ledger, e, "landed", e.Artifact))
	case e.Type == events.KindPublish:
		key, entry = "flagged."+events.Token(e.Artifact), e.Version.AppendJSON(envelope(ledger, e, "flagged", e.Artifact))
	case e.Type == events.KindDelete:
		removed := *e.Removed
		removed.Deleted = &events.Deletion{Position: e.Position, Time: e.Time, Actor: e.Actor, Reason: e.Reason}
		key, entry = "deleted."+events.Token(e.Artifact), removed.AppendJSON(envelope(ledger, e, "deleted", e.Artifact))
	case e.Type == events.KindDeclare:
		key, entry = "declared."+events.Token(e.Artifact), appendDecoded(envelope(ledger, e, "declared", e.Artifact), e.Schema)
	case e.Type == events.KindWaive, e.Type == events.KindUnwaive:
		name := string(e.Type) + "d"
		key, entry = name+"."+events.Token(e.Artifact), appendDecoded(envelope(ledger, e, name, e.Artifact), e.Waiver())
	case e.Type == events.KindArtifactRetire, e.Type == events.KindArtifactRevive:
		name := strings.TrimPrefix(string(e.Type), "artifact.") + "d"
		key, entry = name+"."+events.Token(e.Artifact), appendDecoded(envelope(ledger, e, name, e.Artifact), e.Schema)
	case e.Deadline != nil:
		key, entry = string(e.Type)+"."+events.Token(e.Artifact), appendDecoded(envelope(ledger, e, string(e.Type), e.Artifact), e.Lateness())
	case e.State != nil:
		run := e.State
		key, entry = "run."+events.Token(run.Trigger), appendDecoded(envelope(ledger, e, "run."+runChange(e), run.Trigger), run)
	default:
		return dst
	}
	return append(dst, Change{key, append(entry, '}')})
}

// envelope writes a CloudEvent up to its data. Ids and names need no escaping.
func envelope(ledger string, e *events.Event, kind, subject string) []byte {
	b := append(make([]byte, 0, len(e.Raw)+len(subject)+192), `{"specversion":"1.0","id":"`...)
	b = strconv.AppendUint(b, e.Position, 10)
	b = append(append(b, `","source":"urn:partledger:`...), ledger...)
	b = append(append(b, `","type":"partledger.`...), kind...)
	b = append(append(b, `","subject":"`...), subject...)
	b = e.Time.AppendFormat(append(b, `","time":"`...), time.RFC3339Nano)
	return append(b, `","data":`...)
}

func bufferFor(e *events.Event) []byte { return make([]byte, 0, len(e.Raw)) }

// appendDecoded encodes part of an event, which has been JSON before and so cannot fail to.
func appendDecoded(dst []byte, value any) []byte {
	encoded, _ := json.Marshal(value, json.Deterministic(true))
	return append(dst, encoded...)
}

// runChange names what has happened to a run: its new state, unless the event leaves that as it was.
func runChange(e *events.Event) string {
	switch {
	case e.Type == events.KindRunHandover:
		return "handed_over"
	case e.Type == events.KindRunRelease && !e.State.Released:
		return "job_stopped"
	}
	return string(e.State.State)
}
