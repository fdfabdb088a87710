package partition

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"
)

// A pattern numbers the wall times at which windows begin, on a clock that
// never changes. Both directions take constant or logarithmic time.
type pattern interface {
	// rank returns the number of the first tick at or after wall.
	rank(wall int64) int64
	// tick returns the wall time of tick n.
	tick(n int64) int64
}

// every ticks at phase and each step before and after it.
type every struct{ step, phase int64 }

func (e every) rank(wall int64) int64 { return ceilDiv(wall-e.phase, e.step) }
func (e every) tick(n int64) int64    { return e.phase + n*e.step }

// months ticks as each month begins; tick 0 is January 1970.
type months struct{}

func (months) rank(wall int64) int64 {
	year, month, _ := toTime(wall - 1).Date()
	return int64(year-1970)*12 + int64(month)
}

func (months) tick(n int64) int64 {
	return time.Date(1970, time.Month(n+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

// firstMonday is 1970-01-05, in days.
const firstMonday = 4

var clockPatterns = map[Kind]pattern{
	Hour:  every{step: hour},
	Day:   every{step: day},
	Week:  every{step: week, phase: firstMonday * day},
	Month: months{},
}

// keptDays ticks at midnight on the days that a skip list leaves.
type keptDays struct {
	weekdays []int64 // kept, as days after Monday, ascending
	holidays []int64 // the weekly ranks of skipped dates, ascending
}

func parseSkip(skip []string) (*keptDays, error) {
	k := &keptDays{weekdays: []int64{0, 1, 2, 3, 4, 5, 6}}
	var dates []int64
	for _, item := range skip {
		if weekday, ok := parseWeekday(item); ok {
			k.weekdays = slices.DeleteFunc(k.weekdays, func(w int64) bool { return w == weekday })
			continue
		}
		s, err := parseSpelling(item)
		if err != nil || s.unit != unitDay {
			return nil, fmt.Errorf(`skip: %s is neither a weekday such as "sat" nor a real date such as "2026-12-25"`, quote(item))
		}
		dates = append(dates, s.wall/day)
	}
	if len(k.weekdays) == 0 {
		return nil, fmt.Errorf("skip lists all seven weekdays, which leaves no day")
	}
	for _, date := range dates {
		if rank := k.weeklyRank(date); k.weeklyRank(date+1) > rank {
			k.holidays = append(k.holidays, rank)
		}
	}
	slices.Sort(k.holidays)
	k.holidays = slices.Compact(k.holidays)
	return k, nil
}

// parseWeekday reads "sat" or "Saturday" as days after Monday.
func parseWeekday(text string) (int64, bool) {
	for weekday := range int64(7) {
		name := time.Weekday((weekday + 1) % 7).String()
		if strings.EqualFold(text, name) || strings.EqualFold(text, name[:3]) {
			return weekday, true
		}
	}
	return 0, false
}

// weeklyRank counts the kept weekdays before a date, holidays included.
func (k *keptDays) weeklyRank(date int64) int64 {
	inWeek, _ := slices.BinarySearch(k.weekdays, floorMod(date-firstMonday, 7))
	return floorDiv(date-firstMonday, 7)*int64(len(k.weekdays)) + int64(inWeek)
}

func (k *keptDays) rank(wall int64) int64 {
	rank := k.weeklyRank(ceilDiv(wall, day))
	holidays, _ := slices.BinarySearch(k.holidays, rank)
	return rank - int64(holidays)
}

func (k *keptDays) tick(n int64) int64 {
	n += int64(sort.Search(len(k.holidays), func(i int) bool { return k.holidays[i]-int64(i) > n }))
	perWeek := int64(len(k.weekdays))
	return (firstMonday + floorDiv(n, perWeek)*7 + k.weekdays[floorMod(n, perWeek)]) * day
}
