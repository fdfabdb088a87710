package api

import (
	"cmp"
	"net/http"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/pipeline"
)

func (s *Server) backfillRoutes() []Route {
	return []Route{
		{"POST /v1/backfills", Admin, []string{"dry_run"}, postBackfill},
		listRoute("GET /v1/backfills", listBackfills),
		readRoute("GET /v1/backfills/{id}", getBackfill),
		{"POST /v1/backfills/{id}/cancel", Admin, nil, func(c *call) error {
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
	verdict, err := c.server.Ledger.SubmitOne(c.ctx(), c.sender().Actor, request, false)
	if err = cmp.Or(err, verdict.Err()); err != nil {
		return err
	}
	if _, err := c.server.Ledger.Read(c.ctx()); err != nil {
		return err
	}
	patience, stop := c.patient()
	defer stop()
	backfill, err := c.server.Ledger.AwaitPlan(patience, verdict.Backfill)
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
		err = c.awaitTurn()
	}
	if err != nil {
		return err
	}
	scene, err := pipeline.At(view).Scene(spec.Trigger)
	if err != nil {
		return err
	}
	plan, err := scene.DryRun(spec)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, plan)
}

func listBackfills(r *reading, p *page) (failure error) {
	err := r.view.BackfillIDs(r.after, func(mark, id []byte) bool {
		var backfill *events.Backfill
		backfill, failure = r.view.BackfillProgress(string(id))
		return failure == nil && p.addValue(mark, backfill)
	})
	return cmp.Or(err, failure)
}

func getBackfill(r *reading) error {
	backfill, err := r.view.BackfillProgress(r.path("id"))
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, backfill)
}
