package partition

import (
	"fmt"
	"math"
	"slices"
	"sort"
)

// TableSpec says how to lay a space out as a [Table].
type TableSpec struct {
	// Bucket is Hour, Day, Week, Month or Year. By default it is the finest that
	// fits MaxColumns.
	Bucket Kind
	// By is the key that goes down. By default it is the first that does not go across.
	By string
	// MaxColumns and MaxRows must be positive. Rows hold several values where
	// there are more values than MaxRows.
	MaxColumns, MaxRows int
}

// Table lays a space out with its first time key across and one other key down.
// Without such a key, Columns or Rows is empty and index 0 stands for everything.
// A Table is not safe for concurrent use.
type Table struct {
	Across, By    string // key names
	Bucket        Kind   // what a column spans; empty for an even share of the windows
	Columns, Rows []Band

	space, admitted *Space
	down            int     // the dimension of the rows
	ended           []int64 // by dimension: the ordinals below this have ended
	// The latest key that was placed. Keys in order share most of their values.
	placed      Key
	ordinals    []int64
	exact       []bool
	row, column int
}

// Table lays the space out. Its cost depends on the number of bands alone.
func (s *Space) Table(spec TableSpec) (t *Table, err error) {
	dims := s.def.dims
	t = &Table{space: s, admitted: s.WithOptional(), ended: slices.Repeat([]int64{math.MaxInt64}, len(dims))}
	for i, dim := range dims {
		if dim.time != nil {
			t.ended[i] = dim.time.grid.endingAfter(s.now)
		}
	}
	switch {
	case spec.MaxColumns < 1 || spec.MaxRows < 1:
		return nil, fmt.Errorf("a table needs at least one column and one row, not %d and %d", spec.MaxColumns, spec.MaxRows)
	case spec.Bucket != "" && !slices.Contains(buckets, spec.Bucket):
		return nil, fmt.Errorf("bucket: %s is not one of hour, day, week, month and year", quote(string(spec.Bucket)))
	case s.clock() != nil:
		t.Across, t.down = dims[0].name, 1
		if t.Columns, t.Bucket, err = s.timeBands(spec.Bucket, spec.MaxColumns); err != nil {
			return nil, err
		}
	case spec.Bucket != "":
		return nil, fmt.Errorf("bucket: there is no time key to group; the keys are %s", s.def)
	}
	if spec.By != "" {
		if t.down = s.def.Index(spec.By); t.down < 0 {
			return nil, fmt.Errorf("by: %w", s.def.unknownKey(spec.By))
		}
	}
	if t.down < len(dims) {
		t.By, t.Rows = dims[t.down].name, s.evenBands(t.down, spec.MaxRows)
	}
	return t, nil
}

// Clone returns a table for another goroutine to place partitions in.
func (t *Table) Clone() *Table {
	clone := *t
	clone.placed = nil
	return &clone
}

// Count returns how many partitions a cell has, and how many of them have ended.
func (t *Table) Count(row, column int) (defined, ended int64) {
	cell := t.Within(row, column)
	return cell.Count(), cell.Ended(toTime(t.space.now)).Count()
}

// Within returns the partitions of one cell.
func (t *Table) Within(row, column int) *Space {
	return t.space.within(func(i int) (intervals, bool) {
		r := interval{math.MinInt64, math.MaxInt64}
		if i == 0 && len(t.Columns) > 0 {
			r = t.Columns[column].ordinals
		}
		if i == t.down && len(t.Rows) > 0 {
			r = r.clip(t.Rows[row].ordinals)
		}
		return intervals{}.add(r), i == 0 || i == t.down
	})
}

// Cell is the place of a partition in a [Table].
type Cell struct {
	Row, Column int
	Ended       bool // all its windows have
	// Optional marks a partition that the space only admits, and that [Table.Count] leaves out.
	Optional bool
}

// Place finds the cell of a partition, if the space admits it. Of a time
// key it reads only the window's start. It is quickest in key order.
func (t *Table) Place(k Key) (Cell, bool) {
	if len(k) != len(t.ended) {
		return Cell{}, false
	}
	first := t.placed == nil
	if first {
		t.placed, t.ordinals, t.exact = make(Key, len(k)), make([]int64, len(k)), make([]bool, len(k))
	}
	ended, exact := true, true
	for i := range k {
		if first || k[i].Text != t.placed[i].Text || !k[i].Window.Start.Equal(t.placed[i].Window.Start) {
			t.move(i, &k[i])
		}
		ended, exact = ended && t.ordinals[i] < t.ended[i], exact && t.exact[i]
	}
	if !exact || !t.space.inBox(t.ordinals) {
		return Cell{}, false
	}
	optional := !t.space.scheduled(t.ordinals)
	if optional && !t.admitted.scheduled(t.ordinals) {
		return Cell{}, false
	}
	return Cell{t.row, t.column, ended, optional}, true
}

// move notes a new value of dimension i.
func (t *Table) move(i int, c *Coord) {
	t.placed[i] = *c
	if next := t.ordinals[i] + 1; t.space.valueIs(i, next, c) {
		t.ordinals[i], t.exact[i] = next, true
	} else {
		t.ordinals[i], t.exact[i] = t.space.locate(i, *c)
	}
	if i == 0 {
		t.column = findBand(t.Columns, t.column, t.ordinals[i])
	}
	if i == t.down {
		t.row = findBand(t.Rows, t.row, t.ordinals[i])
	}
}

// valueIs reports whether value n of dimension i is c, which costs less than a search.
func (s *Space) valueIs(i int, n int64, c *Coord) bool {
	if t := s.def.dims[i].time; t != nil {
		return t.bounds.contains(n) && t.grid.start(n) == c.Window.Start.UnixMicro()
	}
	return n < int64(s.texts[i].Len()) && s.texts[i].keys[n] == c.Text
}

// findBand returns the band that holds n, trying the likely one first.
func findBand(bands []Band, likely int, n int64) int {
	if likely < len(bands) && bands[likely].ordinals.contains(n) {
		return likely
	}
	return sort.Search(len(bands), func(i int) bool { return bands[i].ordinals.hi > n })
}
