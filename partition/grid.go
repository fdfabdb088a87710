package partition

import "sort"

// A grid numbers consecutive windows with consecutive ordinals, so counting is
// a subtraction and seeking an addition. It lays a pattern over a zone.
type grid struct {
	pattern pattern
	zone    *zone
	eras    []gridEra // parallel to zone.eras
	// whole is the grid before days were skipped, which knows where a window
	// ends. Where nothing is skipped it is the grid itself.
	whole *grid
	// all is the ordinals whose windows can be written with four-digit years.
	all interval
}

// gridEra ties the first window of an era to its tick.
type gridEra struct{ ordinal, rank int64 }

// newGrid lays p over z. A grid that follows the clock ticks whenever the
// clock matches: twice in a repeated hour, and not in a gap. Any other grid
// ticks once for each match: at the first reading, or as the gap ends.
func newGrid(p pattern, z *zone, followsClock bool) *grid {
	g := &grid{pattern: p, zone: z, eras: make([]gridEra, len(z.eras))}
	g.whole = g
	reached := z.eras[0].from // the latest wall time so far
	for i := 1; i < len(z.eras); i++ {
		left, begins := z.eras[i].from+z.eras[i-1].offset, z.eras[i].from+z.eras[i].offset
		reached = max(reached, left)
		e := gridEra{ordinal: g.ceil(z.eras[i].from), rank: p.rank(begins)}
		switch {
		case followsClock:
		case begins <= reached:
			e.rank = p.rank(reached)
		case p.rank(reached) < e.rank && p.tick(e.rank) != begins && begins-reached < day:
			e.rank-- // A tick fell in the gap.
		}
		g.eras[i] = e
	}
	g.all = interval{g.ceil(minInstant + day), g.floor(maxInstant - 1)}
	return g
}

// floor returns the last window to begin at or before the instant t.
func (g *grid) floor(t int64) int64 {
	i := g.zone.eraAt(t)
	ticks := g.pattern.rank(t+g.zone.eras[i].offset+1) - g.eras[i].rank
	if i > 0 { // The first era reaches back for ever.
		ticks = max(ticks, 0)
	}
	return g.eras[i].ordinal + ticks - 1
}

// ceil returns the first window to begin at or after the instant t.
func (g *grid) ceil(t int64) int64 { return g.floor(t-1) + 1 }

// start returns the instant at which window n begins.
func (g *grid) start(n int64) int64 {
	i := sort.Search(len(g.eras)-1, func(i int) bool { return g.eras[i+1].ordinal > n })
	e := g.zone.eras[i]
	return max(g.pattern.tick(n-g.eras[i].ordinal+g.eras[i].rank)-e.offset, e.from)
}

// end returns the instant at which window n ends.
func (g *grid) end(n int64) int64 {
	if g.whole != g {
		n = g.whole.floor(g.start(n))
	}
	return g.whole.start(n + 1)
}

func (g *grid) window(n int64) Window { return Window{toTime(g.start(n)), toTime(g.end(n))} }

// starts returns the least span that holds the starts of the windows r.
func (g *grid) starts(r interval) Window {
	return Window{toTime(g.start(r.lo)), toTime(g.start(r.hi-1) + 1)}
}

// at returns the window that begins exactly at the instant t.
func (g *grid) at(t int64) (int64, bool) {
	n := g.floor(t)
	return n, g.start(n) == t
}

// endingAfter returns the first window to end after the instant t.
func (g *grid) endingAfter(t int64) int64 {
	n := g.floor(t)
	if g.whole != g && g.end(n) <= t {
		n++
	}
	return n
}

// without returns g with only the days that kept leaves.
func (g *grid) without(kept *keptDays) *grid {
	skipping := newGrid(kept, g.zone, false)
	skipping.whole = g
	return skipping
}
