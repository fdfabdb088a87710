package writer

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// retire retires or revives an artifact.
func (g *Group) retire(kind events.Kind, request *events.ArtifactRef) (events.Verdict, error) {
	view := g.View()
	artifact, err := view.Artifact(request.Artifact)
	if err != nil {
		return events.Verdict{}, err
	}
	schema := artifact.Schema
	if schema.Retired = kind == events.KindArtifactRetire; schema.Retired == artifact.Retired {
		return events.Verdict{Status: events.Unchanged, Artifact: request.Artifact}, nil
	}
	if users := append(view.Writers(artifact.Name), view.Readers(artifact.Name)...); schema.Retired && len(users) > 0 {
		return events.Verdict{}, events.Conflict("%s %s: the trigger %s uses it; remove or change that first", kind, artifact.Name, users[0].Name)
	}
	event := &events.Event{Type: kind, Version: events.Version{Artifact: artifact.Name, Reason: request.Reason}}
	event.Schema = &schema
	return g.accept(event)
}

// checkInUse refuses a request that would add to a retired artifact, which may be nil.
func checkInUse(kind events.Kind, artifact *index.Artifact) error {
	if artifact != nil && artifact.Retired {
		return events.Conflict("%s: %s is retired; revive it first", kind, artifact.Name)
	}
	return nil
}
