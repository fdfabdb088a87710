package index

import (
	"bytes"
	"cmp"
	"slices"
)

// Rows are stored for good in the order of an artifact's first keys. Where an
// amendment has since ordered a static key otherwise, lists are put in that
// order as they are read, at about two seeks for each value of the key.

// amendedOrder ranks the declared values if their rows lie in another order. Otherwise it returns nil.
func (c *column) amendedOrder(declared []string) map[string]int {
	encoded, order := make([]string, len(declared)), make(map[string]int, len(declared))
	for i, text := range declared {
		encoded[i] = string(c.appendText(nil, text))
		order[encoded[i]] = i - len(declared) // Negative ranks leave the unlisted values last.
	}
	if slices.IsSorted(encoded) {
		return nil
	}
	return order
}

// compare orders two encoded values.
func (c *column) compare(a, b []byte) int {
	return cmp.Or(cmp.Compare(c.amended[string(a)], c.amended[string(b)]), bytes.Compare(a, b))
}

// CompareMarks orders two marks of [View.Partitions] that hold every key.
func (a *Artifact) CompareMarks(x, y []byte) int {
	for i := 0; i < len(a.layout) && a.layout[i:].amended(); i++ {
		c := &a.layout[i]
		xWidth, yWidth := c.width(x), c.width(y)
		if order := c.compare(x[:xWidth], y[:yWidth]); order != 0 {
			return order
		}
		x, y = x[xWidth:], y[yWidth:]
	}
	return bytes.Compare(x, y)
}

func (l layout) amended() bool {
	return slices.ContainsFunc(l, func(c column) bool { return c.amended != nil })
}

// walkInOrder is [View.walk] in key order, whatever amendments there have been.
func (v View) walkInOrder(space key, p *plan, after []byte, descending bool, visit func([]byte, *rows) bool) error {
	if !p.layout[p.exact:].amended() {
		return v.walk(space, p, after, descending, visit)
	}
	return v.withRows(space, func(r *rows) error {
		w := orderedWalk{rows: r, space: space, descending: descending, visit: visit}
		w.within(p, after)
		return nil
	})
}

// orderedWalk takes one value of a key at a time, until the keys that are left lie in order.
type orderedWalk struct {
	rows       *rows
	space      key
	descending bool
	visit      func([]byte, *rows) bool
}

// within visits a plan's partitions from past a mark, and reports whether to go on.
func (w *orderedWalk) within(p *plan, after []byte) bool {
	if !p.layout[p.exact:].amended() {
		return w.walk(p, after, w.descending, w.visit)
	}
	var from []byte
	if after != nil {
		if from = p.layout.value(after, p.exact); !w.within(p.pinned(from), after) {
			return false
		}
	}
	column := &p.layout[p.exact]
	if column.amended == nil {
		for value := w.following(p, from, w.descending); value != nil; value = w.following(p, value, w.descending) {
			if !w.within(p.pinned(value), nil) {
				return false
			}
		}
		return true
	}
	compare := column.compare
	if w.descending {
		compare = func(a, b []byte) int { return column.compare(b, a) }
	}
	var values [][]byte
	for value := w.following(p, nil, false); value != nil; value = w.following(p, value, false) {
		if from == nil || compare(value, from) > 0 {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, compare)
	return !slices.ContainsFunc(values, func(value []byte) bool { return !w.within(p.pinned(value), nil) })
}

// following returns the next stored value of a plan's first open key, or nil. Given nil, it returns the first value.
func (w *orderedWalk) following(p *plan, value []byte, descending bool) (next []byte) {
	var after []byte
	if value != nil {
		if after = append(p.prefix(nil), value...); !descending {
			after = append(after, 0xFF, 0xFF) // No text, rank or time begins with bytes so high.
		}
	}
	w.walk(p, after, descending, func(encoded []byte, _ *rows) bool {
		next = bytes.Clone(p.layout.value(encoded, p.exact))
		return false
	})
	return next
}

func (w *orderedWalk) walk(p *plan, after []byte, descending bool, visit func([]byte, *rows) bool) bool {
	lower, upper := p.bounds(w.space)
	w.rows.it.SetBounds(lower, upper)
	return w.rows.walk(w.space, p, upper, after, descending, visit)
}

// pinned narrows a plan to one value of its first open key.
func (p *plan) pinned(value key) *plan {
	narrowed := &plan{layout: p.layout, ranges: slices.Clone(p.ranges), exact: p.exact + 1}
	narrowed.ranges[p.exact] = []keyRange{{value, value.end()}}
	return narrowed
}
