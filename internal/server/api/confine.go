package api

import (
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/ledger"
)

// confinement holds a token with prefixes to them on one route.
type confinement func(*call) error

// confinementOf refuses such tokens wherever it does not know better, so a new
// route is closed to them until it is listed here.
func confinementOf(pattern string) confinement {
	_, path, _ := strings.Cut(pattern, " ")
	switch path {
	// A file's digest is known only to those who can read a version that names it.
	case "/v1/head", "/v1/files/{digest}":
		return unconfined
	case "/v1/events", "/v1/events/batch", "/v1/watch", "/v1/diff", "/v1/artifacts", "/v1/sets", "/v1/triggers", "/v1/runs":
		return byHandler
	}
	switch {
	case strings.HasPrefix(path, "/v1/artifacts/{name}/"):
		return func(c *call) error { return c.caller.Reach(c.path("name")) }
	case strings.HasPrefix(path, "/v1/sets/{set}"):
		return func(c *call) error { return c.caller.Reach(c.path("set")) }
	case strings.HasPrefix(path, "/v1/triggers/{name}"):
		return func(c *call) error { return c.caller.ReachTrigger(c.triggers(), c.path("name")) }
	case strings.HasPrefix(path, "/v1/runs/{id}"):
		return func(c *call) error { return c.caller.ReachRun(c.triggers(), c.path("id")) }
	default:
		return closed
	}
}

func unconfined(*call) error { return nil }

// byHandler is for routes that judge each request or item themselves.
var byHandler = unconfined

func closed(c *call) error { return c.caller.Outside(c.request.Pattern) }

// coveredNames passes on the names that are within the caller's prefixes.
func (c *call) coveredNames(visit index.Visit) index.Visit {
	if !c.caller.Confined() {
		return visit
	}
	return func(mark, name []byte) bool { return !c.caller.Covers(string(name)) || visit(mark, name) }
}

// coveredTriggers passes on the triggers that are within the caller's prefixes.
func (c *call) coveredTriggers(visit index.Visit) index.Visit {
	if !c.caller.Confined() {
		return visit
	}
	return func(mark, encoded []byte) bool {
		var trigger events.Trigger
		return json.Unmarshal(encoded, &trigger) != nil || !c.caller.CoversTrigger(&trigger) || visit(mark, encoded)
	}
}

// reachTrigger judges a trigger again as of the read, when it may have had other artifacts.
func (r *reading) reachTrigger(name string) error {
	if !r.caller.Confined() {
		return nil
	}
	return r.caller.ReachTrigger(ledger.TriggersIn(r.view), name)
}

// coversRun judges a run by its trigger as that was at the position of its cause.
func (c *call) coversRun(view index.View, trigger string, cause uint64) bool {
	return !c.caller.Confined() || c.caller.CoversTrigger(view.Rewind(cause, view.Now()).FindTrigger(trigger))
}

// confineHistory keeps a query to the events of the caller's artifacts and sets.
func (c *call) confineHistory(q *index.HistoryQuery) error {
	if !c.caller.Confined() {
		return nil
	}
	if q.Trigger != "" {
		return c.caller.Outside("the history of a trigger")
	}
	q.Names = c.caller.Covers
	if q.Artifact != "" {
		return c.caller.Reach(q.Artifact)
	}
	return nil
}
