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

func eventText(e *events.Event) string {
	switch {
	case e.Type == events.KindPublish && e.Flagged:
		return words(e.Artifact, e.Partitions.String(), e.ID, "flagged:", e.Reason)
	case e.Type == events.KindPublish:
		return words(e.Artifact, e.Partitions.String(), e.ID, e.URI)
	case e.Type == events.KindDelete:
		return words(e.Artifact, e.Partitions.String(), e.ID, e.Reason)
	case e.Schema != nil:
		return words(e.Artifact, schemaText(e.Schema.Keys))
	case e.Set != "":
		return words(e.Set, someOf(e.Keys))
	case e.State != nil:
		return words(e.Trigger, e.State.ID, partitionsText(e.State.Partitions), string(e.State.State), lastLine(e.State.Error))
	case e.Backfill != nil:
		return words(e.Trigger, e.Backfill.ID, e.Backfill.State)
	}
	return words(e.Artifact, e.Trigger)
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

// lastLine is the part of a failure that fits a table: programs end on the cause.
func lastLine(text string) string {
	line := []rune(text[strings.LastIndexByte(text, '\n')+1:])
	const longest = 100
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}
