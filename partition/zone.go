package partition

import (
	"math"
	"sort"
	"time"
)

// Inside the package a time is a count of microseconds since 1970. An instant
// counts them in UTC; a wall time counts them on some zone's clock.
const (
	second = int64(1e6)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
)

var (
	minInstant = MinTime.UnixMicro()
	maxInstant = MaxTime.UnixMicro()
)

func toTime(t int64) time.Time { return time.UnixMicro(t).UTC() }

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

func ceilDiv(a, b int64) int64 { return -floorDiv(-a, b) }

func floorMod(a, b int64) int64 { return a - floorDiv(a, b)*b }

// A zone is a time zone as a table, so that grids can count across its changes.
type zone struct {
	name string
	eras []era
}

// An era is a stretch of time with one offset. It lasts until the next era.
type era struct {
	from, offset int64
	location     *time.Location
}

// firstEraStart is early enough for any time, and leaves room to add an offset.
const firstEraStart = math.MinInt64 / 2

var utc = &zone{name: "UTC", eras: []era{{from: firstEraStart, location: time.UTC}}}

// offsetAt returns how far the clock is ahead of UTC at the instant t.
func (z *zone) offsetAt(t int64) int64 { return z.eras[z.eraAt(t)].offset }

// eraAt returns the index of the era that holds the instant t.
func (z *zone) eraAt(t int64) int {
	if len(z.eras) == 1 {
		return 0
	}
	return sort.Search(len(z.eras), func(i int) bool { return z.eras[i].from > t }) - 1
}

// wall returns what the clock reads at the instant t.
func (z *zone) wall(t int64) int64 { return t + z.offsetAt(t) }

// local returns the instant t on the zone's clock, for formatting.
func (z *zone) local(t int64) time.Time { return time.UnixMicro(t).In(z.eras[z.eraAt(t)].location) }

// instants returns the first instant at which the clock has reached wall, and
// how often it reads exactly that: never in a gap, twice in a repeated hour.
func (z *zone) instants(wall int64) (first int64, readings int) {
	found := false
	for i := z.eraAt(wall - day); i < len(z.eras) && z.eras[i].from <= wall+day; i++ {
		t := wall - z.eras[i].offset
		if i+1 < len(z.eras) && t >= z.eras[i+1].from {
			continue
		}
		if !found {
			first, found = max(t, z.eras[i].from), true
		}
		if t >= z.eras[i].from {
			readings++
		}
	}
	return first, readings
}

// reach returns the first instant at which the clock has reached wall.
func (z *zone) reach(wall int64) int64 {
	t, _ := z.instants(wall)
	return t
}
