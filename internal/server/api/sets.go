package api

import (
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (s *Server) setRoutes() []Route {
	return []Route{
		listRoute("GET /v1/sets", byHandler, func(r *reading, p *page) error { return r.view.SetNames(r.after, r.coveredNames(p.addText)) }),
		listRoute("GET /v1/sets/{set}", bySet, listSetKeys, "spans"),
		// A plain {key} would not match the key "/", even escaped.
		lookupRoute("GET /v1/sets/{set}/{key...}", bySet, getSetKey),
	}
}

func listSetKeys(r *reading, p *page) error {
	if err := checkName("set", r.path("set")); err != nil {
		return err
	}
	withSpans, err := r.flag("spans")
	if err != nil {
		return err
	}
	return r.view.SetEntries(r.path("set"), r.after, func(bookmark []byte, member partition.Member) bool {
		if withSpans {
			return p.addValue(bookmark, member)
		}
		return !member.Spans.Open() || p.addText(bookmark, []byte(member.Key))
	})
}

// setKey is a member of a set that has not been removed. From is when it last joined.
type setKey struct {
	Key  string    `json:"key"`
	From time.Time `json:"from,omitzero"`
}

func getSetKey(r *reading) error {
	set, key := r.path("set"), r.path("key")
	if err := checkName("set", set); err != nil {
		return err
	}
	spans, err := r.view.Member(set, key)
	if err != nil {
		return err
	}
	if !spans.Open() {
		return events.Unknown("set %s has no key %q", set, key)
	}
	return r.reply(http.StatusOK, setKey{key, spans[len(spans)-1].From})
}
