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
}

// A stretch is partitions that differ only in neighbouring values of the first key.
type stretch struct {
	first Key
	last  Coord
	count int64
}

// Compactor returns an empty Compactor.
func (d *Definition) Compactor() *Compactor { return &Compactor{def: d, open: map[string]*stretch{}} }

// Add takes the next partition in key order. It needs its windows.
func (c *Compactor) Add(k Key) {
	if len(k) == 0 {
		c.stretches = []*stretch{{count: 1}}
		return
	}
	rest := identify(k[1:])
	s := c.open[rest]
	if s == nil || !c.def.dims[0].follows(s.last, k[0]) {
		s = &stretch{first: k.Clone()}
		c.open[rest], c.stretches = s, append(c.stretches, s)
	}
	s.last = k[0]
	s.count++
}

// Blocks returns disjoint blocks that together select what was added, in the
// order of their first partitions.
func (c *Compactor) Blocks() (blocks []Block) {
	names, shared := c.def.Schema().Names(), map[string]int{}
	for _, s := range c.stretches {
		if last := len(s.first) - 1; last > 0 {
			id := identify(s.first[:last]) + s.last.Text
			if i, found := shared[id]; found {
				b, value := &blocks[i], s.first[last]
				b.Where[value.Name] = Constraint{Values: append(b.Where[value.Name].Values, value.Text)}
				b.Count += s.count
				continue
			}
			shared[id] = len(blocks)
		}
		b := Block{Where: s.first.Selection(), Count: s.count, names: names}
		if s.count > 1 {
			b.Where[s.last.Name] = Constraint{From: s.first[0].Text, To: s.last.Text}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// identify joins values so that different ones never give the same text.
func identify(coords []Coord) string {
	var id []byte
	for _, c := range coords {
		id = append(append(strconv.AppendInt(id, int64(len(c.Text)), 10), ':'), c.Text...)
	}
	return string(id)
}
