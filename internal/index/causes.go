package index

import (
	"errors"
	"strings"

	"github.com/partledger/partledger/events"
)

// Causes returns, in order, up to limit of the events after a position that
// may concern a trigger, and the position up to which it has looked. They may be
// shared, and must not be changed. It reads nothing of an artifact that no
// trigger has ever had as an input.
func (v View) Causes(after uint64, limit int) (causes []*events.Event, reached uint64, err error) {
	v.ix.triggers.mutex.RLock()
	none := len(v.ix.triggers.newest) == 0
	v.ix.triggers.mutex.RUnlock()
	if reached = v.position; none {
		return nil, reached, nil
	}
	if recent := v.ix.tip.Load().recent; len(recent) > 0 && recent[0].Events[0].Position <= after+1 {
		causes, reached = v.recentCauses(recent, after, limit)
		return causes, reached, nil
	}
	var failure error
	collect := func(entry *Entry) bool {
		if !v.mayCause(entry.Type, entry.Artifact) {
			return true
		}
		var event *events.Event
		event, failure = entry.Event()
		if causes = append(causes, event); len(causes) == limit {
			reached = entry.Position
		}
		return failure == nil && len(causes) < limit
	}
	err = v.withEntries(func(entries *entries) error {
		return v.scanStretches(after+1, false, func(s stretch) bool {
			isArtifact := !strings.Contains(s.owner, ":")
			return isArtifact && v.EverReaders(s.owner) == nil || entries.scan(s, false, collect)
		})
	})
	return causes, reached, errors.Join(err, failure)
}

func (v View) recentCauses(recent []*events.Commit, after uint64, limit int) (causes []*events.Event, reached uint64) {
	for _, commit := range recent {
		if commit.Head.Position <= after {
			continue
		}
		for _, event := range commit.Events {
			if event.Position <= after || event.Position > v.position || !v.mayCause(event.Type, event.Artifact) {
				continue
			}
			if causes = append(causes, event); len(causes) == limit {
				return causes, event.Position
			}
		}
	}
	return causes, v.position
}

func (v View) mayCause(kind events.Kind, artifact string) bool {
	if artifact != "" {
		return v.EverReaders(artifact) != nil
	}
	return kind == events.KindKeysAdd || kind == events.KindKeysRemove || kind == events.KindBackfillStart
}
