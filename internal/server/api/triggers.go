package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/pipeline"
)

// maxClaimWait bounds a long poll.
const maxClaimWait = 10 * time.Minute

func (s *Server) triggerRoutes() []Route {
	return []Route{
		listRoute("GET /v1/triggers", func(r *reading, p *page) error { return r.view.Triggers(r.after, r.coveredTriggers(p.add)) }),
		readRoute("GET /v1/triggers/{name}", getTrigger),
		readRoute("GET /v1/triggers/{name}/explain", getExplanation, selectionParams),
		{"POST /v1/triggers/{name}/claim", Write, []string{"wait", "id"}, postClaim},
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
	scene, err := pipeline.At(r.view).Scene(r.path("name"))
	if err = cmp.Or(r.reachTrigger(r.path("name")), err); err != nil {
		return err
	}
	explanation, err := scene.Explain(r.selection)
	if err != nil {
		return err
	}
	explanation.Runs = slices.DeleteFunc(explanation.Runs, func(run events.Run) bool { return !r.coversRun(r.view, run.Trigger, run.Position) })
	return r.reply(http.StatusOK, explanation)
}

func postClaim(c *call) error {
	claim := events.RunClaim{TriggerRef: events.TriggerRef{Once: events.Once{ID: c.params.Get("id")}, Trigger: c.path("name")}}
	wait, err := c.claimWait()
	if err == nil {
		err = c.admit(&claim)
	}
	if err != nil {
		return err
	}
	patience, stop := c.patient()
	defer stop()
	patience, stop = context.WithTimeout(patience, wait)
	defer stop()
	verdict, err := c.server.Ledger.Claim(c.ctx(), patience, c.sender().Actor, claim)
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
			return c.replyRun(view, run)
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
	}
	run, err := view.Run(verdict.Run)
	return view, run, err
}

// claimWait reads a duration, or a bare number of seconds.
func (c *call) claimWait() (time.Duration, error) {
	text := c.params.Get("wait")
	if text == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(text)
	if err != nil {
		wait, err = time.ParseDuration(text + "s")
	}
	if err != nil || wait < 0 || wait > maxClaimWait {
		return 0, events.Malformed("wait: %q is not a duration such as 30s, up to the limit of 10m", text)
	}
	return wait, nil
}

// admit validates a request that a route has put together, and checks that the caller may make it.
func (c *call) admit(request events.Request) error {
	if err := events.Check(request); err != nil {
		return err
	}
	return c.permit(request)
}
