package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

func (s *Server) artifactRoutes() []Route {
	return []Route{
		listRoute("GET /v1/artifacts", byHandler, listArtifacts, "prefix", "retired"),
		lookupRoute("GET /v1/artifacts/{name}/schema", byArtifact, getSchema),
		lookupRoute("GET /v1/artifacts/{name}/zones", byArtifact, getZones),
		lookupRoute("GET /v1/artifacts/{name}/selection", byArtifact, getSelection, selectionParams, "arg"),
		lookupRoute("GET /v1/artifacts/{name}/latest", byArtifact, getLatest, selectionParams),
		listRoute("GET /v1/artifacts/{name}/versions", byArtifact, listVersions, selectionParams, "flagged", "deleted"),
		lookupRoute("GET /v1/artifacts/{name}/versions/{id}", byArtifact, getVersion, "deleted"),
		listRoute("GET /v1/artifacts/{name}/partitions", byArtifact, listPartitions, selectionParams, "order"),
		listRoute("GET /v1/artifacts/{name}/values/{key}", byArtifact, listValues, selectionParams),
	}
}

// selected is the artifact that the path names, and the query's selection from it.
func (r *reading) selected() (*index.Artifact, partition.Filter, error) {
	artifact, err := r.artifact()
	if err != nil {
		return nil, nil, err
	}
	filter, err := r.view.Select(artifact, r.selection)
	return artifact, filter, err
}

func listArtifacts(r *reading, p *page) error {
	retired, err := r.flag("retired")
	if err != nil {
		return err
	}
	return r.view.ArtifactNames(r.params.Get("prefix"), r.after, r.coveredNames(func(mark, name []byte) bool {
		return r.view.FindArtifact(string(name)).Retired != retired || p.addText(mark, name)
	}))
}

func getSchema(r *reading) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, artifact.Schema)
}

func getZones(r *reading) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, artifact.Zones())
}

func getLatest(r *reading) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	latest, err := r.view.Latest(artifact, r.selection)
	if err != nil {
		return err
	}
	if latest == nil {
		return events.Unknown("%s has no live version that matches", artifact.Name)
	}
	return r.replyRaw(http.StatusOK, latest)
}

func listVersions(r *reading, p *page) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	flagged, badFlagged := r.flag("flagged")
	deleted, badDeleted := r.flag("deleted")
	if err := errors.Join(badFlagged, badDeleted); err != nil {
		return err
	}
	return r.view.Versions(artifact, index.VersionQuery{
		Selection: r.selection, OnlyFlagged: flagged, OnlyLive: !flagged && r.params.Has("flagged"), WithDeleted: deleted,
		Before: r.afterPosition(), Expected: p.limit,
	}, p.addAt)
}

func getVersion(r *reading) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	showDeleted, err := r.flag("deleted")
	if err != nil {
		return err
	}
	version, err := r.view.Version(artifact, r.path("id"))
	if err != nil {
		return err
	}
	if deletion := version.Deleted; deletion != nil && !showDeleted {
		return events.Problemf(http.StatusGone, "version %s of %s was deleted by %s at %s; ask with deleted=true to see it",
			version.ID, artifact.Name, deletion.Actor, deletion.Time.Format(time.RFC3339))
	}
	return r.replyRaw(http.StatusOK, version.AppendJSON(nil))
}

func listPartitions(r *reading, p *page) error {
	artifact, filter, err := r.selected()
	if err != nil {
		return err
	}
	descending, err := r.descending()
	if err != nil {
		return err
	}
	return r.view.PartitionsJSON(artifact, filter, r.after, descending, p.add)
}

func listValues(r *reading, p *page) error {
	artifact, filter, err := r.selected()
	if err != nil {
		return err
	}
	return r.view.Values(artifact, r.path("key"), filter, r.after, p.addText)
}
