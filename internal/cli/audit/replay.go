package audit

import (
	"encoding/binary"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

// present is the value of a key whose existence is all that is compared.
var present = []byte{}

// replay notes what each event of the log does.
type replay struct {
	*comparison
	// history has the checksum of each event, in order.
	history   *textfile.Spool
	artifacts map[string]bool
	// waived lists, by artifact, every partition that has been waived. New keys end those waivers.
	waived     map[string][]string
	key, value []byte
}

func (r *replay) apply(e *events.Event) {
	// Reading the history reports a failed write.
	_, _ = r.history.Write(binary.LittleEndian.AppendUint64(r.key[:0], uint64(r.sum(e.Raw))))
	set := func(t table, key string, value []byte) { r.note(fromLog, t, []byte(key), value, e.Position) }
	if e.Artifact != "" && !r.artifacts[e.Artifact] {
		r.artifacts[e.Artifact] = true
		set(artifactTable, e.Artifact, present)
	}
	if e.Displaces {
		r.setLatest(e, nil, nil)
	}
	if e.Type == events.KindDeclare {
		r.applyZones(e)
	}
	if e.Schema != nil || e.Unfixes {
		set(schemaTable, events.Token(e.Artifact), schemaValue(e.Schema))
	}
	if e.Type == events.KindWaive {
		set(waiverTable, events.ViewKey(e.Artifact, e.Partitions), encode(e.Waiver()))
		r.waived[e.Artifact] = append(r.waived[e.Artifact], events.ViewKey(e.Artifact, e.Partitions))
	}
	if e.Type == events.KindUnwaive || e.EndsWaiver {
		set(waiverTable, events.ViewKey(e.Artifact, e.Partitions), nil)
	}
	if e.Replaces {
		for _, key := range r.waived[e.Artifact] {
			set(waiverTable, key, nil)
		}
	}
	switch {
	case e.Landed():
		r.setLatest(e, e.Partitions, &e.Version)
	case e.WasLatest && e.Removed != nil:
		r.setLatest(e, e.Removed.Partitions, e.Restored)
	case e.Type == events.KindKeysAdd, e.Type == events.KindKeysRemove:
		members, gone := e.SetChange()
		for _, member := range members {
			set(memberTable, memberKey(e.Set, member.Key), encode(member))
		}
		for _, member := range gone {
			set(memberTable, memberKey(e.Set, member), nil)
		}
	case e.Type == events.KindTriggerRemove:
		set(triggerTable, e.Trigger, nil)
	case e.Definition != nil:
		set(triggerTable, e.Trigger, encode(e.Definition))
	case e.State != nil:
		set(runTable, e.State.ID, runValue(e.State))
	}
}

func (r *replay) setLatest(e *events.Event, key partition.Key, version *events.Version) {
	r.key = events.AppendViewKey(r.key[:0], e.Artifact, key)
	if version == nil {
		r.note(fromLog, latestTable, r.key, nil, e.Position)
		return
	}
	r.value = version.AppendJSON(r.value[:0])
	r.note(fromLog, latestTable, r.key, r.value, e.Position)
}

func memberKey(set, member string) string { return fmt.Sprintf("%q of set %s", member, set) }

// schemaValue is nil while nothing has fixed the keys.
func schemaValue(schema *events.Schema) []byte {
	if schema == nil || !schema.Declared && len(schema.Keys) == 0 {
		return nil
	}
	return encode(schema)
}

// runValue encodes the fields of a run that both the log and the list of runs hold.
func runValue(run *events.Run) []byte {
	return fmt.Appendf(nil, "%s %s %d %d", run.Trigger, run.State, run.Attempt, run.Position)
}

// encode cannot fail, because every value that it gets was decoded from JSON.
func encode(value any) []byte {
	encoded, _ := json.Marshal(value, json.Deterministic(true))
	return encoded
}
