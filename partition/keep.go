package partition

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
)

var (
	keepText  = regexp.MustCompile(`^(\d{1,10})([smhdw])$`)
	keepUnits = map[string]int64{"s": second, "m": minute, "h": hour, "d": day, "w": week}
)

// parseKeep reads a length of time such as "90d". It is 0 for "".
func parseKeep(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	if parts := keepText.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.ParseInt(parts[1], 10, 64) // Ten digits always fit.
		if unit := keepUnits[parts[2]]; count > 0 && count <= MaxIntervalSeconds*second/unit {
			return count * unit, nil
		}
	}
	return 0, fmt.Errorf(`keep %s is not a length of time from 1s to 100 years; give a whole number and s, m, h, d or w, as in "90d"`, quote(text))
}

func (d *Dimension) expires() bool { return d.time != nil && d.time.keep > 0 }

// firstKept returns the first window that has not expired at the instant now.
func (t *timeline) firstKept(now int64) int64 { return t.grid.endingAfter(now - t.keep) }

// Expired reports whether one of a partition's windows ended at least its keep before now.
func (d *Definition) Expired(k Key, now time.Time) bool {
	for i, dim := range d.dims {
		if dim.expires() && k[i].Window.End.UnixMicro() <= now.UnixMicro()-dim.time.keep {
			return true
		}
	}
	return false
}

func (s *Space) unexpired() *Space {
	if !slices.ContainsFunc(s.def.dims, (*Dimension).expires) {
		return s
	}
	return s.within(func(i int) (intervals, bool) {
		if dim := s.def.dims[i]; dim.expires() {
			return intervals{{dim.time.firstKept(s.now), math.MaxInt64}}, true
		}
		return nil, false
	})
}

// KeptForever returns the definition without any keep.
func (d *Definition) KeptForever() *Definition {
	dims := slices.Clone(d.dims)
	for i, dim := range dims {
		if dim.expires() {
			dims[i] = new(*dim)
			dims[i].time = new(*dim.time)
			dims[i].time.keep, dims[i].spec.Keep = 0, ""
		}
	}
	return &Definition{dims: dims}
}
