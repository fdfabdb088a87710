package partition

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
)

// MaxIntervalSeconds bounds the windows of an interval dimension: 100 years.
const MaxIntervalSeconds = 36525 * 86400

// A timeline is the compiled form of a time dimension.
type timeline struct {
	kind   Kind
	zone   *zone
	format format
	grid   *grid
	// dates is the grid on a clock that never changes, where days, weeks and
	// months of different zones meet. It is nil for the finer kinds.
	dates            *grid
	bounds           interval // the windows between start and end
	hasStart, hasEnd bool
	keep             int64 // how long after its end a window expires; 0 for never
	due              deadline
}

func newTimeline(spec Spec, zones Zones) (t *timeline, err error) {
	t = &timeline{kind: spec.Kind}
	if t.zone, err = zones.zone(spec.Timezone); err != nil {
		return nil, err
	}
	if t.format, err = parseFormat(spec.Format, spec.Kind, t.zone); err != nil {
		return nil, err
	}
	if t.keep, err = parseKeep(spec.Keep); err != nil {
		return nil, err
	}
	if t.due, err = t.parseDue(spec, zones); err != nil {
		return nil, err
	}
	start, end := minInstant, maxInstant
	if t.hasStart = spec.Start != ""; t.hasStart {
		if start, err = t.readBound(spec.Start); err != nil {
			return nil, fmt.Errorf("start %w", err)
		}
	}
	if t.hasEnd = spec.End != ""; t.hasEnd {
		if end, err = t.readBound(spec.End); err != nil {
			return nil, fmt.Errorf("end %w", err)
		}
	}
	if err := t.layGrid(spec, start); err != nil {
		return nil, err
	}
	if t.bounds = (interval{t.grid.ceil(start), t.grid.ceil(end)}).clip(t.grid.all); t.bounds.empty() {
		return nil, fmt.Errorf("no window begins between start %s and end %s; end is exclusive, and must be later", quote(spec.Start), quote(spec.End))
	}
	return t, nil
}

func (t *timeline) layGrid(spec Spec, start int64) error {
	if t.kind != Interval && start%second != 0 {
		return fmt.Errorf("start %s has a fraction of a second, but %s windows begin on whole seconds", quote(spec.Start), t.kind)
	}
	switch t.kind {
	case Interval:
		step := math.Round(spec.Seconds * 1e6)
		if !(step >= 1 && spec.Seconds <= MaxIntervalSeconds) || step/1e6 != spec.Seconds {
			return fmt.Errorf(`"seconds" is %v; an interval is a whole number of microseconds, from 0.000001 seconds to 100 years`, spec.Seconds)
		}
		if !t.hasStart {
			return errors.New(`an interval needs a "start" to count from`)
		}
		t.grid = newGrid(every{step: int64(step), phase: floorMod(start, int64(step))}, utc, true)
	case Cron:
		ticks, err := parseCron(spec.Cron)
		if err != nil {
			return err
		}
		t.grid = newGrid(ticks, t.zone, ones(ticks.hours) == 24)
	case Hour:
		t.grid = newGrid(clockPatterns[Hour], t.zone, true)
	default:
		t.grid, t.dates = newGrid(clockPatterns[t.kind], t.zone, false), newGrid(clockPatterns[t.kind], utc, false)
	}
	if len(spec.Skip) > 0 {
		kept, err := parseSkip(spec.Skip)
		if err != nil {
			return err
		}
		t.grid, t.dates = t.grid.without(kept), t.dates.without(kept)
	}
	return nil
}

// sameWindows reports whether both divide time alike, skipped days aside.
func (t *timeline) sameWindows(o *timeline) bool {
	return t.kind == o.kind && reflect.DeepEqual(t.grid.whole.pattern, o.grid.whole.pattern)
}

func (t *timeline) equal(o *timeline) bool {
	return t.kind == o.kind && t.zone.name == o.zone.name && t.format.write == o.format.write &&
		reflect.DeepEqual(t.grid.pattern, o.grid.pattern) && t.bounds == o.bounds && t.keep == o.keep && t.due.text == o.due.text
}

// text writes the key of the window that begins at start. It returns written,
// and allocates nothing, where that is the key already.
func (t *timeline) text(start int64, written string) string {
	var buf [48]byte
	text := t.format.appendText(buf[:0], t.zone.local(start))
	if string(text) == written {
		return written
	}
	return string(text)
}

// spell reads text in the dimension's own format, or else year first.
func (t *timeline) spell(text string) (s spelling, own bool, err error) {
	if t.format.custom {
		if s, ok := t.format.parse(text); ok {
			return s, true, nil
		}
	}
	if s, err = parseSpelling(text); err == nil {
		return s, false, nil
	}
	if t.format.custom && (errors.Is(err, errNotATime) || errors.Is(err, errYearLast)) {
		return s, false, fmt.Errorf("%s is not a real time in the format %s, or written year first", quote(text), quote(t.format.write))
	}
	return s, false, fmt.Errorf("%s %w", quote(text), err)
}

