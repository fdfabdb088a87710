package coverage

import (
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// In a member's optional span, a partition counts as defined only if it has
// landed or is owed: a trigger builds it, and has the inputs for it.

// mayOwe reports whether anything in an optional span can be missing.
func (q *Question) mayOwe() bool {
	return q.defined.HasOptional() && triggers.At(q.view).MayOwe(q.artifact)
}

// unlessExcused returns a visit that leaves out the excused gaps, and a place for its failure.
func (q *Question) unlessExcused(prober *index.Prober, visit func(partition.Key) bool) (func(partition.Key) bool, *error) {
	reader, failure := triggers.At(q.view), new(error)
	if !q.defined.HasOptional() {
		return visit, failure
	}
	return func(key partition.Key) bool {
		counts := q.defined.Contains(key) || prober.Settled(key)
		if *failure = q.view.Step(); !counts && *failure == nil {
			counts, *failure = reader.Owed(q.artifact, key)
		}
		return *failure == nil && (!counts || visit(key))
	}, failure
}

// tallyOwed adds the gaps in optional spans that are not excused.
func (q *Question) tallyOwed(t *Tally) error {
	return q.view.WithProber(q.artifact, func(prober *index.Prober) error {
		add, failure := q.unlessExcused(prober, func(key partition.Key) bool {
			place, _ := t.table.Place(key)
			cell := &t.cells[place.Row][place.Column]
			if cell.Defined++; place.Ended {
				cell.Missing++
				cell.Late += q.countIfPastDue(key)
			}
			return true
		})
		q.defined.Optional()(func(key partition.Key) bool { return prober.Settled(key) || add(key) })
		return *failure
	})
}
