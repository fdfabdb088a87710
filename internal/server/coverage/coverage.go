// Package coverage compares what an artifact should have with what has landed.
package coverage

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// Question is an artifact's defined partitions, as far as a selection takes
// them, at one moment.
type Question struct {
	Definition *partition.Definition

	view     index.View
	artifact *index.Artifact
	filter   partition.Filter
	defined  *partition.Space
	ahead    bool
	// pastDue is nil unless a key has a due.
	pastDue partition.Filter
}

// Ask prepares the question. It costs no more for a larger definition.
func Ask(view index.View, artifact *index.Artifact, filter partition.Filter) (*Question, error) {
	definition, err := artifact.Definition()
	if err != nil {
		return nil, err
	}
	defined, err := definition.Defined(filter, view.World(artifact))
	q := &Question{Definition: definition, view: view, artifact: artifact, filter: filter, defined: defined}
	if definition.DueKey() >= 0 {
		q.pastDue = definition.PastDue(view.Now())
	}
	return q, err
}

func (q *Question) countIfPastDue(key partition.Key) int64 {
	if q.pastDue != nil && q.pastDue.Contains(key) {
		return 1
	}
	return 0
}

// Defined visits the defined partitions until visit returns false. The key is reused.
func (q *Question) Defined(scan partition.Scan, visit func(partition.Key) bool) error {
	return q.view.WithProber(q.artifact, func(prober *index.Prober) error {
		visit, failure := q.unlessExcused(prober, visit)
		q.defined.WithOptional().Scan(scan)(visit)
		return *failure
	})
}

// Tally is coverage in the making.
type Tally struct {
	table *partition.Table
	cells [][]events.Counts // at least one row and one column
}

// Tally counts the defined, landed, waived and missing partitions of each cell. It
// reads the landed ones and calculates the rest.
func (q *Question) Tally(spec partition.TableSpec) (*Tally, error) {
	table, err := q.defined.Table(spec)
	if err != nil {
		return nil, events.Malformed("coverage of %s: %v", q.artifact.Name, err)
	}
	t := &Tally{table: table, cells: make([][]events.Counts, max(1, len(table.Rows)))}
	for row := range t.cells {
		t.cells[row] = make([]events.Counts, max(1, len(table.Columns)))
		for column := range t.cells[row] {
			if err := q.view.Step(); err != nil {
				return nil, err
			}
			cell := &t.cells[row][column]
			if cell.Defined, cell.Missing = table.Count(row, column); q.pastDue != nil {
				cell.Late = table.Within(row, column).Narrow(q.pastDue).Ended(q.view.Now()).Count()
			}
		}
	}
	err = q.tallySettled(t)
	if err == nil && q.mayOwe() {
		err = q.tallyOwed(t)
	}
	for row := 0; q.artifact.Retired && row < len(t.cells); row++ {
		for column := range t.cells[row] {
			cell := &t.cells[row][column]
			cell.Defined, cell.Missing, cell.Late = cell.Landed+cell.Waived, 0, 0
		}
	}
	return t, err
}

// tallySettled moves the landed and the waived partitions out of the missing ones.
func (q *Question) tallySettled(t *Tally) error {
	var parts errgroup.Group
	var adding sync.Mutex
	for _, part := range split(q.defined) {
		parts.Go(func() error {
			table, columns := t.table.Clone(), len(t.cells[0])
			changes := make([]events.Counts, len(t.cells)*columns)
			var outside events.Counts
			settle := func(key partition.Key) *events.Counts {
				place, defined := table.Place(key)
				if !defined {
					return &outside
				}
				cell := &changes[place.Row*columns+place.Column]
				if place.Optional {
					cell.Defined++
				} else if place.Ended {
					cell.Missing--
					cell.Late -= q.countIfPastDue(key)
				}
				return cell
			}
			rows := q.rowsOf(part)
			err := q.view.Landed(q.artifact, rows, func(key partition.Key, _ uint64) bool { settle(key).Landed++; return true })
			if err == nil {
				err = q.view.Waived(q.artifact, rows, nil, false, func(_ []byte, key partition.Key, _ uint64) bool { settle(key).Waived++; return true })
			}
			adding.Lock()
			defer adding.Unlock()
			for i, change := range changes {
				t.cells[i/columns][i%columns].Add(change)
			}
			return err
		})
	}
	return parts.Wait()
}

// rowsOf takes at least a part's partitions. It leaves the later keys open where the
// selection does, since checking each row against all their values costs more than it saves.
func (q *Question) rowsOf(part *partition.Space) partition.Filter {
	rows := slices.Clone(part.Filter())
	for i := 1; i < len(rows); i++ {
		if i >= len(q.filter) || q.filter[i].All() {
			rows[i] = partition.Match{}
		}
	}
	return rows
}

// TallyWork adds the partitions that are stale, and those whose last run is running or has failed.
func (q *Question) TallyWork(ctx context.Context, t *Tally) error {
	var outside events.Counts
	cell := func(key partition.Key) *events.Counts {
		if place, defined := t.table.Place(key); defined {
			return &t.cells[place.Row][place.Column]
		}
		return &outside
	}
	moment := triggers.At(q.view)
	return errors.Join(
		moment.StaleVersions(ctx, q.artifact, q.defined.Filter(), nil, func(_ []byte, version *events.Version) bool {
			cell(version.Partitions).Stale++
			return true
		}),
		moment.LastRuns(q.artifact, events.Running, func(key partition.Key) { cell(key).Running++ }),
		moment.LastRuns(q.artifact, events.Failed, func(key partition.Key) { cell(key).Failed++ }),
	)
}

// Coverage adds the cells up by row, by column and in all.
func (t *Tally) Coverage() events.Coverage {
	c := events.Coverage{
		TimeKey: t.table.Across, Bucket: t.table.Bucket, By: t.table.By,
		Columns: bands(t.table.Columns), Rows: bands(t.table.Rows),
	}
	for row := range t.cells {
		for column, cell := range t.cells[row] {
			c.Add(cell)
			if len(c.Rows) > 0 {
				c.Rows[row].Add(cell)
			}
			if len(c.Columns) > 0 {
				c.Columns[column].Add(cell)
			}
		}
	}
	if len(c.Rows) > 0 && len(c.Columns) > 0 {
		c.Cells = t.cells
	}
	return c
}

func bands(from []partition.Band) []events.CoverageBand {
	to := make([]events.CoverageBand, len(from))
	for i, band := range from {
		to[i] = events.CoverageBand{Label: band.Label, From: band.First.Text, To: band.Last.Text}
	}
	return to
}
