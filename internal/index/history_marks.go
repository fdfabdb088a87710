package index

import (
	"math"

	"github.com/partledger/partledger/events"
)

// The history is cut into blocks of positions. A mark says that a block has an event
// of some type or sender, so a search for rare ones skips the blocks without.
const positionsPerBlock = 128

func typeMarks(k key, kind events.Kind) key { return append(k, tableTypeMark).text(string(kind)) }
func senderMarks(k key, sender string) key  { return append(k, tableSenderMark).text(sender) }

func (tx *Tx) markBlock(event *events.Event) {
	block := tx.position / positionsPerBlock
	if k := typeMarks(tx.scratch[:0], event.Type).position(block); tx.isFirst(k) {
		tx.set(k, nil)
	}
	if k := senderMarks(tx.scratch[:0], senderOf(event.Actor)).position(block); tx.isFirst(k) {
		tx.set(k, nil)
	}
}

// blockFinder finds the blocks that may hold an event of a query.
type blockFinder struct {
	it         *iterator
	descending bool
	// A block needs one of the marks in each of the choices.
	choices [][]key
}

func (v View) withBlockFinder(q HistoryQuery, use func(*blockFinder) error) error {
	f := &blockFinder{descending: q.Descending}
	if q.Actor != "" {
		f.choices = append(f.choices, []key{senderMarks(nil, q.Actor), senderMarks(nil, senderOf(q.Actor))})
	}
	if q.Types != nil {
		var marks []key
		for _, kind := range q.Types {
			marks = append(marks, typeMarks(nil, kind))
		}
		f.choices = append(f.choices, marks)
	}
	if f.choices == nil {
		return use(f)
	}
	return v.iterate(nil, nil, func(it *iterator) error {
		f.it = it
		return use(f)
	})
}

// next returns the first such block from one on, in the query's order.
func (f *blockFinder) next(block uint64) (next uint64, found bool) {
	for agreed, i := 0, 0; agreed < len(f.choices); i = (i + 1) % len(f.choices) {
		if next, found = f.nearest(f.choices[i], block); !found {
			return 0, false
		}
		if agreed++; next != block {
			block, agreed = next, 1
		}
	}
	return block, true
}

func (f *blockFinder) nearest(marks []key, block uint64) (nearest uint64, found bool) {
	if !f.descending {
		nearest = math.MaxUint64
	}
	for _, mark := range marks {
		if f.descending {
			if f.it.SetBounds(mark, mark.fork().position(block+1)); f.it.Last() {
				nearest, found = max(nearest, trailingPosition(f.it.Key())), true
			}
		} else if f.it.SetBounds(mark.fork().position(block), mark.end()); f.it.First() {
			nearest, found = min(nearest, trailingPosition(f.it.Key())), true
		}
	}
	return nearest, found
}
