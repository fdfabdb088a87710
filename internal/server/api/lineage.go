package api

import (
	"cmp"
	"encoding/binary"
	"net/http"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

const maxLineageDepth = 1000

func (s *Server) lineageRoutes() []Route {
	return []Route{
		listRoute("GET /v1/artifacts/{name}/stale", byArtifact, listStale, selectionParams),
		readRoute("GET /v1/artifacts/{name}/versions/{id}/lineage", byArtifact, getLineage, "depth", "limit", "cursor"),
	}
}

func listStale(r *reading, p *page) error {
	artifact, filter, err := r.selected()
	if err != nil {
		return err
	}
	return triggers.At(r.view).StaleVersions(r.ctx(), artifact, filter, r.after, p.addVersion)
}

// getLineage pages by count: its bookmark is how many versions have been sent.
func getLineage(r *reading) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	start, unknown := r.view.Version(artifact, r.path("id"))
	limit, badLimit := r.limit()
	depth, badDepth := r.number("depth", 1)
	if err := cmp.Or(unknown, badLimit, badDepth); err != nil {
		return err
	}
	if depth < 1 || depth > maxLineageDepth {
		return events.Malformed("depth: %d is not between 1 and the limit of %s", depth, events.FormatCount(maxLineageDepth))
	}
	var lineage events.Lineage
	var failure error
	sent, count := r.afterPosition(), uint64(0)
	left := room{bytes: r.pageBytes()}
	err = triggers.At(r.view).Lineage(r.ctx(), start, int(depth), func(pin index.Pin, downstream bool) bool {
		if !r.caller.Covers(pin.Artifact) {
			return true
		}
		if count++; count <= sent {
			return true
		}
		if count > sent+limit || left.full() {
			lineage.Next = encodeCursor(r.list(), r.view, binary.AppendUvarint(nil, count-1))
			return false
		}
		var version *events.Version
		if version, failure = r.view.Pinned(pin); failure != nil {
			return false
		}
		if left.spend(version); downstream {
			lineage.Downstream = append(lineage.Downstream, *version)
		} else {
			lineage.Upstream = append(lineage.Upstream, *version)
		}
		return true
	})
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	return r.reply(http.StatusOK, lineage)
}
