package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

func (s *Server) triggerRoutes() []Route {
	return []Route{
		listRoute("GET /v1/triggers", byHandler, func(r *reading, p *page) error { return r.view.Triggers(r.after, r.coveredTriggers(p.add)) }),
		lookupRoute("GET /v1/triggers/{name}", byTrigger, getTrigger),
		readRoute("GET /v1/triggers/{name}/explain", byTrigger, getExplanation, selectionParams),
		{Pattern: "POST /v1/triggers/{name}/claim", Role: events.RoleWrite, Params: []string{"wait", "id"}, confine: byTrigger, slots: s.quotas.claims, handle: postClaim},
	}
}

func getTrigger(r *reading) error {
	trigger, err := r.view.Trigger(r.path("name"))
	if err = cmp.Or(r.reachTrigger(r.path("name")), err); err != nil {
		return err
	}
	return r.reply(http.StatusOK, trigger)
}

func getExplanation(r *reading) error {
	binding, err := triggers.At(r.view).Bind(r.path("name"))
	if err = cmp.Or(r.reachTrigger(r.path("name")), err); err != nil {
		return err
	}
	explanation, err := binding.Explain(r.selection)
	if err != nil {
		return err
	}
	explanation.Runs = slices.DeleteFunc(explanation.Runs, func(run events.Run) bool { return !r.coversRun(r.view, run.Trigger, run.Position) })
	for i, run := range explanation.Runs {
		explanation.Runs[i].ErrorLine = events.ErrorLine(run.Error)
	}
	return r.reply(http.StatusOK, explanation)
}

func postClaim(c *call) error {
	claim := events.RunClaim{TriggerRef: events.TriggerRef{Once: events.Once{ID: c.params.Get("id")}, Trigger: c.path("name")}}
	wait, err := c.waitingTime("wait", 0)
	if err == nil {
		err = c.admit(&claim)
	}
	if err == nil {
		err = c.checkAnswerRoom()
	}
	if err != nil {
		return err
	}
	waiting, stop := c.waitContext()
	defer stop()
	c.held.slot.AllowEviction(stop) // The worker then gets an early 204, and asks again.
	waiting, stopWaiting := context.WithTimeout(waiting, wait)
	defer stopWaiting()
	verdict, err := c.server.Ledger.Claim(c.ctx(), waiting, c.caller.Actor, claim)
	if err != nil {
		return err
	}
	if verdict.Status == events.Rejected {
		return verdict.Err()
	}
	if verdict.Run != "" {
		view, run, err := c.claimed(verdict)
		if err != nil {
			return err
		}
		// A repeated claim gets its run again only while that attempt holds it.
		if run.State == events.Running && run.Attempt == verdict.Attempt {
			return c.replyRun(view.WithSteps(c.givingWay(c.ctx())), run)
		}
	}
	c.response.WriteHeader(http.StatusNoContent)
	return nil
}

// claimed returns a run as a new claim left it, or as it is now for a repeated one.
func (c *call) claimed(verdict events.Verdict) (index.View, *events.Run, error) {
	view, err := c.server.Ledger.Read(c.ctx())
	if err != nil {
		return view, nil, err
	}
	if verdict.Status == events.Applied {
		view = view.Rewind(verdict.Position, verdict.Time)
	} else if err := c.awaitTurn(c.ctx()); err != nil { // A repeat is only a read, and can be asked for without end.
		return view, nil, err
	}
	run, err := view.Run(verdict.Run)
	return view, run, err
}
