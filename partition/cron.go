package partition

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// The calendar, weekdays included, repeats every 400 years.
const (
	cycleMonths = 400 * 12
	cycleDays   = 146097
)

// cronTicks is a cron expression as a pattern. It counts by month and by
// field, so a tick every second costs no more than one a year.
type cronTicks struct {
	cronFields
	perDay     int64
	daysBefore [cycleMonths + 1]int32 // firing days in the cycle before each month
}

// cronFields is what an expression means, as bit sets.
type cronFields struct {
	seconds, minutes, hours, months uint64
	days                            [4][7]uint64 // from bit 0, by the month's length less 28 and its first weekday
}

// A day fires when either of two restricted day fields matches. Unlike crontab,
// the parser counts a field such as */2 as restricted.
var cronParser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Descriptor | cron.DowOrDom | cron.Extended)

func parseCron(expression string) (*cronTicks, error) {
	if strings.Contains(expression, "TZ=") {
		return nil, fmt.Errorf(`cron %s: give the zone in "timezone", not in the expression`, quote(expression))
	}
	parsed, err := cronParser.Parse(respell(expression))
	if err != nil {
		return nil, fmt.Errorf("cron %s: %w", quote(expression), err)
	}
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf(`cron %s has no fixed ticks; use five or six fields, or the kind "interval"`, quote(expression))
	}
	c := &cronTicks{cronFields: cronFields{
		seconds: below(schedule.Second, 60), minutes: below(schedule.Minute, 60),
		hours: below(schedule.Hour, 24), months: below(schedule.Month, 13), days: firingDays(*schedule),
	}}
	c.perDay = ones(c.hours) * ones(c.minutes) * ones(c.seconds)
	for month := range int64(cycleMonths) {
		c.daysBefore[month+1] = c.daysBefore[month] + int32(ones(c.daysOf(month)))
	}
	if c.perDay == 0 || c.daysBefore[cycleMonths] == 0 {
		return nil, fmt.Errorf("cron %s never fires: no date matches its day and month fields", quote(expression))
	}
	return c, nil
}

var (
	lastWeekday = regexp.MustCompile(`(?i)^([0-7]|[a-z]{3})L$`)
	steppedItem = regexp.MustCompile(`^(\*|\w+)(-\w+)?/0*[1-9]\d*$`)
)

// respell rewrites two common forms that the parser refuses: 5L for the last
// Friday, and a step so long that only the first value of its range is left.
func respell(expression string) string {
	fields := strings.Fields(expression)
	if len(fields) != 5 && len(fields) != 6 {
		return strings.TrimSpace(expression)
	}
	lowest := []string{"0", "0", "0", "1", "1", "0"}[6-len(fields):]
	for i, field := range fields {
		parses := func(item string) bool {
			alone := slices.Repeat([]string{"*"}, len(fields))
			alone[i] = item
			_, err := cronParser.Parse(strings.Join(alone, " "))
			return err == nil
		}
		items := strings.Split(field, ",")
		for j, item := range items {
			if i == len(fields)-1 {
				items[j] = lastWeekday.ReplaceAllString(item, "$1#L")
			}
			if parts := steppedItem.FindStringSubmatch(item); parts != nil && !parses(item) && parses(parts[1]+parts[2]) {
				items[j] = strings.Replace(parts[1], "*", lowest[i], 1)
			}
		}
		fields[i] = strings.Join(items, ",")
	}
	return strings.Join(fields, " ")
}

// firingDays asks the schedule about one month of each shape.
func firingDays(schedule cron.SpecSchedule) (days [4][7]uint64) {
	schedule.Second, schedule.Minute, schedule.Hour, schedule.Month = 1, 1, 1, 1<<13-2
	schedule.Location = time.UTC
	var seen [4][7]bool
	for month := range int64(28 * 12) { // every shape occurs within 28 years
		shape := monthShapes[month]
		if seen[shape.extraDays][shape.weekday] {
			continue
		}
		seen[shape.extraDays][shape.weekday] = true
		start, end := toTime(months{}.tick(month)), toTime(months{}.tick(month+1))
		for t := schedule.Next(start.Add(-time.Second)); !t.IsZero() && t.Before(end); t = schedule.Next(t) {
			days[shape.extraDays][shape.weekday] |= 1 << (t.Day() - 1)
		}
	}
	return days
}

// A monthShape places a month of the cycle, and indexes cronFields.days.
type monthShape struct {
	start              int32 // in days
	extraDays, weekday uint8
}

var monthShapes = func() (shapes [cycleMonths]monthShape) {
	start := int64(0)
	for month := range shapes {
		end := months{}.tick(int64(month)+1) / day
		shapes[month] = monthShape{int32(start), uint8(end - start - 28), uint8(start % 7)}
		start = end
	}
	return shapes
}()

// daysOf returns the firing days of a month of the cycle.
func (c *cronTicks) daysOf(month int64) uint64 {
	if !has(c.months, month%12+1) {
		return 0
	}
	return c.days[monthShapes[month].extraDays][monthShapes[month].weekday]
}

func (c *cronTicks) rank(wall int64) int64 {
	t := toTime(ceilDiv(wall, second) * second)
	year, calendarMonth, date := t.Date()
	h, m, s := t.Clock()
	month := int64(year-1970)*12 + int64(calendarMonth) - 1
	inCycle := floorMod(month, cycleMonths)

	// A mixed-radix number; once a field does not match, the finer ones add nothing.
	n := floorDiv(month, cycleMonths)*int64(c.daysBefore[cycleMonths]) + int64(c.daysBefore[inCycle])
	days := c.daysOf(inCycle)
	n += ones(below(days, int64(date-1)))
	matching := has(days, int64(date-1))
	for _, field := range [...]struct {
		set   uint64
		value int
	}{{c.hours, h}, {c.minutes, m}, {c.seconds, s}} {
		n *= ones(field.set)
		if matching {
			n += ones(below(field.set, int64(field.value)))
			matching = has(field.set, int64(field.value))
		}
	}
	return n
}

func (c *cronTicks) tick(n int64) int64 {
	firingDay, inDay := floorDiv(n, c.perDay), floorMod(n, c.perDay)
	perCycle := int64(c.daysBefore[cycleMonths])
	cycle, inCycle := floorDiv(firingDay, perCycle), int32(floorMod(firingDay, perCycle))
	month := int64(sort.Search(cycleMonths, func(m int) bool { return c.daysBefore[m+1] > inCycle }))
	date := cycle*cycleDays + int64(monthShapes[month].start) + nthBit(c.daysOf(month), int64(inCycle-c.daysBefore[month]))
	perMinute, perHour := ones(c.seconds), ones(c.seconds)*ones(c.minutes)
	return date*day +
		nthBit(c.hours, inDay/perHour)*hour +
		nthBit(c.minutes, inDay%perHour/perMinute)*minute +
		nthBit(c.seconds, inDay%perMinute)*second
}

func ones(set uint64) int64            { return int64(bits.OnesCount64(set)) }
func has(set uint64, bit int64) bool   { return set>>bit&1 == 1 }
func below(set uint64, n int64) uint64 { return set & (1<<n - 1) }

// nthBit returns the place of the set bit that has n below it.
func nthBit(set uint64, n int64) (place int64) {
	for width := int64(32); width > 0; width /= 2 {
		if lower := ones(below(set>>place, width)); lower <= n {
			place, n = place+width, n-lower
		}
	}
	return place
}
