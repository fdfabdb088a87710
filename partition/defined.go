package partition

import "slices"

// A horizon says how far towards the future a time dimension reaches.
type horizon int

const (
	untilEndOrNow horizon = iota // at end if declared, or else with the running window
	untilAsked                   // only where the filter or end says, however far ahead
	untilNow                     // with the running window, even before end
	untilEnded                   // with the last window to have ended, even before end
)

// Defined returns the partitions that should exist, as far as f takes them:
// the product of the static and dynamic keys, the string values that f lists or
// else those seen so far, and the windows from start (or else the range asked
// for, or the first one landed) to end or else the running one, apart from
// those that have expired.
func (d *Definition) Defined(f Filter, w World) (*Space, error) {
	return d.defined(f, nil, w)
}

// Asked is [Definition.Defined] with every window that f asks for, however far ahead it lies.
func (d *Definition) Asked(f Filter, w World) (*Space, error) {
	return d.defined(f, slices.Repeat([]horizon{untilAsked}, len(d.dims)), w)
}

func (d *Definition) defined(f Filter, horizons []horizon, w World) (*Space, error) {
	s, err := d.space([]Filter{f}, horizons, w)
	if err != nil {
		return nil, err
	}
	return s.unexpired(), nil
}

// space builds the union of several filters. horizons is by dimension, or nil.
func (d *Definition) space(union []Filter, horizons []horizon, w World) (*Space, error) {
	s := &Space{def: d, now: w.Now().UnixMicro(), texts: make([]*Members, len(d.dims))}
	for i, dim := range d.dims {
		var err error
		if s.texts[i], err = dim.universe(union, i, w); err != nil {
			return nil, err
		}
	}
	s.setScope(func(int) scope { return requiredSpans })
	for _, f := range union {
		b := make(box, len(d.dims))
		for i, dim := range d.dims {
			b[i] = s.ordinals(i, f.at(i))
			if dim.time == nil || len(b[i]) == 0 {
				continue
			}
			h := untilEndOrNow
			if horizons != nil {
				h = horizons[i]
			}
			expected, err := dim.expected(f.at(i), h, s.now, w)
			if err != nil {
				return nil, err
			}
			b[i] = b[i].intersect(intervals{expected})
		}
		s.add(b)
	}
	return s, nil
}

// universe returns the values among which the filters choose for dimension i.
func (d *Dimension) universe(union []Filter, i int, w World) (*Members, error) {
	switch {
	case d.time != nil:
		return nil, nil
	case d.Kind() == Static:
		return d.members, nil
	case d.Kind() == String && len(union) == 1 && union[0].at(i).Values != nil:
		return &Members{keys: inKeyOrder(union[0][i].Values)}, nil
	}
	var known *Members
	if d.Kind() == Dynamic && len(union) > 0 || slices.ContainsFunc(union, func(f Filter) bool { return f.at(i).Values == nil }) {
		var err error
		if known, err = w.Members(d); err != nil {
			return nil, d.fail(err)
		}
	}
	var selected []Member
	for _, f := range union {
		for _, text := range f.at(i).Values {
			if d.Kind() == String && !known.Has(text) {
				selected = append(selected, Member{Key: text})
			}
		}
	}
	if selected != nil {
		return known.With(selected...), nil
	}
	return known.orEmpty(), nil
}

// expected returns the windows that are defined for a question with the match m.
func (d *Dimension) expected(m Match, h horizon, now int64, w World) (interval, error) {
	t, r := d.time, d.time.bounds
	if !t.hasStart && (m.Spans == nil || !m.Spans[0].Start.After(MinTime)) {
		first, landed, err := w.FirstLanded(d)
		if err != nil {
			return interval{}, d.fail(err)
		}
		if !landed {
			return interval{}, nil
		}
		r.lo = max(r.lo, t.grid.ceil(first.UnixMicro()))
	}
	switch {
	case h == untilNow, h == untilEndOrNow && !t.hasEnd:
		r.hi = min(r.hi, t.grid.floor(now)+1)
	case h == untilEnded:
		r.hi = min(r.hi, t.grid.endingAfter(now))
	}
	return r, nil
}

// ordinals returns the values of dimension i that m takes.
func (s *Space) ordinals(i int, m Match) (taken intervals) {
	if t := s.def.dims[i].time; t != nil {
		if m.Spans == nil {
			return intervals{t.bounds}
		}
		for _, span := range m.Spans {
			taken = taken.add(interval{t.grid.ceil(span.Start.UnixMicro()), t.grid.ceil(span.End.UnixMicro())})
		}
		return taken
	}
	keys := s.texts[i].keys
	if m.Values == nil && (m.All() || s.def.dims[i].Kind() != Static) {
		return m.rangeAmong(keys)
	}
	if m.Values != nil {
		keys = m.Values
	}
	within := Match{From: m.From, To: m.To, Bytewise: m.Bytewise}
	for _, text := range keys {
		if n, found := s.locate(i, Coord{Text: text}); found && within.Contains(Coord{Text: text}) {
			taken = append(taken, interval{n, n + 1})
		}
	}
	return merged(taken)
}
