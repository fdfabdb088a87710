package api

import (
	"cmp"
	"encoding/binary"
	"net/http"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

func (s *Server) runRoutes() []Route {
	return []Route{
		listRoute("GET /v1/runs", byHandler, listRuns, "trigger", "state", "backfill", "handed_over", "order"),
		readRoute("GET /v1/runs/{id}", byRun, getRun),
		listRoute("GET /v1/runs/{id}/inputs", byRun, listRunInputs),
		runRoute("POST /v1/runs/{id}/heartbeat", func(c *call) error { r := new(events.RunHeartbeat); return c.postAbout(r, &r.Run) }),
		runRoute("POST /v1/runs/{id}/finish", func(c *call) error { r := new(events.RunFinish); return c.postAbout(r, &r.Run) }),
		runRoute("POST /v1/runs/{id}/handover", func(c *call) error { r := new(events.RunHandover); return c.postAbout(r, &r.Run) }),
		runRoute("POST /v1/runs/{id}/release", func(c *call) error { r := new(events.RunRelease); return c.postAbout(r, &r.Run) }),
		runRoute("POST /v1/runs/{id}/cancel", func(c *call) error { r := new(events.RunCancel); return c.postAbout(r, &r.Run) }),
		runRoute("POST /v1/runs/{id}/retry", func(c *call) error { r := new(events.RunRetry); return c.postAbout(r, &r.Run) }),
	}
}

// runRoute is a route that changes one run.
func runRoute(pattern string, handle func(*call) error) Route {
	return Route{Pattern: pattern, Role: events.RoleWrite, confine: byRun, handle: handle}
}

func listRuns(r *reading, p *page) error {
	q, err := r.runQuery()
	if err != nil {
		return err
	}
	trigger := r.params.Get("trigger")
	return r.view.Runs(q, func(entry index.RunEntry) bool {
		if trigger != "" && entry.Trigger != trigger {
			return false // a backfill of another trigger
		}
		if !r.coversRun(r.view, entry.Trigger, entry.Position) {
			return true
		}
		run, err := r.view.LoadRun(entry)
		return p.check(err) && p.check(annotate(r.view, run)) && p.addValue(binary.AppendUvarint(nil, entry.Created), run)
	})
}

// annotate adds to a run what a read says of it beyond the log.
func annotate(view index.View, run *events.Run) (err error) {
	run.ErrorLine = events.ErrorLine(run.Error)
	if trigger := view.FindTrigger(run.Trigger); trigger != nil && run.State == events.Failed {
		run.Mended, err = triggers.At(view).Mended(trigger, run)
	}
	return err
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
		q.HasJob, err = r.flag("handed_over")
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
	inputs, err := triggers.At(view).InputsOf(run)
	if err != nil {
		return err
	}
	if err := annotate(view, run); err != nil {
		return err
	}
	run.Inputs = make([]events.RunInput, len(inputs.List()))
	left := room{bytes: events.MaxPageBytes}
	for i, input := range inputs.List() {
		page := &run.Inputs[i]
		page.Artifact = input.Artifact
		err := inputs.Versions(i, 0, func(version *events.Version) bool {
			if count := len(page.Versions); count == events.DefaultLimit || count > 0 && left.full() {
				page.Next = encodeCursor("/v1/runs/"+run.ID+"/inputs", view, inputBookmark(i, true, page.Versions[count-1].Position))
				return false
			}
			left.spend(version)
			page.Versions = append(page.Versions, *version)
			return true
		})
		if err == nil {
			err = cmp.Or(inputs.Waived(i, left.keyLister(&page.Waived, &page.WaivedCount)), inputs.Missing(i, left.keyLister(&page.Missing, &page.MissingCount)))
		}
		if err != nil {
			return err
		}
	}
	return c.reply(http.StatusOK, run)
}

// keyLister returns a visit that counts every key, and lists those that there is room for.
func (left *room) keyLister(keys *[]partition.Key, count *int) func(partition.Key) bool {
	return func(key partition.Key) bool {
		if *count++; *count <= events.DefaultLimit && !left.full() {
			left.bytes -= events.KeyBytes(key)
			*keys = append(*keys, key)
		}
		return true
	}
}

// inputBookmark continues input i past the version at a position and, unless alone, the inputs after it.
func inputBookmark(i int, alone bool, position uint64) []byte {
	bookmark := []byte{byte(i), 0}
	if alone {
		bookmark[1] = 1
	}
	return binary.BigEndian.AppendUint64(bookmark, position)
}

// listRunInputs lists all of a run's inputs or, from an input's own cursor, the rest of that one.
func listRunInputs(r *reading, p *page) error {
	run, err := r.view.Run(r.path("id"))
	if err != nil {
		return err
	}
	inputs, err := triggers.At(r.view).InputsOf(run)
	if err != nil {
		return err
	}
	bookmark, end := r.after, len(inputs.List())
	if bookmark == nil {
		bookmark = inputBookmark(0, false, 0)
	} else if len(bookmark) != len(inputBookmark(0, false, 0)) || int(bookmark[0]) >= end {
		return events.Malformed(`cursor: this is not a "next" of this run's inputs`)
	}
	i, alone, after := int(bookmark[0]), bookmark[1] == 1, binary.BigEndian.Uint64(bookmark[2:])
	if alone {
		end = i + 1
	}
	for ; i < end && err == nil && !p.more; i, after = i+1, 0 {
		err = inputs.Versions(i, after, func(version *events.Version) bool {
			return p.add(inputBookmark(i, alone, version.Position), version.AppendJSON(nil))
		})
	}
	return err
}
