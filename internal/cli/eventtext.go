package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// eventRow is an event's position, time, actor, type and what happened.
func eventRow(e *events.Event) []string {
	return []string{numberText(e.Position), timeText(e.Time), e.Actor, string(e.Type), eventText(e)}
}

// eventText says what happened. Its switch has no default, so that the linter finds a missing kind.
func eventText(e *events.Event) string {
	switch e.Type {
	case events.KindPublish:
		if e.Flagged {
			return words(e.Artifact, e.Partitions.String(), e.ID, "flagged:", e.Reason)
		}
		return words(e.Artifact, e.Partitions.String(), e.ID, e.URI)
	case events.KindDelete, events.KindWaive, events.KindUnwaive, events.KindArtifactRetire, events.KindArtifactRevive:
		return words(e.Artifact, e.Partitions.String(), e.ID, e.Reason)
	case events.KindDeclare:
		if e.OnlyRecordsZones() {
			return words(e.Artifact, "records the rules of", e.Zones[0].Name, e.Zones[0].Release)
		}
		return words(e.Artifact, schemaText(e.Schema.Keys), aboutText(e.Schema))
	case events.KindKeysAdd, events.KindKeysRemove:
		return words(e.Set, someOf(keysText(e)))
	case events.KindRunCreate, events.KindRunClaim, events.KindRunFinish, events.KindRunExpire, events.KindRunSupersede, events.KindRunCancel, events.KindRunRetry,
		events.KindRunHandover, events.KindRunRelease:
		return words(e.Trigger, e.State.ID, partitionsText(e.State.Partitions), string(e.State.State), failureText(e.State.Error))
	case events.KindBackfillStart, events.KindBackfillPlan, events.KindBackfillCancel:
		return words(e.Trigger, e.Backfill.ID, e.Backfill.State)
	case events.KindLate:
		return words(e.Artifact, e.Partitions.String(), "lacked", numberText(e.Deadline.Count), "when it was due at", timeText(e.Deadline.Due))
	case events.KindCaughtUp:
		return words(e.Artifact, e.Partitions.String(), "was due at", timeText(e.Deadline.Due))
	case events.KindTriggerTick:
		return words(e.Trigger, windowText(e.Window))
	case events.KindTimersCheckpoint:
		return words("through", timeText(e.Through))
	case events.KindTriggerSet, events.KindTriggerRemove, events.KindTriggerPause, events.KindTriggerResume, events.KindRunHeartbeat:
	}
	return words(e.Artifact, e.Set, e.Trigger)
}

// keysText gives each key that an event changes, with the dates that it leaves it.
func keysText(e *events.Event) []string {
	members, texts := e.SetChange()
	for _, member := range members {
		texts = append(texts, member.String())
	}
	return texts
}

// words joins the texts that are not empty.
func words(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), " ")
}

// someOf shows the start of a list.
func someOf(items []string) string {
	const most = 5
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func partitionsText(keys []partition.Key) string {
	switch len(keys) {
	case 0:
		return ""
	case 1:
		return keys[0].String()
	}
	return fmt.Sprintf("%s … %s (%d)", keys[0], keys[len(keys)-1], len(keys))
}

// failureText shortens a failure for a table.
func failureText(text string) string {
	line := []rune(events.ErrorLine(text))
	const longest = 100
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}
