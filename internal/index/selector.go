package index

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// selector matches an artifact's entries against a selection.
type selector struct {
	artifact *Artifact
	filter   partition.Filter
	plan     *plan
}

func (v View) newSelector(a *Artifact, selection partition.Selection) (*selector, error) {
	filter, err := v.Select(a, selection)
	if err != nil {
		return nil, err
	}
	return &selector{artifact: a, filter: filter, plan: a.layout.plan(filter)}, nil
}

// takes reports whether the entry is about a selected partition.
func (s *selector) takes(entry *Entry) (bool, error) {
	switch {
	case entry.Type == events.KindDeclare, entry.Type == events.KindArtifactRetire, entry.Type == events.KindArtifactRevive,
		entry.Type == events.KindLate, entry.Type == events.KindCaughtUp:
		return false, nil
	case s.plan.all:
		return true, nil
	case entry.placed && entry.Position >= s.artifact.space:
		return s.plan.takes(entry.partition), nil
	}
	event, err := entry.Event()
	if err != nil {
		return false, err
	}
	return s.takesMisfit(event.Partitions)
}

// takesMisfit judges a flagged version, or one from under earlier keys, by
// the selected keys alone.
func (s *selector) takesMisfit(text partition.Key) (bool, error) {
	for i, match := range s.filter {
		if match.All() {
			continue
		}
		column := s.artifact.layout[i]
		coord := partition.Key{{Name: column.name, Text: text.Get(column.name)}}
		if coord[0].Text == "" {
			return false, nil
		}
		if column.isTime {
			definition, err := s.artifact.Definition()
			if err != nil {
				return false, err
			}
			if coord[0], err = definition.Dims()[i].Parse(coord[0].Text); err != nil {
				return false, nil // an unreadable time is no selected one
			}
		}
		if !match.Contains(coord[0]) {
			return false, nil
		}
	}
	return true, nil
}
