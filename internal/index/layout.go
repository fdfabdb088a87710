package index

import (
	"bytes"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/partledger/partledger/partition"
)

// layout says how an artifact's partitions are written as keys: one column
// for each dimension. It depends on the schema's text alone, never on a grid
// or a time zone.
type layout []column

// column sorts times by their start, static keys in the order that they were
// first declared, and all else by [partition.CompareText].
type column struct {
	name   string
	isTime bool
	ranks  map[string]uint64
	// amended ranks the encoded values, if an amendment has ordered them otherwise than their rows.
	amended map[string]int
	// filedByValue is set for a key that has been static or dynamic since its first row.
	filedByValue bool
	// moved gives the start under which a time is filed, where that is not its own.
	moved map[movedFrom]time.Time
}

// newLayout keeps the order of an inherited layout, whose rows are stored already.
func newLayout(schema partition.Schema, inherited layout) layout {
	l := make(layout, len(schema))
	for i, name := range schema.Names() {
		spec := schema[name]
		l[i] = column{name: name, isTime: spec.Kind.IsTime(), filedByValue: spec.Kind == partition.Static || spec.Kind == partition.Dynamic}
		switch {
		case inherited != nil:
			l[i].ranks, l[i].filedByValue = maps.Clone(inherited[i].ranks), inherited[i].filedByValue
		case spec.Kind == partition.Static:
			l[i].ranks = map[string]uint64{}
		}
		for _, value := range spec.Keys {
			if ranks := l[i].ranks; ranks != nil && ranks[value] == 0 {
				ranks[value] = uint64(len(ranks)) + 1
			}
		}
		l[i].amended = l[i].amendedOrder(spec.Keys)
	}
	return l
}

func (l layout) index(name string) int {
	return slices.IndexFunc(l, func(c column) bool { return c.name == name })
}

func (c *column) append(k key, coord *partition.Coord) key {
	if c.isTime {
		if c.moved != nil {
			if start, moved := c.moved[movedFrom{coord.Text, coord.Window.Start.UnixMicro()}]; moved {
				return k.time(start)
			}
		}
		return k.time(coord.Window.Start)
	}
	return c.appendText(k, coord.Text)
}

func (c *column) appendText(k key, text string) key {
	if c.ranks != nil {
		k = k.digits(c.ranks[text], rankWidth)
	}
	return k.value(text)
}

// width returns the length of the column's value at the start of encoded.
func (c *column) width(encoded []byte) int {
	if c.isTime {
		return timeWidth
	}
	return bytes.IndexByte(encoded, textEnd) + 1
}

func (l layout) append(k key, coords partition.Key) key {
	for i := range l {
		k = l[i].append(k, &coords[i])
	}
	return k
}

// offset is where a column begins in an encoded partition.
func (l layout) offset(encoded []byte, column int) (offset int) {
	for i := range column {
		offset += l[i].width(encoded[offset:])
	}
	return offset
}

// value is one column of an encoded partition.
func (l layout) value(encoded []byte, column int) []byte {
	encoded = encoded[l.offset(encoded, column):]
	return encoded[:l[column].width(encoded)]
}

// keyReader reads one encoded partition after another into the same key.
type keyReader struct {
	layout layout
	coords partition.Key
	// first is the first column as it was last read, which in key order it mostly still is.
	first []byte
	// texts is what the texts are cut from, which spares allocating each.
	texts strings.Builder
	text  []byte
}

func (l layout) reader() *keyReader {
	r := &keyReader{layout: l, coords: make(partition.Key, len(l))}
	for i := range l {
		r.coords[i].Name = l[i].name
	}
	return r
}

// read gives text keys their text, and time keys only their window's start.
func (r *keyReader) read(encoded []byte) partition.Key {
	for i := range r.layout {
		c := &r.layout[i]
		value := encoded[:c.width(encoded)]
		if encoded = encoded[len(value):]; i == 0 {
			if bytes.Equal(value, r.first) {
				continue
			}
			r.first = append(r.first[:0], value...)
		}
		if c.isTime {
			r.coords[i].Window.Start = readTime(value)
			continue
		}
		if c.ranks != nil {
			value = value[rankWidth:]
		}
		r.text = appendValue(r.text[:0], value)
		if r.texts.Cap()-r.texts.Len() < len(r.text) {
			size := min(2*r.texts.Cap(), 4<<10)
			r.texts.Reset()
			r.texts.Grow(size + len(r.text))
		}
		r.texts.Write(r.text)
		r.coords[i].Text = r.texts.String()[r.texts.Len()-len(r.text):]
	}
	return r.coords
}

// keyRange is the encoded values from low up to, not including, high.
type keyRange struct{ low, high key }

