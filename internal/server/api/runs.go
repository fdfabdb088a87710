package api

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net/http"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/pipeline"
)

func (s *Server) runRoutes() []Route {
	return []Route{
		listRoute("GET /v1/runs", listRuns, "trigger", "state", "backfill", "order"),
		readRoute("GET /v1/runs/{id}", getRun),
		listRoute("GET /v1/runs/{id}/inputs", listRunInputs),
		{"POST /v1/runs/{id}/heartbeat", Write, nil, func(c *call) error { r := new(events.RunHeartbeat); return c.postAbout(r, &r.Run) }},
		{"POST /v1/runs/{id}/finish", Write, nil, func(c *call) error { r := new(events.RunFinish); return c.postAbout(r, &r.Run) }},
		{"POST /v1/runs/{id}/cancel", Write, nil, func(c *call) error { r := new(events.RunCancel); return c.postAbout(r, &r.Run) }},
		{"POST /v1/runs/{id}/retry", Write, nil, func(c *call) error { r := new(events.RunRetry); return c.postAbout(r, &r.Run) }},
	}
}

// readRequest fills in a request from the body, which may be empty.
func (c *call) readRequest(request events.Request) error {
	body, err := c.body(events.MaxRequestBytes)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return events.DecodeStrict(body, request)
}

// postAbout submits the request in the body, whose field subject is the id in the path.
func (c *call) postAbout(request events.Request, subject *string) error {
	err := c.readRequest(request)
	if id := c.path("id"); err == nil && *subject != "" && *subject != id {
		err = events.Malformed("%s: the body names %q, and the path %q", request.Kind(), *subject, id)
	} else if *subject = id; err == nil {
		err = c.admit(request)
	}
	if err != nil {
		return c.replyVerdict(events.Reject(err))
	}
	verdict, err := c.server.Ledger.SubmitOne(c.ctx(), c.sender().Actor, request, false)
	if err != nil {
		return err
	}
	return c.replyVerdict(verdict)
}

func listRuns(r *reading, p *page) error {
	q, err := r.runQuery()
	if err != nil {
		return err
	}
	trigger := r.params.Get("trigger")
	var failure error
	err = r.view.Runs(q, func(entry index.RunEntry) bool {
		if trigger != "" && entry.Trigger != trigger {
			return false // a backfill of another trigger
		}
		if !r.coversRun(r.view, entry.Trigger, entry.Position) {
			return true
		}
		var run *events.Run
		run, failure = r.view.LoadRun(entry)
		return failure == nil && p.addValue(binary.AppendUvarint(nil, entry.Created), run)
	})
	return cmp.Or(err, failure)
}

func (r *reading) runQuery() (q index.RunQuery, err error) {
	q = index.RunQuery{State: events.RunState(r.params.Get("state")), After: r.afterPosition()}
	if q.State != "" && !slices.Contains(events.RunStates[:], q.State) {
		return q, events.Malformed("state: %q is not one of %v", q.State, events.RunStates)
	}
	if trigger := r.params.Get("trigger"); trigger != "" {
		q.Scope, err = index.TriggerRuns(trigger), cmp.Or(r.reachTrigger(trigger), r.view.CheckEverSet(trigger))
	}
	if backfill := r.params.Get("backfill"); backfill != "" && err == nil {
		q.Scope = index.BackfillRuns(backfill)
		_, err = r.view.Backfill(backfill)
	}
	if err == nil {
		q.Descending, err = r.descending()
	}
	return q, err
}

func getRun(r *reading) error {
	run, err := r.view.Run(r.path("id"))
	if err != nil {
		return err
	}
	return r.replyRun(r.view, run)
}

// replyRun sends a run with the first page of each input. Those share one page's
// size, which does not shrink: a worker gets the same run however busy the server is.
func (c *call) replyRun(view index.View, run *events.Run) error {
	if !c.coversRun(view, run.Trigger, run.Position) {
		return c.caller.Outside("run " + run.ID)
	}
	inputs, err := pipeline.At(view).InputsOf(run)
	if err != nil {
		return err
	}
	run.Inputs = make([]events.RunInput, len(inputs.List()))
	left := room{bytes: events.MaxPageBytes}
	for i, input := range inputs.List() {
		page := &run.Inputs[i]
		page.Artifact = input.Artifact
		err := inputs.Versions(i, 0, func(version *events.Version) bool {
			if count := len(page.Versions); count == events.DefaultLimit || count > 0 && left.full() {
				page.Next = encodeCursor("/v1/runs/"+run.ID+"/inputs", view, inputMark(i, true, page.Versions[count-1].Position))
				return false
			}
			left.spend(version)
			page.Versions = append(page.Versions, *version)
			return true
		})
		if err != nil {
			return err
		}
	}
	return c.reply(http.StatusOK, run)
}

// inputMark continues input i past the version at a position and, unless alone, the inputs after it.
func inputMark(i int, alone bool, position uint64) []byte {
	mark := []byte{byte(i), 0}
	if alone {
		mark[1] = 1
	}
	return binary.BigEndian.AppendUint64(mark, position)
}

// listRunInputs lists all of a run's inputs or, from an input's own cursor, the rest of that one.
func listRunInputs(r *reading, p *page) error {
	run, err := r.view.Run(r.path("id"))
	if err != nil {
		return err
	}
	inputs, err := pipeline.At(r.view).InputsOf(run)
	if err != nil {
		return err
	}
	mark, end := r.after, len(inputs.List())
	if mark == nil {
		mark = inputMark(0, false, 0)
	} else if len(mark) != len(inputMark(0, false, 0)) || int(mark[0]) >= end {
		return events.Malformed(`cursor: this is not a "next" of this run's inputs`)
	}
	i, alone, after := int(mark[0]), mark[1] == 1, binary.BigEndian.Uint64(mark[2:])
	if alone {
		end = i + 1
	}
	for ; i < end && err == nil && !p.more; i, after = i+1, 0 {
		err = inputs.Versions(i, after, func(version *events.Version) bool {
			return p.add(inputMark(i, alone, version.Position), version.AppendJSON(nil))
		})
	}
	return err
}
