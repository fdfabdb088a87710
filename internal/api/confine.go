package api

import (
	"strings"

	"github.com/partledger/partledger/internal/index"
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
	case "/v1/events", "/v1/events/batch", "/v1/watch", "/v1/diff", "/v1/artifacts", "/v1/sets":
		return byHandler
	case "/v1/artifacts/{name}/versions/{id}/lineage":
		return closed
	}
	switch {
	case strings.HasPrefix(path, "/v1/artifacts/{name}/"):
		return func(c *call) error { return c.caller.Reach(c.path("name")) }
	case strings.HasPrefix(path, "/v1/sets/{set}"):
		return func(c *call) error { return c.caller.Reach(c.path("set")) }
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
