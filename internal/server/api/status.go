package api

import (
	"net/http"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/status"
	"github.com/partledger/partledger/triggers"
)

func (s *Server) statusRoutes() []Route {
	return []Route{
		viewRoute("GET /v1/status", byHandler, nil, getStatus),
		readRoute("GET /v1/artifacts/{name}/why", byArtifact, getWhy, selectionParams),
	}
}

func getStatus(r *reading) (err error) {
	// The server's monitor serves one caller at a time, so it needs no turn among the heavy reads.
	monitor, view := r.server.Monitor, r.view.WithContext(r.ctx())
	if r.params.Has("as_of") {
		monitor = status.NewMonitor()
		if view, err = r.heavyView(r.ctx(), r.view); err != nil {
			return err
		}
	}
	concerns, err := monitor.Concerns(r.ctx(), view)
	if err != nil {
		return err
	}
	concerns = slices.DeleteFunc(concerns, func(c events.Concern) bool { return !r.sees(c.Artifact, c.Trigger) })
	return r.reply(http.StatusOK, events.Page[events.Concern]{Items: concerns})
}

func getWhy(r *reading) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	why, err := triggers.At(r.view).Why(artifact, r.selection)
	if err != nil {
		return err
	}
	found := len(why.Causes)
	why.Causes = slices.DeleteFunc(why.Causes, func(c events.RootCause) bool { return !r.sees(c.Artifact, c.Trigger) })
	why.Truncated = why.Truncated || len(why.Causes) < found
	return r.reply(http.StatusOK, why)
}

// sees reports whether an artifact and a trigger, either of which may be "", are within the caller's prefixes.
func (r *reading) sees(artifact, trigger string) bool {
	return !r.caller.Confined() ||
		(artifact == "" || r.caller.Covers(artifact)) && (trigger == "" || r.caller.CoversTrigger(r.view.FindTrigger(trigger)))
}
