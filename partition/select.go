package partition

import (
	"fmt"
	"slices"
	"time"
)

// Select reads a selection. An unknown key, a value that its dimension cannot
// read or does not list, and an inverted range are errors. Times outside start
// and end are not: they may have landed before an amendment.
func (d *Definition) Select(s Selection) (Filter, error) { return d.SelectLanded(s, nil) }

// SelectLanded is [Definition.Select] for reading what has landed: a value that
// a static list no longer has is accepted if landed reports it.
func (d *Definition) SelectLanded(s Selection, landed func(dim *Dimension, value string) bool) (Filter, error) {
	filter, used := make(Filter, len(d.dims)), 0
	for i, dim := range d.dims {
		c, given := s[dim.name]
		if !given {
			continue
		}
		used++
		var err error
		if filter[i], err = dim.match(c, d.now, landed); err != nil {
			return nil, dim.fail(err)
		}
	}
	if used < len(s) {
		names := s.names()
		return nil, d.unknownKey(names[slices.IndexFunc(names, func(name string) bool { return d.Index(name) < 0 })])
	}
	return filter, nil
}

func (d *Definition) unknownKey(name string) error {
	if len(d.dims) == 0 {
		return fmt.Errorf("unknown key %s; the artifact is unpartitioned", quote(name))
	}
	return fmt.Errorf("unknown key %s; the keys are %s", quote(name), d)
}

func (d *Dimension) match(c Constraint, now time.Time, landed func(*Dimension, string) bool) (Match, error) {
	if err := c.check(); err != nil {
		return Match{}, err
	}
	switch {
	case d.time != nil && c.isRange():
		return d.time.matchRange(c, now)
	case d.time != nil:
		return d.time.matchValues(c.Values, now)
	case d.position != nil && c.isRange():
		return d.matchListedRange(c)
	case c.isRange():
		m := Match{From: c.From, To: c.To, Bytewise: d.bytewise}
		if c.From != "" && c.To != "" && m.compare(c.From, c.To) > 0 {
			return Match{}, inverted(c)
		}
		return m, nil
	}
	for _, text := range c.Values {
		if err := d.allows(Coord{Text: text}); err != nil && (landed == nil || !landed(d, text)) {
			return Match{}, err
		}
	}
	return Match{Values: sortedSet(c.Values)}, nil
}

// sortedSet returns texts sorted and distinct, without changing them.
func sortedSet(texts []string) []string {
	if len(texts) > 1 {
		texts = slices.Clone(texts)
		slices.Sort(texts)
	}
	return slices.Compact(texts)
}

func inverted(c Constraint) error {
	return fmt.Errorf("the range is inverted: %s comes after %s", quote(c.From), quote(c.To))
}

func (d *Dimension) matchListedRange(c Constraint) (Match, error) {
	ends := [2]int{0, len(d.spec.Keys) - 1}
	for i, text := range [2]string{c.From, c.To} {
		if text == "" {
			continue
		}
		position, found := d.position[text]
		if !found {
			return Match{}, d.allows(Coord{Text: text})
		}
		ends[i] = position
	}
	if ends[0] > ends[1] {
		return Match{}, fmt.Errorf("%w in the declared order", inverted(c))
	}
	return Match{Values: sortedSet(d.spec.Keys[ends[0] : ends[1]+1])}, nil
}

func (t *timeline) matchValues(texts []string, now time.Time) (Match, error) {
	starts := make([]interval, 0, 1)
	for _, text := range texts {
		r, err := t.startsOf(text, now)
		if err != nil {
			return Match{}, err
		}
		starts = append(starts, r)
	}
	return Match{Spans: toSpans(merged(starts))}, nil
}

// startsOf returns the instants at which the windows that one value selects
// begin: a single one, unless a week or a month is asked of a finer grid.
func (t *timeline) startsOf(text string, now time.Time) (interval, error) {
	if isRelative(text) {
		return t.relativeStarts(text, now)
	}
	at, s, err := t.read(text)
	if err != nil {
		return interval{}, err
	}
	if s.unit >= unitWeek && t.kind != Month && (t.kind != Week || s.unit == unitMonth) {
		return interval{at, t.periodEnd(at, s)}, nil
	}
	if t.kind == Hour && s.unit == unitDay {
		return interval{}, fmt.Errorf("%s is a date, not an hour; for all its hours, give it as both ends of a range", quote(text))
	}
	_, start, err := t.holding(text, at, t.kind == Hour)
	return interval{start, start + 1}, err
}

func (t *timeline) matchRange(c Constraint, now time.Time) (Match, error) {
	from, to := minInstant, maxInstant
	if c.To != "" {
		period, err := t.period(c.To, now)
		if err != nil {
			return Match{}, err
		}
		to = min(to, period.hi)
	}
	if c.From != "" {
		period, err := t.period(c.From, now)
		if err != nil {
			return Match{}, err
		}
		if period.lo >= to {
			return Match{}, inverted(c)
		}
		from = max(from+1, t.grid.whole.start(t.grid.whole.floor(period.lo)))
	}
	return Match{Spans: toSpans(intervals{}.add(interval{from, to}))}, nil
}

// period returns the stretch of time that one end of a range names.
func (t *timeline) period(text string, now time.Time) (interval, error) {
	if isRelative(text) {
		return t.relative(text, now)
	}
	at, s, err := t.read(text)
	if err != nil {
		return interval{}, err
	}
	return interval{at, t.periodEnd(at, s)}, nil
}

// periodEnd returns the instant at which the period that was spelled is over.
func (t *timeline) periodEnd(at int64, s spelling) int64 {
	if s.unit < unitDay {
		return at + int64(s.unit)
	}
	return t.zone.reach(s.end())
}

func toSpans(instants intervals) []Window {
	spans := make([]Window, len(instants))
	for i, r := range instants {
		spans[i] = Window{toTime(r.lo), toTime(r.hi)}
	}
	return spans
}

func fromSpans(spans []Window) intervals {
	instants := make(intervals, len(spans))
	for i, span := range spans {
		instants[i] = interval{span.Start.UnixMicro(), span.End.UnixMicro()}
	}
	return instants
}
