package partition

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// AsOf returns the definition as one whose selections may be relative to a
// moment: today, yesterday, or a length of time ago such as -7d or -3h.
func (d *Definition) AsOf(now time.Time) *Definition { return &Definition{dims: d.dims, now: now} }

func isRelative(text string) bool {
	return text == "today" || text == "yesterday" || strings.HasPrefix(text, "-") && keepText.MatchString(text[1:])
}

// relative returns the period that a relative time names. Days and weeks ago are
// whole dates in the key's zone, and the shorter units are instants.
func (t *timeline) relative(text string, now time.Time) (period interval, err error) {
	if now.IsZero() {
		return period, fmt.Errorf("%s changes its meaning with the clock, so it cannot stand here; give a date", quote(text))
	}
	var ago int64
	switch {
	case text == "yesterday":
		ago = day
	case text != "today" && strings.Trim(text[1:len(text)-1], "0") != "":
		if ago, err = parseKeep(text[1:]); err != nil {
			return period, fmt.Errorf("%s is past the limit of 100 years ago", quote(text))
		}
	}
	if at := now.UnixMicro() - ago; strings.ContainsAny(text[len(text)-1:], "smh") {
		return interval{at, at + 1}, nil
	}
	midnight := floorDiv(t.zone.wall(now.UnixMicro()), day)*day - ago
	return interval{t.zone.reach(midnight), t.zone.reach(midnight + day)}, nil
}

// relativeStarts returns the instants at which the windows that a relative time
// selects begin: those of its period or, if none begins then, the one that holds it.
func (t *timeline) relativeStarts(text string, now time.Time) (interval, error) {
	period, err := t.relative(text, now)
	if g := t.grid.whole; err == nil && g.start(g.ceil(period.lo)) >= period.hi {
		start := g.start(g.floor(period.lo))
		return interval{start, start + 1}, nil
	}
	return period, err
}

// One returns the partition that a selection names, with one value for each key.
func (d *Definition) One(s Selection) (Key, error) {
	filter, err := d.Select(s)
	if err != nil {
		return nil, err
	}
	values := Values{}
	for i, dim := range d.dims {
		texts := s[dim.name].Values
		if len(texts) != 1 {
			return nil, fmt.Errorf("give one value for each key of %s", d)
		}
		values[dim.name] = Value{Text: texts[0]}
		if dim.time == nil {
			continue
		}
		// A relative date, or a month or week of a finer key, is a stretch of time and not one window's name.
		if starts := fromSpans(filter[i].Spans); isRelative(texts[0]) || len(starts) == 1 && starts[0].hi-starts[0].lo > 1 {
			g := dim.time.grid.whole
			if len(starts) != 1 || g.ceil(starts[0].hi)-g.ceil(starts[0].lo) != 1 {
				return nil, dim.fail(fmt.Errorf("%s is more than one window", quote(texts[0])))
			}
			values[dim.name] = Value{Text: dim.time.text(g.start(g.ceil(starts[0].lo)), "")}
		}
	}
	key, err := d.Resolve(values, nil)
	if err != nil || !filter.Contains(key) {
		return nil, fmt.Errorf("that is not one partition of %s: %v", d, err)
	}
	return slices.Clip(append(Key{}, key...)), nil
}
