package writer

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

func (g *Group) delete(d *events.Delete) (events.Verdict, error) {
	view := g.View()
	artifact, err := view.Artifact(d.Artifact)
	if err != nil {
		return events.Verdict{}, err
	}
	version, err := view.Version(artifact, d.Version)
	if err != nil {
		return events.Verdict{}, err
	}
	if version.Deleted != nil {
		first, err := view.EventOf(artifact, version.Deleted.Position)
		if err != nil {
			return events.Verdict{}, err
		}
		return repeat(first), nil
	}

	event := &events.Event{Type: events.KindDelete, Version: events.Version{
		Artifact: d.Artifact, ID: d.Version, Partitions: version.Partitions, Reason: d.Reason,
	}}
	event.Removed, event.Quiet = version, d.Quiet
	event.Unfixes = !artifact.Declared && !artifact.HasWaivers && !artifact.Retired && artifact.Fixed() && g.tx.Versions(artifact) == 1
	if !version.Flagged {
		definition, err := artifact.Definition()
		if err != nil {
			return events.Verdict{}, err
		}
		event.Expired = definition.Expired(version.Partitions, g.Now)
		latest, err := view.LivePosition(artifact, version.Partitions)
		if event.WasLatest = latest == version.Position; event.WasLatest {
			event.Restored, err = g.fallback(artifact, version)
		}
		if err != nil {
			return events.Verdict{}, err
		}
	}
	return g.accept(event)
}

// fallback returns the version that a partition would have without its latest, or nil.
func (g *Group) fallback(artifact *index.Artifact, latest *events.Version) (*events.Version, error) {
	if g.batch > 0 && latest.Position >= g.batch {
		return g.View().Fallback(artifact, latest) // No view outside this turn has the version.
	}
	return search(g, latest.Position, func(view index.View, earlier **events.Version) (*events.Version, error) {
		if earlier == nil {
			return view.Fallback(artifact, latest)
		}
		if *earlier == nil {
			return nil, nil
		}
		if deletion, err := view.Deletion(artifact, (*earlier).Position); deletion == nil {
			return *earlier, err
		}
		return view.Fallback(artifact, *earlier)
	})
}
