package index

import (
	"errors"
	"strings"

	"github.com/partledger/partledger/events"
)

// Causes returns, in order, up to limit of the events after a position that may
// concern a trigger, and the position up to which it has looked. The events may
// be shared, and must not be changed. It reads nothing of an artifact that isInput refuses.
// The view may be that of a fork, but of no other Tx.
func (v View) Causes(after uint64, limit int, isInput func(artifact string) bool) (causes []*events.Event, reached uint64, err error) {
	if base := v.committed(); base < v.position {
		if after < base {
			return v.Rewind(base, v.now).Causes(after, limit, isInput)
		}
		causes, reached = v.causesAmong(v.tx.applied[after-base:], nil, after, limit, isInput)
		return causes, reached, nil
	}
	v.ix.triggers.mutex.RLock()
	none := len(v.ix.triggers.newest) == 0
	v.ix.triggers.mutex.RUnlock()
	if reached = v.position; none {
		return nil, reached, nil
	}
	if recent := v.ix.tip.Load().recent; len(recent) > 0 && recent[0].Events[0].Position <= after+1 {
		causes, reached = v.recentCauses(recent, after, limit, isInput)
		return causes, reached, nil
	}
	var failure error
	collect := func(entry *Entry) bool {
		if !mayCause(entry.Type, entry.Artifact, isInput) {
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
			return isArtifact && !isInput(s.owner) || entries.scan(s, false, collect)
		})
	})
	return causes, reached, errors.Join(err, failure)
}

func (v View) recentCauses(recent []*events.Commit, after uint64, limit int, isInput func(string) bool) (causes []*events.Event, reached uint64) {
	reached = v.position
	for i := 0; i < len(recent) && len(causes) < limit; i++ {
		if recent[i].Head.Position > after {
			causes, reached = v.causesAmong(recent[i].Events, causes, after, limit, isInput)
		}
	}
	return causes, reached
}

// causesAmong appends to causes, and returns the position up to which it has looked.
func (v View) causesAmong(all, causes []*events.Event, after uint64, limit int, isInput func(string) bool) ([]*events.Event, uint64) {
	for _, event := range all {
		if event.Position <= after || event.Position > v.position || !mayCause(event.Type, event.Artifact, isInput) {
			continue
		}
		if causes = append(causes, event); len(causes) == limit {
			return causes, event.Position
		}
	}
	return causes, v.position
}

func mayCause(kind events.Kind, artifact string, isInput func(string) bool) bool {
	if artifact != "" {
		return isInput(artifact)
	}
	return kind.Info().Owner == events.OwnerSet || kind == events.KindBackfillStart || kind == events.KindTriggerSet || kind == events.KindTriggerTick
}
