package writer

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

func (g *Group) waive(request *events.PartitionRef) (events.Verdict, error) {
	artifact, definition, err := g.waivable(events.KindWaive, request.Artifact)
	if err != nil {
		return events.Verdict{}, err
	}
	key, misfit, err := g.resolveKey(definition, request.Partitions)
	if err != nil {
		return events.Verdict{}, err
	}
	if misfit != nil {
		return events.Verdict{}, events.Malformed("waive %s: that is not one of its partitions: %v", request.Artifact, misfit)
	}
	if err := checkKeySize(events.KindWaive, request.Artifact, key); err != nil {
		return events.Verdict{}, err
	}
	if live, err := g.View().LatestOf(artifact, key); err != nil {
		return events.Verdict{}, err
	} else if live != nil {
		return events.Verdict{}, events.Conflict("waive %s: the partition has the live version %s; delete that first", request.Artifact, live.ID)
	}
	// A person's waiver takes the place of the ledger's, and so outlasts its reason.
	if first, err := g.waiverOf(artifact, key); err != nil {
		return events.Verdict{}, err
	} else if first != nil && first.Cause == 0 {
		return repeat(first), nil
	}
	return g.accept(waiverEvent(events.KindWaive, request, key))
}

// unwaive takes any spelling of a partition, even one that the keys have stopped allowing.
func (g *Group) unwaive(request *events.PartitionRef) (events.Verdict, error) {
	artifact, definition, err := g.waivable(events.KindUnwaive, request.Artifact)
	if err != nil {
		return events.Verdict{}, err
	}
	key, misfit := definition.Resolve(request.Partitions, nil)
	if misfit != nil {
		if key, err = definition.Parse(request.Partitions.Key()); err != nil {
			return events.Verdict{}, events.Malformed("unwaive %s: that is not one of its partitions: %v", request.Artifact, misfit)
		}
	}
	first, err := g.waiverOf(artifact, key)
	if first == nil {
		return events.Verdict{Status: events.Unchanged, Artifact: request.Artifact, Partitions: key}, err
	}
	if first.Cause > 0 && len(g.View().Writers(artifact.Name)) > 0 {
		return events.Verdict{}, events.Conflict("unwaive %s: the partition cannot run, since %s; unwaive that input", request.Artifact, first.Reason)
	}
	return g.accept(waiverEvent(events.KindUnwaive, request, key))
}

func (g *Group) waivable(kind events.Kind, name string) (*index.Artifact, *partition.Definition, error) {
	artifact, err := g.View().Artifact(name)
	if err == nil {
		err = checkInUse(kind, artifact)
	}
	if err != nil {
		return nil, nil, err
	}
	if !artifact.Fixed() {
		return nil, nil, events.Conflict("%s %s: nothing has fixed its keys; declare it first", kind, name)
	}
	definition, err := artifact.Definition()
	return artifact, definition, err
}

func waiverEvent(kind events.Kind, request *events.PartitionRef, key partition.Key) *events.Event {
	event := &events.Event{Type: kind, Version: events.Version{Artifact: request.Artifact, Reason: request.Reason}}
	event.SetKey(key)
	return event
}

// waiverOf returns the event that has waived a partition, or nil.
func (g *Group) waiverOf(artifact *index.Artifact, key partition.Key) (*events.Event, error) {
	position, _, err := g.View().Waiver(artifact, key)
	if position == 0 {
		return nil, err
	}
	return g.View().EventOf(artifact, position)
}

// recordWaiver emits a trigger's waiver of its output, or the end of one, unless something later has settled the matter.
func (g *Group) recordWaiver(event *events.Event) error {
	view := g.View()
	artifact := view.FindArtifact(event.Artifact)
	if artifact.Retired || artifact.Replaced > event.Cause {
		return nil
	}
	_, settled, err := view.Waiver(artifact, event.Partitions)
	if settled >= event.Cause || err != nil {
		return err
	}
	current, err := g.waiverOf(artifact, event.Partitions)
	if err != nil {
		return err
	}
	if event.Type == events.KindUnwaive {
		if current == nil || current.Cause == 0 {
			return nil
		}
	} else if live, err := view.LivePosition(artifact, event.Partitions); current != nil || live > 0 || err != nil {
		return err
	}
	return g.Emit(event)
}
