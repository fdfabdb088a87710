package api

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/coverage"
	"github.com/partledger/partledger/partition"
)

const (
	defaultColumns = 400
	defaultRows    = 100
	maxCells       = 100_000
)

func (s *Server) coverageRoutes() []Route {
	wait := viewRoute("GET /v1/artifacts/{name}/wait", byArtifact, []string{selectionParams, "timeout", "began"}, waitForSelection)
	wait.slots = s.quotas.watchers
	return []Route{
		wait,
		listRoute("GET /v1/artifacts/{name}/waived", byArtifact, listWaived, selectionParams, "order"),
		listRoute("GET /v1/artifacts/{name}/defined", byArtifact, listDefined, selectionParams, "order"),
		listRoute("GET /v1/artifacts/{name}/missing", byArtifact, listMissing, selectionParams, "order", "ahead"),
		listRoute("GET /v1/artifacts/{name}/late", byArtifact, listLate, selectionParams, "order"),
		readRoute("GET /v1/artifacts/{name}/coverage", byArtifact, getCoverage, selectionParams, "bucket", "by", "columns", "rows"),
	}
}

// question is about the selected artifact's defined partitions.
func (r *reading) question() (*coverage.Question, error) {
	artifact, filter, err := r.selected()
	if err != nil {
		return nil, err
	}
	return coverage.Ask(r.view, artifact, filter)
}

// pagedQuestion is question for a list.
func (r *reading) pagedQuestion() (q *coverage.Question, from partition.Scan, err error) {
	if from.Backward, err = r.descending(); err != nil {
		return nil, from, err
	}
	if q, err = r.question(); err != nil || r.after == nil {
		return q, from, err
	}
	var last events.Slot
	if err = json.Unmarshal(r.after, &last); err == nil {
		from.After, err = q.Definition.Parse(last.Partitions)
	}
	if err != nil {
		return nil, from, events.Malformed(`cursor: this is not the "next" of a page of this list`)
	}
	return q, from, nil
}

func listDefined(r *reading, p *page) error {
	q, from, err := r.pagedQuestion()
	if err != nil {
		return err
	}
	return q.Defined(from, p.slotAdder())
}

func listMissing(r *reading, p *page) error {
	q, from, err := r.pagedQuestion()
	if err != nil {
		return err
	}
	ahead, err := r.flag("ahead")
	if ahead {
		err = q.LookAhead()
	}
	if err != nil {
		return err
	}
	return q.Missing(r.ctx(), from, p.slotAdder())
}

func listWaived(r *reading, p *page) error {
	artifact, filter, err := r.selected()
	if err != nil {
		return err
	}
	descending, err := r.descending()
	if err != nil {
		return err
	}
	return r.view.Waived(artifact, filter, r.after, descending, func(mark []byte, _ partition.Key, position uint64) bool {
		event, err := r.view.EventOf(artifact, position)
		return p.check(err) && p.addValue(mark, event.Waiver())
	})
}

func listLate(r *reading, p *page) error {
	q, from, err := r.pagedQuestion()
	if err != nil {
		return err
	}
	return q.Late(r.ctx(), from, func(key partition.Key) bool {
		window, _ := key.Window()
		slot := events.Slot{Partitions: key, Window: window}
		return p.addValue(slot.AppendJSON(nil), events.LateSlot{Slot: slot, Due: q.Definition.Due(key)})
	})
}

// slotAdder adds partitions to the page as slots, each its own bookmark.
func (p *page) slotAdder() func(partition.Key) bool {
	var item []byte
	return func(key partition.Key) bool {
		window, _ := key.Window()
		item = (&events.Slot{Partitions: key, Window: window}).AppendJSON(item[:0])
		return p.add(item, item)
	}
}

func getCoverage(r *reading) error {
	layout, err := r.tableSpec()
	if err != nil {
		return err
	}
	q, err := r.question()
	if err != nil {
		return err
	}
	tally, err := q.Tally(layout)
	if err != nil {
		return err
	}
	if err := q.TallyWork(r.ctx(), tally); err != nil {
		return err
	}
	return r.reply(http.StatusOK, tally.Coverage())
}

func (c *call) tableSpec() (spec partition.TableSpec, err error) {
	columns, err := c.number("columns", defaultColumns)
	if err != nil {
		return spec, err
	}
	rows, err := c.number("rows", defaultRows)
	if err != nil {
		return spec, err
	}
	// A default gives way to the size that was asked for.
	if !c.params.Has("rows") {
		rows = max(1, min(rows, maxCells/max(1, columns)))
	} else if !c.params.Has("columns") {
		columns = max(1, min(columns, maxCells/max(1, rows)))
	}
	if columns < 1 || rows < 1 || columns > maxCells/rows {
		return spec, events.Malformed("columns and rows: %d by %d is not between 1 and the limit of %s cells", columns, rows, events.FormatCount(maxCells))
	}
	return partition.TableSpec{
		Bucket: partition.Kind(c.params.Get("bucket")), By: c.params.Get("by"), MaxColumns: int(columns), MaxRows: int(rows),
	}, nil
}
