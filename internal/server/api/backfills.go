package api

import (
	"cmp"
	"net/http"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/triggers"
)

func (s *Server) backfillRoutes() []Route {
	return []Route{
		{Pattern: "POST /v1/backfills", Role: events.RoleAdmin, Params: []string{"dry_run"}, handle: postBackfill},
		listRoute("GET /v1/backfills", nil, listBackfills),
		readRoute("GET /v1/backfills/{id}", nil, getBackfill),
		{Pattern: "POST /v1/backfills/{id}/cancel", Role: events.RoleAdmin, handle: func(c *call) error {
			request := new(events.BackfillCancel)
			return c.postAbout(request, &request.Backfill)
		}},
	}
}

// postBackfill answers once the backfill has been planned.
func postBackfill(c *call) error {
	request := new(events.BackfillStart)
	dryRun, err := c.flag("dry_run")
	if err == nil {
		err = c.readRequest(request)
	}
	if err == nil {
		err = c.admit(request)
	}
	if err != nil {
		return err
	}
	if request.DryRun = request.DryRun || dryRun; request.DryRun {
		return c.replyPlan(request.WithDefaults())
	}
	verdict, err := c.server.Ledger.SubmitOne(c.ctx(), c.caller.Actor, request, false)
	if err = cmp.Or(err, verdict.Err()); err != nil {
		return err
	}
	if _, err := c.server.Ledger.Read(c.ctx()); err != nil {
		return err
	}
	waiting, stop := c.waitContext()
	defer stop()
	backfill, err := c.server.Ledger.AwaitPlan(waiting, verdict.Backfill)
	if err != nil {
		return err
	}
	if backfill.State == events.BackfillFailed {
		return events.Malformed("%s", backfill.Error)
	}
	return c.reply(verdict.HTTPStatus(), backfill)
}

func (c *call) replyPlan(spec events.BackfillSpec) error {
	view, err := c.server.Ledger.Read(c.ctx())
	if err == nil {
		view, err = c.heavyView(c.ctx(), view)
	}
	if err != nil {
		return err
	}
	binding, err := triggers.At(view).Bind(spec.Trigger)
	if err != nil {
		return err
	}
	plan, err := binding.DryRun(spec)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, plan)
}

func listBackfills(r *reading, p *page) error {
	return r.view.BackfillIDs(r.after, func(bookmark, id []byte) bool {
		backfill, err := r.view.BackfillProgress(string(id))
		return p.check(err) && p.addValue(bookmark, backfill)
	})
}

func getBackfill(r *reading) error {
	backfill, err := r.view.BackfillProgress(r.path("id"))
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, backfill)
}
