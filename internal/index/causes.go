package index

import (
	"errors"
	"strings"

	"github.com/partledger/partledger/events"
)

// Causes returns, in order, up to limit of the events after a position that
// may concern a trigger, and the position up to which it has looked. It reads
// nothing of an artifact that no trigger has ever had as an input.
func (v View) Causes(after uint64, limit int) (causes []*events.Event, reached uint64, err error) {
	v.ix.triggers.mutex.RLock()
	none := len(v.ix.triggers.newest) == 0
	v.ix.triggers.mutex.RUnlock()
	if reached = v.position; none {
		return nil, reached, nil
	}
	var failure error
	collect := func(entry *Entry) bool {
		if entry.Artifact == "" && entry.Type != events.KindKeysAdd && entry.Type != events.KindKeysRemove && entry.Type != events.KindBackfillStart {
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
			return isArtifact && v.ix.EverReaders(s.owner) == nil || entries.scan(s, false, collect)
		})
	})
	return causes, reached, errors.Join(err, failure)
}
