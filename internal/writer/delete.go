package writer

import "github.com/partledger/partledger/events"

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
	event.Removed = version
	event.Unfixes = !artifact.Declared && artifact.Fixed() && g.tx.Versions(artifact) == 1
	if !version.Flagged {
		latest, err := view.LivePosition(artifact, version.Partitions)
		if event.WasLatest = latest == version.Position; event.WasLatest {
			event.Restored, err = view.Fallback(artifact, version)
		}
		if err != nil {
			return events.Verdict{}, err
		}
	}
	return g.accept(event)
}
