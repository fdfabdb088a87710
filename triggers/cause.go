package triggers

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// cause is an event with a trigger that it concerns, as that then stood.
//
// Triggers never see the states within an atomic batch. Each of its events is
// evaluated as if it had the batch's last position.
type cause struct {
	trigger *events.Trigger
	event   *events.Event
	// position is the event's own.
	position uint64
}

// causesOf returns an event's causes: for every trigger that it concerns or, given a name, for that one.
func causesOf(head index.View, event *events.Event, only string) (causes []cause, err error) {
	position := event.Position
	if event.Batch > 0 {
		moved := *event
		if moved.Position, err = head.BatchEnd(position); err != nil {
			return nil, err
		}
		event = &moved
	}
	at := head.Rewind(event.Position, event.Time)
	var candidates []*events.Trigger
	switch owner := event.Type.Info().Owner; {
	case only != "":
		candidates = append(candidates, at.FindTrigger(only))
	case owner == events.OwnerArtifact:
		candidates = at.Readers(event.Artifact)
	case owner == events.OwnerSet:
		candidates = at.AllTriggers()
	default:
		candidates = append(candidates, at.FindTrigger(event.Trigger))
	}
	for _, trigger := range candidates {
		if trigger != nil && trigger.Created <= position && concerns(at, trigger, event) {
			causes = append(causes, cause{trigger, event, position})
		}
	}
	return causes, nil
}

// concerns reports whether an event may be a cause for a trigger. The evaluator
// must see every event that takes a live version or a key away from an input.
func concerns(at index.View, trigger *events.Trigger, event *events.Event) bool {
	if trigger.On == events.OnLate && event.Type != events.KindBackfillStart {
		return event.Type == events.KindLate && !event.Deadline.More && trigger.Reads(event.Artifact)
	}
	switch event.Type {
	case events.KindLate:
		return !event.Deadline.More && waitsUntilDue(trigger, event.Artifact)
	case events.KindTriggerTick:
		return event.Trigger == trigger.Name && Ticks(trigger)
	case events.KindPublish:
		return !event.Flagged && (!event.Quiet || event.EndsWaiver) && trigger.Reads(event.Artifact)
	case events.KindWaive, events.KindUnwaive:
		return trigger.Output != "" && trigger.Reads(event.Artifact)
	case events.KindTriggerSet:
		return event.Trigger == trigger.Name && trigger.Output != "" && meetsWaivers(at, trigger)
	case events.KindDelete:
		return !event.Removed.Flagged && trigger.Reads(event.Artifact)
	case events.KindDeclare:
		return trigger.Output != "" && !event.OnlyRecordsZones() && trigger.Reads(event.Artifact)
	case events.KindKeysAdd, events.KindKeysRemove:
		return readsSet(at, trigger, event.Set)
	case events.KindBackfillStart:
		return event.Trigger == trigger.Name
	default:
		return false
	}
}

// readsSet reports whether a set decides what a trigger's partitions wait for.
func readsSet(at index.View, trigger *events.Trigger, set string) bool {
	return trigger.Output != "" && slices.ContainsFunc(trigger.Inputs, func(input events.Input) bool {
		return at.FindArtifact(input.Artifact).Uses(set)
	})
}

// meetsWaivers reports whether any of a trigger's artifacts has had a waiver.
func meetsWaivers(at index.View, trigger *events.Trigger) bool {
	return at.FindArtifact(trigger.Output).HasWaivers || slices.ContainsFunc(trigger.Inputs, func(input events.Input) bool {
		return at.FindArtifact(input.Artifact).HasWaivers
	})
}