// plan is a filter in encoded form: for each column, sorted ranges, or nil for any value.
type plan struct {
	layout layout
	ranges [][]keyRange
	// exact counts the leading columns that take one value only; lastExact says whether the last column is such.
	exact     int
	lastExact bool
	all       bool
}

func (l layout) plan(filter partition.Filter) *plan {
	p := &plan{layout: l, ranges: make([][]keyRange, len(l)), all: true}
	for i, match := range filter {
		if match.All() {
			continue
		}
		p.all, p.ranges[i] = false, l[i].ranges(match)
		one := len(p.ranges[i]) == 1 && (match.Values != nil || isInstant(match.Spans))
		if p.lastExact = one && i == len(l)-1; one && p.exact == i {
			p.exact++
		}
	}
	return p
}

func isInstant(ranges []partition.Window) bool {
	return len(ranges) == 1 && ranges[0].End.UnixMicro()-ranges[0].Start.UnixMicro() == 1
}

func (c *column) ranges(match partition.Match) []keyRange {
	ranges := make([]keyRange, 0, max(len(match.Spans), len(match.Values)))
	switch {
	case match.Spans != nil:
		for _, window := range match.Spans {
			ranges = append(ranges, keyRange{make(key, 0, timeWidth).time(window.Start), make(key, 0, timeWidth).time(window.End)})
		}
	case match.Values != nil:
		for _, value := range match.Values {
			if coord := (partition.Coord{Text: value}); match.Contains(coord) {
				low := c.append(make(key, 0, len(value)+rankWidth+1), &coord)
				ranges = append(ranges, keyRange{low, low.end()})
			}
		}
		slices.SortFunc(ranges, func(a, b keyRange) int { return bytes.Compare(a.low, b.low) })
	default:
		// Rows do not lie in the order of a bytewise range, so that takes them all.
		whole := keyRange{key{textEnd}, key{0xFF}} // No UTF-8 text holds the byte 0xFF.
		if match.From != "" && !match.Bytewise {
			whole.low = key{}.value(match.From)
		}
		if match.To != "" && !match.Bytewise {
			whole.high = key{}.value(match.To).end()
		}
		ranges = append(ranges, whole)
	}
	return ranges
}

// single reports whether the plan names exactly one partition.
func (p *plan) single() bool { return p.exact == len(p.layout) }

// contiguous reports whether the plan takes everything within its bounds.
func (p *plan) contiguous() bool {
	narrowed := func(ranges []keyRange) bool { return ranges != nil }
	return p.single() || (p.ranges[p.exact] == nil || len(p.ranges[p.exact]) == 1) && !slices.ContainsFunc(p.ranges[p.exact+1:], narrowed)
}

// withoutLast splits a plan that takes one value of the last key, such as one
// region over a year, whose partitions lie far apart in key order. Otherwise rest is nil.
func (p *plan) withoutLast() (value key, rest *plan) {
	last := len(p.layout) - 1
	if !p.lastExact || p.single() {
		return nil, nil
	}
	return p.ranges[last][0].low, &plan{layout: p.layout[:last], ranges: p.ranges[:last], exact: p.exact}
}

// prefix appends what every matching partition begins with.
func (p *plan) prefix(k key) key {
	for _, ranges := range p.ranges[:p.exact] {
		k = append(k, ranges[0].low...)
	}
	return k
}

// bounds returns a range of a space's keys that holds every matching partition.
func (p *plan) bounds(space key) (lower, upper key) {
	prefix := p.prefix(space.fork())
	if p.single() || len(p.ranges[p.exact]) == 0 {
		return prefix, prefix.end()
	}
	ranges := p.ranges[p.exact]
	return append(prefix.fork(), ranges[0].low...), append(prefix, ranges[len(ranges)-1].high...)
}

// mismatch finds the first column of an encoded partition that the plan does
// not take: its ranges, its offset, and how many of the ranges lie below the
// value. It returns nil ranges for a match.
func (p *plan) mismatch(encoded []byte) (ranges []keyRange, offset, below int) {
	if p.all {
		return nil, 0, 0
	}
	for i := range p.layout {
		value := encoded[offset : offset+p.layout[i].width(encoded[offset:])]
		if ranges := p.ranges[i]; ranges != nil {
			below := sort.Search(len(ranges), func(j int) bool { return bytes.Compare(ranges[j].high, value) > 0 })
			if below == len(ranges) || bytes.Compare(ranges[below].low, value) > 0 {
				return ranges, offset, below
			}
		}
		offset += len(value)
	}
	return nil, 0, 0
}

func (p *plan) takes(encoded []byte) bool {
	ranges, _, _ := p.mismatch(encoded)
	return ranges == nil
}
