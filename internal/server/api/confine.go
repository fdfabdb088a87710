package api

import (
	"cmp"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/ledger"
)

// confinement holds a token with prefixes to them on one route.
type confinement func(*call) error

// unconfined is for a route that tells nothing of any artifact or set.
func unconfined(*call) error { return nil }

// byHandler is for a route that judges each request or item itself.
var byHandler = unconfined

// The others judge what the path names.

func byArtifact(c *call) error { return c.caller.Reach(c.path("name")) }

func bySet(c *call) error { return c.caller.Reach(c.path("set")) }

func byTrigger(c *call) error { return c.caller.ReachTrigger(c.triggers(), c.path("name")) }

func byRun(c *call) error { return c.caller.ReachRun(c.triggers(), c.path("id")) }

func byFile(c *call) error {
	view, err := c.server.Ledger.Read(c.ctx())
	if err = cmp.Or(events.CheckDigest(c.path("digest")), err); err != nil {
		return err
	}
	return c.server.Files.Reach(c.ctx(), view, c.caller, c.path("digest"))
}

// coveredNames passes on the names that are within the caller's prefixes.
func (c *call) coveredNames(visit index.Visit) index.Visit {
	if !c.caller.Confined() {
		return visit
	}
	return func(bookmark, name []byte) bool { return !c.caller.Covers(string(name)) || visit(bookmark, name) }
}

// coveredTriggers passes on the triggers that are within the caller's prefixes.
func (c *call) coveredTriggers(visit index.Visit) index.Visit {
	if !c.caller.Confined() {
		return visit
	}
	return func(bookmark, encoded []byte) bool {
		var trigger events.Trigger
		return json.Unmarshal(encoded, &trigger) != nil || !c.caller.CoversTrigger(&trigger) || visit(bookmark, encoded)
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
