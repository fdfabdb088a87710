package status

import (
	"cmp"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// artifactState is what is known of one artifact as of a position.
type artifactState struct {
	// artifact is nil until the state has been worked out.
	artifact      *index.Artifact
	position      uint64
	late, flagged events.Concern
	lastLanded    time.Time
	// recount is when the clock alone may change what is late.
	recount time.Time
	// Nothing was missing among the wholeCount partitions whose windows begin before wholeBefore.
	wholeBefore time.Time
	wholeCount  int64
}

func (s *artifactState) appendConcerns(all []events.Concern) []events.Concern {
	for _, concern := range [...]events.Concern{s.late, s.flagged} {
		if concern.Count > 0 && !s.artifact.Retired {
			concern.Artifact, concern.Owner = s.artifact.Name, s.artifact.Owner
			all = append(all, concern)
		}
	}
	return all
}

// follow leaves the state as it was if it fails.
func (s *artifactState) follow(view index.View, a *index.Artifact, changes index.Changes) error {
	changed, redefined := changes.Artifact(a.Name), s.artifact != a || changes.SetsOf(a)
	if !changed && !redefined && view.Now().Before(s.recount) {
		return nil
	}
	next := *s
	// Landings and waivers open no gap in what was whole. Anything else may.
	if redefined || a.LastDelete() > s.position || changed && a.HasWaivers {
		next.wholeBefore, next.wholeCount = partition.MinTime, 0
	}
	next.artifact, next.position = a, view.Position()
	if changed || s.artifact == nil {
		if err := next.readLastPublishes(view); err != nil {
			return err
		}
	}
	if err := next.countLate(view); err != nil {
		return err
	}
	*s = next
	return nil
}

// readLastPublishes goes back to the artifact's last landing, and counts the flagged versions since.
func (s *artifactState) readLastPublishes(view index.View) (failure error) {
	s.flagged = events.Concern{Kind: events.ConcernFlagged}
	publishes := index.HistoryQuery{Artifact: s.artifact.Name, Types: []events.Kind{events.KindPublish}, Descending: true}
	err := view.History(publishes, func(entry *index.Entry) bool {
		var event *events.Event
		if event, failure = entry.Event(); failure != nil {
			return false
		}
		if !event.Flagged {
			s.lastLanded = event.Time
			return false
		}
		var version *events.Version
		if version, failure = view.VersionAt(s.artifact, entry.Position); failure == nil && version.Deleted == nil {
			s.flagged.Count, s.flagged.Since, s.flagged.Detail = s.flagged.Count+1, version.Time, version.ID+": "+version.Reason
		}
		return failure == nil
	})
	return cmp.Or(err, failure)
}

// countLate reads only the windows from the first that was late, or not yet due, at the last count.
func (s *artifactState) countLate(view index.View) error {
	a, reader := s.artifact, triggers.At(view)
	if s.late, s.recount = (events.Concern{Kind: events.ConcernLate}), partition.MaxTime; a.Due() == "" || a.Retired {
		return nil
	}
	definition, err := a.Definition()
	if err != nil {
		return err
	}
	place := definition.DueKey()
	dim := definition.Dims()[place]
	dueBefore := dim.DueBefore(view.Now())
	due, err := reader.Expected(a, partition.Beginning(place, partition.Window{Start: partition.MinTime, End: dueBefore}))
	if err != nil {
		return err
	}
	between := func(from, until time.Time) *partition.Space {
		return due.Narrow(partition.Beginning(place, partition.Window{Start: from, End: until}))
	}
	// A new string value, an earlier first landing or another time key changes the count of what was whole.
	if due.HasOptional() || between(partition.MinTime, s.wholeBefore).Count() != s.wholeCount {
		s.wholeBefore = partition.MinTime
	}
	doubtful := between(s.wholeBefore, dueBefore)
	gap, err := reader.FirstGap(a, doubtful, nil)
	switch {
	case err != nil:
		return err
	case gap == nil:
		s.wholeBefore = dueBefore
	case place == 0 && !due.HasOptional():
		s.wholeBefore = gap[0].Window.Start
	}
	s.wholeCount = between(partition.MinTime, s.wholeBefore).Count()
	if gap != nil {
		s.late.Since, s.late.Detail = definition.Due(gap), gap.String()
		s.late.Count, err = reader.CountGaps(a, between(s.wholeBefore, dueBefore))
	}
	for next := range dim.WindowsAfter(dueBefore) {
		s.recount = dim.Due(next.Window)
		break
	}
	// Expiry, the windows of a second time key, and what other artifacts owe change the count without a deadline or an event.
	dims := definition.Dims()
	if due.HasOptional() && reader.MayOwe(a) || len(dims) > 1 && dims[1].IsTime() || gap != nil && dim.Spec().Keep != "" {
		s.recount = time.Time{}
	}
	return err
}