// instant places a spelling in the dimension's zone.
func (t *timeline) instant(s spelling, text string) (int64, error) {
	if s.zoned {
		return s.wall - s.offset, nil
	}
	at, readings := t.zone.instants(s.wall)
	switch {
	case readings == 1 || s.unit >= unitDay:
	case t.kind.isCalendar() && floorMod(s.wall, day) == 0: // midnight means the start of the day
	case readings == 0:
		return 0, fmt.Errorf("%s never happens in %s, where the clocks go forward over it", quote(text), t.zone.name)
	default:
		return 0, fmt.Errorf("%s is ambiguous: it happens twice in %s, where the clocks go back; add the offset, as in %s",
			quote(text), t.zone.name, t.zone.local(at).Format(time.RFC3339))
	}
	return at, nil
}

func (t *timeline) readBound(text string) (int64, error) {
	s, own, err := t.spell(text)
	if err != nil {
		return 0, err
	}
	if own && !s.zoned {
		return t.zone.reach(s.wall), nil
	}
	return t.instant(s, text)
}

// read returns the instant that text stands for, and how it was spelled. A key
// in a custom format stands for its window's start, whatever the format omits.
func (t *timeline) read(text string) (int64, spelling, error) {
	s, own, err := t.spell(text)
	if err != nil {
		return 0, s, err
	}
	if own {
		at := s.wall - s.offset
		if !s.zoned {
			at = t.zone.reach(s.wall)
		}
		g := t.grid.whole
		if start := g.start(g.ceil(at)); t.text(start, text) == text {
			return start, s, nil
		}
	}
	at, err := t.instant(s, text)
	return at, s, err
}

// coord reads a value as one window, whatever start, end and skip allow.
func (t *timeline) coord(v Value) (Coord, error) {
	at, s, err := t.read(v.Text)
	if err != nil {
		return Coord{}, err
	}
	if (t.kind == Hour || v.Granularity == Hour) && (s.unit >= unitDay || v.Granularity.isCalendar()) {
		return Coord{}, fmt.Errorf("%s is a date, not an hour; add the time of day, as in %s",
			quote(v.Text), t.zone.local(at).Format("2006-01-02T15"))
	}
	if v.Granularity != "" && v.Granularity != t.kind {
		at = t.floorTo(v.Granularity, at)
	}
	n, start, err := t.holding(v.Text, at, t.kind == Hour || v.Granularity == t.kind)
	if err != nil {
		return Coord{}, err
	}
	c := Coord{Text: t.text(start, v.Text), Window: Window{toTime(start), toTime(t.grid.whole.start(n + 1))}}
	if t.format.custom && c.Text != v.Text {
		if again, _, err := t.read(c.Text); err != nil || again != start {
			return Coord{}, fmt.Errorf("%s would be written %s, which in the format %s is another window", quote(v.Text), quote(c.Text), quote(t.format.write))
		}
	}
	return c, nil
}

// holding returns the ordinal, skipped days included, and the start of the
// window that holds an instant. Unless floors is set, the instant must be that start.
func (t *timeline) holding(text string, at int64, floors bool) (n, start int64, err error) {
	g := t.grid.whole
	if n = g.floor(at); !g.all.contains(n) {
		return 0, 0, fmt.Errorf("%s is out of range: a window must lie within the years 1 to 9999", quote(text))
	}
	if start = g.start(n); start != at && !floors {
		return 0, 0, fmt.Errorf("%s is not the start of a window; it falls in the %s window %s", quote(text), t.kind, t.text(start, ""))
	}
	return n, start, nil
}

// floorTo moves an instant back to the start of its hour, day, week or month.
func (t *timeline) floorTo(granularity Kind, at int64) int64 {
	p, wall := clockPatterns[granularity], t.zone.wall(at)
	floored := p.tick(p.rank(wall+1) - 1)
	if granularity == Hour {
		return at - (wall - floored)
	}
	return t.zone.reach(floored)
}

// allows says why start, end or skip rule out a window, if they do.
func (t *timeline) allows(c Coord) error {
	if !t.hasStart && !t.hasEnd && t.grid.whole == t.grid {
		return nil
	}
	switch n, exact := t.grid.at(c.Window.Start.UnixMicro()); {
	case !exact:
		return fmt.Errorf("%s is a skipped day", c.Text)
	case n < t.bounds.lo:
		return fmt.Errorf("%s is before the first window, %s", c.Text, t.text(t.grid.start(t.bounds.lo), ""))
	case n >= t.bounds.hi:
		return fmt.Errorf("%s is after the last window, %s", c.Text, t.text(t.grid.start(t.bounds.hi-1), ""))
	}
	return nil
}
