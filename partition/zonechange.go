package partition

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Updated returns rules that are r before cut and newer after it, except that
// each of the kept windows stays as it is under r.
func (r *ZoneRules) Updated(newer *ZoneRules, cut time.Time, kept []Window) *ZoneRules {
	if r.isUTC() { // Its keys have no offset in their text, so they could not show one.
		return r
	}
	old := []interval{{firstEraStart, ceilDiv(cut.UnixMicro()+1, hour) * hour}}
	for _, w := range kept {
		// Within this margin, the newer clock could reach the time of either end first.
		margin := func(t int64) int64 { return abs(r.table().offsetAt(t) - newer.table().offsetAt(t)) }
		start, end := w.Start.UnixMicro(), w.End.UnixMicro()
		old = append(old, interval{floorDiv(start-margin(start), hour) * hour, ceilDiv(end+max(margin(end), 1), hour) * hour})
	}
	updated, reached := new(ZoneRules), int64(firstEraStart)
	for _, stretch := range merged(old) {
		updated.copyFrom(newer, interval{reached, stretch.lo})
		updated.copyFrom(r, stretch)
		reached = stretch.hi
	}
	updated.copyFrom(newer, interval{reached, math.MaxInt64})
	return updated
}

// An Observation is what one window that was worked out earlier shows of the
// rules then in force: the offset at its start or end.
type Observation struct {
	at, offset int64
	isEnd      bool
}

// Holds reports whether c, whose End may be unknown, is a window of the time
// dimension, with that text. Start, end and skip do not matter.
func (d *Dimension) Holds(c Coord) bool {
	g, start := d.time.grid.whole, c.Window.Start.UnixMicro()
	n, exact := g.at(start)
	return exact && d.time.text(start, c.Text) == c.Text && (c.Window.IsZero() || g.start(n+1) == c.Window.End.UnixMicro())
}

// Observe works out the offsets under which a time dimension had the window c,
// whose End may be unknown. The dimension's own rules are the first guess.
func (d *Dimension) Observe(c Coord) []Observation {
	t, start, end := d.time, c.Window.Start.UnixMicro(), c.Window.End.UnixMicro()
	offset, found := t.zone.offsetAt(start), d.Holds(Coord{Text: c.Text, Window: Window{Start: c.Window.Start}})
	if !found {
		if offset, found = t.offsetThatWrites(start, c.Text); !found {
			return nil
		}
	}
	seen := []Observation{{at: start, offset: offset}}
	switch p := t.grid.whole.pattern; {
	case t.kind == Interval:
		// Its windows count from its start, which other rules place at another instant.
		origin, _ := t.readBound(d.spec.Start) // The dimension has loaded, so its start can be read.
		step := p.(every).step
		if shift := floorMod(origin-start+step/2, step) - step/2; shift%minute == 0 && abs(shift) <= day {
			seen = append(seen, Observation{at: floorDiv(origin-shift, second) * second, offset: t.zone.offsetAt(origin) + shift})
		}
		seen[0].at = floorDiv(start, second) * second
	case c.Window.IsZero():
	case d.Holds(c):
		seen = append(seen, Observation{end, t.zone.offsetAt(end), true})
	default:
		if atEnd := p.tick(p.rank(start+offset+1)) - end; abs(atEnd-offset) <= maxClockChange {
			seen = append(seen, Observation{end, atEnd, true})
		}
	}
	return seen
}

const (
	// Zones have been whole quarters of an hour from UTC since 1979.
	offsetStep = 15 * minute
	// maxClockChange is the most that clocks are taken to move within one window.
	maxClockChange = 3 * hour
	// Observations up to a long month apart are taken to be of neighbouring windows.
	maxObservationGap = 32 * day
)

// offsetThatWrites finds the offset, nearest to the zone's own, under which a
// window with this text begins at start.
func (t *timeline) offsetThatWrites(start int64, text string) (int64, bool) {
	p, own := t.grid.whole.pattern, t.zone.offsetAt(start)
	for distance := int64(0); distance <= day; distance += offsetStep {
		for _, offset := range [...]int64{own - distance, own + distance} {
			if t.kind != Interval && p.tick(p.rank(start+offset)) != start+offset {
				continue
			}
			local := time.UnixMicro(start).In(time.FixedZone("", int(offset/second)))
			if abs(offset) < day && string(t.format.appendText(nil, local)) == text {
				return offset, true
			}
		}
	}
	return 0, false
}

// Corrected returns r with the observed offsets. Between neighbouring
// observations that r contradicts, their offsets hold too; elsewhere r does. Of
// two that contradict each other, a start counts before an end, and otherwise
// the later in the list.
func (r *ZoneRules) Corrected(observations []Observation) *ZoneRules {
	points, own := consistent(observations), r.table()
	contradicted := func(i int) bool { return i < len(points) && points[i].offset != own.offsetAt(points[i].at) }
	corrected, reached := new(ZoneRules), int64(firstEraStart)
	for i, p := range points {
		if !contradicted(i) {
			continue
		}
		before := own.offsetAt(p.at)
		bridged := i > 0 && contradicted(i-1) && p.at-points[i-1].at <= maxObservationGap
		if bridged {
			before = points[i-1].offset
		}
		// The offset begins early enough that the clock cannot have reached this time before.
		from := p.at - abs(p.offset-before)
		if from < reached || i > 0 && from <= points[i-1].at {
			from = p.at
		}
		if !bridged {
			corrected.copyFrom(r, interval{reached, from})
		}
		corrected.change(from, p.offset)
		if reached = p.at + abs(p.offset-own.offsetAt(p.at)); i+1 < len(points) {
			reached = min(reached, points[i+1].at)
		}
	}
	corrected.copyFrom(r, interval{reached, math.MaxInt64})
	return corrected
}

// consistent sorts observations by time, and drops each that a stronger one
// contradicts, by giving the same instant or the same clock time another offset.
func consistent(observations []Observation) (kept []Observation) {
	instants, walls := map[int64]bool{}, map[int64]bool{}
	for _, ends := range [...]bool{false, true} {
		for _, o := range slices.Backward(observations) {
			// Two starts may have one clock time: those of a repeated hour do.
			if o.isEnd == ends && !instants[o.at] && (!ends || !walls[o.at+o.offset]) {
				instants[o.at], walls[o.at+o.offset], kept = true, true, append(kept, o)
			}
		}
	}
	slices.SortFunc(kept, func(a, b Observation) int { return cmp.Compare(a.at, b.at) })
	return kept
}

func abs(n int64) int64 { return max(n, -n) }
