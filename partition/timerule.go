package partition

import "fmt"

// A ruler is one side of a time rule: its grid by instant or, where days, weeks
// and months meet each other, by calendar date.
type ruler struct {
	*grid
	dated *zone // the zone whose dates the grid counts; nil when it counts instants
}

// ordinal finds the window of c, unless that day is skipped.
func (r ruler) ordinal(c Coord) (int64, bool) {
	start := c.Window.Start.UnixMicro()
	if r.dated != nil {
		start = floorDiv(r.dated.wall(start), day) * day
	}
	return r.at(start)
}

// match returns the Match that takes the given windows.
func (r ruler) match(windows ...interval) Match {
	spans := make([]Window, 0, len(windows))
	for _, w := range windows {
		switch w = w.clip(r.all); {
		case w.empty():
		case r.dated == nil:
			spans = append(spans, r.starts(w))
		default:
			spans = append(spans, Window{toTime(r.dated.reach(r.start(w.lo))), toTime(r.dated.reach(r.start(w.hi-1) + day))})
		}
	}
	return Match{Spans: spans}
}

// overlapping returns the windows of r that overlap the given windows of other.
func (r ruler) overlapping(other ruler, windows interval) (found intervals) {
	windows = windows.clip(other.all)
	step := windows.hi - windows.lo
	if other.whole != other.grid { // skipped days leave holes between the windows
		step = 1
	}
	for n := windows.lo; n < windows.hi; n += step {
		found = found.add(interval{r.endingAfter(other.start(n)), r.ceil(other.end(n + step - 1))})
	}
	return found
}

// A timeRule relates windows: by overlap, by time_window, or else by equal starts.
type timeRule struct {
	out, in          ruler
	kind             MappingKind
	offset, from, to int64
}

func newTimeRule(output, input *timeline, m *Mapping) (rule, error) {
	r := timeRule{
		out: ruler{grid: output.grid}, in: ruler{grid: input.grid},
		kind: m.Kind, offset: int64(m.Offset), from: int64(m.From), to: int64(m.To),
	}
	if output.dates != nil && input.dates != nil {
		r.out, r.in = ruler{output.dates, output.zone}, ruler{input.dates, input.zone}
	}
	switch m.Kind {
	case MapIdentity:
		if text, ok := holdsWindows(input, output, r.in, r.out); !ok {
			return nil, fmt.Errorf("identity needs every window of the output to be one of the input, but %s is not; use overlap or time_window", text)
		}
	case MapSubset:
		if text, ok := holdsWindows(output, input, r.out, r.in); !ok {
			return nil, fmt.Errorf("subset needs every window of the input to be one of the output, but %s is not", text)
		}
	default: // The other kinds work between any two grids.
	}
	return r, nil
}

// holdsWindows reports whether outer has inner's windows, or at least their
// keys, and otherwise names a window that it lacks. It tries only a sample of them.
func holdsWindows(outer, inner *timeline, outerRuler, innerRuler ruler) (string, bool) {
	for sample := range inner.samples() {
		w := inner.grid.window(sample)
		text := inner.text(w.Start.UnixMicro(), "")
		n, _ := innerRuler.ordinal(Coord{Window: w})
		start := innerRuler.start(n)
		same, exact := outerRuler.at(start)
		sameKey := outerRuler.dated == nil && outer.text(start, text) == text
		if !exact || !sameKey && outerRuler.end(same) != innerRuler.end(n) {
			return text, false
		}
	}
	return "", true
}

func (r timeRule) inputs(output Coord) Match {
	n, ok := r.out.ordinal(output)
	switch {
	case !ok:
		return r.in.match()
	case r.kind == MapOverlap:
		return r.in.match(r.in.overlapping(r.out, interval{n + r.from, n + r.to + 1})...)
	case r.kind == MapTimeWindow:
		read := r.in.floor(r.out.start(n)) + r.offset
		return r.in.match(interval{read, read + 1})
	}
	return r.in.startingAt(r.out.start(n))
}

func (r timeRule) outputs(input Coord) Match {
	n, ok := r.in.ordinal(input)
	switch {
	case !ok || !r.in.all.contains(n-r.offset):
		return r.out.match()
	case r.kind == MapOverlap:
		touched := r.out.overlapping(r.in, interval{n, n + 1})
		for i, w := range touched {
			touched[i] = interval{w.lo - r.to, w.hi - r.from}
		}
		return r.out.match(touched...)
	case r.kind == MapTimeWindow:
		return r.out.match(interval{r.out.ceil(r.in.start(n - r.offset)), r.out.ceil(r.in.start(n - r.offset + 1))})
	}
	return r.out.startingAt(r.in.start(n))
}

// startingAt takes the window that begins at t, if one does.
func (r ruler) startingAt(t int64) Match { return r.match(interval{r.ceil(t), r.floor(t) + 1}) }
