package api

import (
	"net/http"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

var historyFilters = []string{selectionParams, "artifact", "trigger", "actor", "type", "after", "since"}

func (s *Server) historyRoutes() []Route {
	return []Route{
		lookupRoute("GET /v1/head", unconfined, getHead),
		listRoute("GET /v1/events", byHandler, listEvents, slices.Concat(historyFilters, []string{"until", "order"})...),
		{Pattern: "GET /v1/watch", Role: events.RoleRead, Params: historyFilters, confine: byHandler, slots: s.quotas.watchers, handle: watch},
	}
}

func getHead(r *reading) error {
	head, err := r.view.Head()
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, head)
}

func listEvents(r *reading, p *page) error {
	q, err := r.historyQuery(r.view)
	if err != nil {
		return err
	}
	if q.Descending, err = r.descending(); err != nil {
		return err
	}
	last, err := r.positionAt(r.view, "until", 0, r.view.Position())
	if err != nil {
		return err
	}
	if sent := r.afterPosition(); sent > 0 && q.Descending {
		last = min(last, sent-1)
	} else {
		q.After = max(q.After, sent)
	}
	q.Before = last + 1
	return r.view.History(q, func(entry *index.Entry) bool { return p.addAt(entry.Position, entry.Raw) })
}

func (c *call) historyQuery(view index.View) (q index.HistoryQuery, err error) {
	q = index.HistoryQuery{
		Artifact: c.params.Get("artifact"), Selection: c.selection, Trigger: c.params.Get("trigger"), Actor: c.params.Get("actor"),
	}
	for _, param := range []string{"artifact", "trigger"} {
		if c.params.Has(param) {
			if err := checkName(param, c.params.Get(param)); err != nil {
				return q, err
			}
		}
	}
	if err := c.confineHistory(&q); err != nil {
		return q, err
	}
	if q.Artifact == "" && len(q.Selection) > 0 {
		return q, events.Malformed("a selection of partitions needs artifact=")
	}
	if q.Artifact != "" && q.Trigger != "" {
		return q, events.Malformed("no event has both an artifact and a trigger; ask for one")
	}
	for _, kind := range c.params["type"] {
		if !slices.Contains(events.EventKinds, events.Kind(kind)) {
			return q, events.Malformed("type: %q is not one of %v", kind, events.EventKinds)
		}
		q.Types = append(q.Types, events.Kind(kind))
	}
	if q.After, err = c.number("after", 0); err != nil {
		return q, err
	}
	earlier, err := c.positionAt(view, "since", -time.Microsecond, 0)
	q.After = max(q.After, earlier)
	return q, err
}

// positionAt is the last position at or before the time in a parameter, plus shift.
func (c *call) positionAt(view index.View, param string, shift time.Duration, fallback uint64) (uint64, error) {
	if !c.params.Has(param) {
		return fallback, nil
	}
	t, err := events.ParseTime(restorePlus(c.params.Get(param)))
	if err != nil {
		return 0, events.Malformed("%s: %v", param, err)
	}
	return view.PositionAt(t.Add(shift))
}
