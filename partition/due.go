package partition

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
)

// MinTimedWindow is the shortest interval that may have deadlines, or runs as its windows end.
const MinTimedWindow = 100 * time.Millisecond

// A deadline says when a window should have landed: some time after its end, or at the next of some ticks.
type deadline struct {
	text  string
	after int64
	ticks *grid
}

var (
	dueLength = regexp.MustCompile(`^(\d{1,10}[smhdw])+$`)
	duePart   = regexp.MustCompile(`\d+[smhdw]`)
)

// dueSchedules spares the many artifacts that share an expression a table each.
var dueSchedules = struct {
	sync.Mutex
	parsed map[string]*cronTicks
}{parsed: map[string]*cronTicks{}}

func parseDueSchedule(expression string) (ticks *cronTicks, err error) {
	const mostSchedules = 256
	dueSchedules.Lock()
	defer dueSchedules.Unlock()
	if ticks = dueSchedules.parsed[expression]; ticks != nil {
		return ticks, nil
	}
	if len(dueSchedules.parsed) == mostSchedules {
		clear(dueSchedules.parsed)
	}
	ticks, err = parseCron(expression)
	dueSchedules.parsed[expression] = ticks
	return ticks, err
}

const cronZonePrefix = "CRON_TZ="

// cutDueZone splits a due into the zone that it names, if any, and the rest.
func cutDueZone(text string) (zone, rest string) {
	named, found := strings.CutPrefix(text, cronZonePrefix)
	if !found {
		return "", text
	}
	zone, rest, _ = strings.Cut(named, " ")
	return zone, rest
}

// Timezones lists the zones other than UTC that a dimension names: its own, and that of its due.
func (s Spec) Timezones() []string {
	ofDue, _ := cutDueZone(s.Due)
	return slices.Compact(slices.DeleteFunc([]string{s.Timezone, ofDue}, isUTC))
}

func (t *timeline) parseDue(spec Spec, zones Zones) (d deadline, err error) {
	if d.text = spec.Due; spec.Due == "" {
		return d, nil
	}
	if spec.Kind == Interval && spec.Seconds < MinTimedWindow.Seconds() {
		return d, fmt.Errorf("due needs windows of at least %s", MinTimedWindow)
	}
	if dueLength.MatchString(spec.Due) {
		for _, part := range duePart.FindAllString(spec.Due, -1) {
			length, tooLong := parseKeep(part)
			if d.after += length; tooLong != nil && strings.Trim(part[:len(part)-1], "0") != "" || d.after > MaxIntervalSeconds*second {
				return d, fmt.Errorf("due %s is past the limit of 100 years", quote(spec.Due))
			}
		}
		return d, nil
	}
	name, expression := cutDueZone(spec.Due)
	if !strings.ContainsAny(expression, " @") || name == "" && expression != spec.Due {
		return d, fmt.Errorf(`due %s is neither a length of time, such as "45m", "7h" or "2d", nor a cron expression, such as "0 7 * * mon-fri"`, quote(spec.Due))
	}
	in := t.zone
	if name != "" {
		if in, err = zones.zone(name); err != nil {
			return d, fmt.Errorf("due: %w", err)
		}
	}
	ticks, err := parseDueSchedule(expression)
	if err != nil {
		return d, fmt.Errorf("due: %w", err)
	}
	d.ticks = newGrid(ticks, in, ones(ticks.hours) == 24)
	return d, nil
}

// dueAfter returns the deadline of the window that ends at an instant. A later end never has an earlier one.
func (t *timeline) dueAfter(end int64) int64 {
	switch {
	case t.due.ticks != nil:
		return t.due.ticks.start(t.due.ticks.ceil(end))
	case t.kind.isCalendar():
		// Where the clocks skip midnight, the day still counts from it.
		return max(end, t.zone.reach(floorDiv(t.zone.wall(end), day)*day+t.due.after))
	}
	return end + t.due.after
}

// DueKey returns the place of the key that has a due, or -1.
func (d *Definition) DueKey() int {
	return slices.IndexFunc(d.dims, func(dim *Dimension) bool { return dim.spec.Due != "" })
}

// Due returns when a partition should have landed. It is zero if no key has a due.
func (d *Definition) Due(k Key) time.Time {
	if i := d.DueKey(); i >= 0 {
		return d.dims[i].Due(k[i].Window)
	}
	return time.Time{}
}

// Due returns the deadline of a window of a dimension that has a due.
func (d *Dimension) Due(w Window) time.Time { return toTime(d.time.dueAfter(w.End.UnixMicro())) }

// DueBefore returns the time that divides the windows at now: those that begin before it are past due.
func (d *Dimension) DueBefore(now time.Time) time.Time {
	t, at := d.time, now.UnixMicro()
	ended := t.bounds.clip(interval{t.bounds.lo, t.grid.endingAfter(at)})
	passed := sort.Search(int(max(ended.hi-ended.lo, 0)), func(n int) bool { return t.dueAfter(t.grid.end(ended.lo+int64(n))) > at })
	return toTime(t.grid.start(ended.lo + int64(passed)))
}

// WindowsAfter yields, in order, the expected windows of a time dimension that end after an instant.
func (d *Dimension) WindowsAfter(after time.Time) iter.Seq[Coord] {
	return func(yield func(Coord) bool) {
		t := d.time
		for n := max(t.bounds.lo, t.grid.endingAfter(after.UnixMicro())); n < t.bounds.hi; n++ {
			if !yield(Coord{Name: d.name, Text: t.text(t.grid.start(n), ""), Window: t.grid.window(n)}) {
				return
			}
		}
	}
}

// Beginning returns the filter that takes the partitions whose window of key i begins within a span.
func Beginning(i int, span Window) Filter {
	f := make(Filter, i+1)
	if f[i].Spans = []Window{}; span.End.After(span.Start) {
		f[i].Spans = []Window{span}
	}
	return f
}

// PastDue returns the filter that takes the partitions whose deadline has passed by now. A key must have a due.
func (d *Definition) PastDue(now time.Time) Filter {
	i := d.DueKey()
	return Beginning(i, Window{MinTime, d.dims[i].DueBefore(now)})
}
