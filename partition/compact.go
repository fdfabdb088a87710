package partition

import (
	"strconv"
	"strings"
)

// Block is a number of partitions, written as one selection.
type Block struct {
	Where Selection `json:"where"`
	Count int64     `json:"count"`
	names []string  // in canonical order
}

// String gives "date=2026-08-01..2026-08-05 region=us,eu", each key as
// [ParseArgs] reads it.
func (b Block) String() string {
	args := make([]string, len(b.names))
	for i, name := range b.names {
		args[i] = name + "=" + b.Where[name].String()
	}
	return strings.Join(args, " ")
}

// Compactor describes many partitions in few blocks. It joins neighbouring
// values of the first key into ranges, and then lists the values of the last
// key that share a range. Its memory grows with the ranges, not the partitions.
type Compactor struct {
	def       *Definition
	stretches []*stretch
	open      map[string]*stretch // by the keys after the first
	opened    int                 // how many stretches have entered open
	current   *Coord              // the last value of the first key, which stretches share
}

// A stretch is partitions that differ only in neighbouring values of the first key.
type stretch struct {
	first, last *Coord
	rest        string // the other keys, as identify joins them
	count       int64
}

// Compactor returns an empty Compactor.
func (d *Definition) Compactor() *Compactor { return &Compactor{def: d, open: map[string]*stretch{}} }

// Add takes the next partition in key order. It needs its windows.
func (c *Compactor) Add(k Key) {
	if len(k) == 0 {
		c.stretches = []*stretch{{count: 1}}
		return
	}
	if c.current == nil || c.current.Text != k[0].Text {
		// The stretches that began at the previous value can be continued only from here on.
		for _, s := range c.stretches[c.opened:] {
			c.open[s.rest] = s
		}
		c.current, c.opened = new(k[0]), len(c.stretches)
	}
	rest := identify(k[1:])
	s := c.open[rest]
	if s == nil || !c.def.dims[0].follows(*s.last, k[0]) {
		s = &stretch{first: c.current, rest: rest}
		c.stretches = append(c.stretches, s)
	}
	s.last = c.current
	s.count++
}

// Blocks returns disjoint blocks that together select what was added, in the
// order of their first partitions.
func (c *Compactor) Blocks() (blocks []Block) {
	names, shared := c.def.Schema().Names(), map[string]int{}
	var first Key
	for _, s := range c.stretches {
		first = c.appendFirst(first[:0], s)
		if last := len(first) - 1; last > 0 {
			id := identify(first[:last]) + s.last.Text
			if i, found := shared[id]; found {
				b, value := &blocks[i], first[last]
				b.Where[value.Name] = Constraint{Values: append(b.Where[value.Name].Values, value.Text)}
				b.Count += s.count
				continue
			}
			shared[id] = len(blocks)
		}
		b := Block{Where: first.Selection(), Count: s.count, names: names}
		if s.count > 1 {
			b.Where[s.last.Name] = Constraint{From: s.first.Text, To: s.last.Text}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// appendFirst appends the names and text of a stretch's first partition.
func (c *Compactor) appendFirst(key Key, s *stretch) Key {
	if s.first == nil {
		return key
	}
	key, rest := append(key, *s.first), s.rest
	for _, dim := range c.def.dims[1:] {
		digits, after, _ := strings.Cut(rest, ":")
		length, _ := strconv.Atoi(digits) // identify wrote these digits.
		key, rest = append(key, Coord{Name: dim.Name(), Text: after[:length]}), after[length:]
	}
	return key
}

// identify joins values so that different ones never give the same text.
func identify(coords []Coord) string {
	var id []byte
	for _, c := range coords {
		id = append(append(strconv.AppendInt(id, int64(len(c.Text)), 10), ':'), c.Text...)
	}
	return string(id)
}
