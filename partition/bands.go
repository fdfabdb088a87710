package partition

import (
	"fmt"
	"math"
	"slices"
)

// Year is a bucket of a [Table]. It is not a kind of dimension.
const Year Kind = "year"

// A Band is consecutive values of one key: a row or a column of a [Table].
type Band struct {
	// Label is the bucket as 2026-08-02T09, 2026-08-02, 2026-08 or 2026 in the
	// key's own zone, or else the band's value or range.
	Label       string
	First, Last Coord
	ordinals    interval
}

// buckets lists the periods that time can be grouped by, finest first.
var buckets = []Kind{Hour, Day, Week, Month, Year}

var bucketLabels = map[Kind]string{Hour: "2006-01-02T15", Day: "2006-01-02", Week: "2006-01-02", Month: "2006-01", Year: "2006"}

// years ticks as each year begins.
type years struct{}

func (years) rank(wall int64) int64 { return ceilDiv(months{}.rank(wall), 12) }
func (years) tick(n int64) int64    { return months{}.tick(12 * n) }

// evenBands cuts dimension i into no more than most bands of equal size.
func (s *Space) evenBands(i, most int) (bands []Band) {
	axis := s.axis(i)
	size := ceilDiv(axis.size(), int64(most))
	for next := int64(math.MinInt64); len(axis) > 0; {
		r := interval{lo: max(next, axis[0].lo)}
		for wanted := size; wanted > 0 && len(axis) > 0; axis = axis.from(next) {
			lo := max(next, axis[0].lo)
			next = min(axis[0].hi, lo+wanted)
			wanted -= next - lo
		}
		r.hi = next
		band := s.band(i, r)
		if band.Label = band.First.Text; r.hi-r.lo > 1 {
			band.Label += ".." + band.Last.Text
		}
		bands = append(bands, band)
	}
	return bands
}

// calendarBands groups the windows of the first dimension by the period in
// which they begin. It gives up at more than most bands.
func (s *Space) calendarBands(bucket Kind, most int) (bands []Band, fits bool) {
	t, periods := s.clock(), pattern(years{})
	if bucket != Year {
		periods = clockPatterns[bucket]
	}
	axis := s.axis(0)
	for next := t.bounds.lo; len(axis) > 0; axis = axis.from(next) {
		if len(bands) == most {
			return nil, false
		}
		lo := max(next, axis[0].lo)
		period := periods.rank(t.zone.wall(t.grid.start(lo))+1) - 1
		next = max(lo+1, t.grid.ceil(t.zone.reach(periods.tick(period+1))))
		band := s.band(0, axis.intersect(intervals{{lo, next}}).hull())
		band.Label = toTime(periods.tick(period)).Format(bucketLabels[bucket])
		bands = append(bands, band)
	}
	return bands, true
}

// timeBands groups the first dimension by bucket or, where that is empty, as
// finely as fits.
func (s *Space) timeBands(bucket Kind, most int) ([]Band, Kind, error) {
	own := s.def.dims[0].Kind()
	if bucket != "" {
		if bands, fits := s.calendarBands(bucket, most); fits {
			return bands, bucket, nil
		}
		return nil, "", fmt.Errorf("bucket: by %s there are more than %d columns; choose a longer bucket, a shorter range, or no bucket", bucket, most)
	}
	if !slices.Contains(buckets, own) && s.axis(0).size() <= int64(most) {
		return s.evenBands(0, most), own, nil
	}
	for _, bucket := range buckets[max(0, slices.Index(buckets, own)):] {
		bands, fits := s.calendarBands(bucket, most)
		// One period that holds every window would tell none apart, however often one zoomed in.
		if len(bands) == 1 && most > 1 && s.axis(0).size() > 1 {
			break
		}
		if fits {
			return bands, bucket, nil
		}
	}
	return s.evenBands(0, most), "", nil
}

func (s *Space) band(i int, r interval) Band {
	return Band{First: s.coord(i, r.lo), Last: s.coord(i, r.hi-1), ordinals: r}
}

// coord returns value n of dimension i.
func (s *Space) coord(i int, n int64) Coord {
	dim := s.def.dims[i]
	if dim.time == nil {
		return Coord{Name: dim.name, Text: s.texts[i].keys[n]}
	}
	w := dim.time.grid.window(n)
	return Coord{Name: dim.name, Text: dim.time.text(w.Start.UnixMicro(), ""), Window: w}
}
