package api

import (
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
)

func (s *Server) setRoutes() []Route {
	return []Route{
		listRoute("GET /v1/sets", byHandler, func(r *reading, p *page) error { return r.view.SetNames(r.after, r.coveredNames(p.addText)) }),
		listRoute("GET /v1/sets/{set}", bySet, listSetKeys),
		// A plain {key} would not match the key "/", even escaped.
		lookupRoute("GET /v1/sets/{set}/{key...}", bySet, getSetKey),
	}
}

func listSetKeys(r *reading, p *page) error {
	if err := checkName("set", r.path("set")); err != nil {
		return err
	}
	return r.view.SetKeys(r.path("set"), r.after, p.addText)
}

// setKey is one member of a set.
type setKey struct {
	Key  string    `json:"key"`
	From time.Time `json:"from,omitzero"`
}

func getSetKey(r *reading) error {
	set, key := r.path("set"), r.path("key")
	if err := checkName("set", set); err != nil {
		return err
	}
	from, found, err := r.view.Member(set, key)
	if err != nil {
		return err
	}
	if !found {
		return events.Unknown("set %s has no key %q", set, key)
	}
	return r.reply(http.StatusOK, setKey{key, from})
}
