package partition

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A unit is how precisely a time was written.
type unit int64

const (
	unitInstant unit = 1
	unitSecond       = unit(second)
	unitMinute       = unit(minute)
	unitHour         = unit(hour)
	unitDay          = unit(day)
	unitWeek         = unit(week)
	unitMonth        = unit(31 * day) // the real length depends on the month
)

// A spelling is a time as it was written, before a zone is applied.
type spelling struct {
	wall   int64
	unit   unit
	offset int64
	zoned  bool // the text gave the offset
}

// end returns the wall time at which the period that s names is over.
func (s spelling) end() int64 {
	if s.unit == unitMonth {
		return months{}.tick(months{}.rank(s.wall) + 1)
	}
	return s.wall + int64(s.unit)
}

var (
	errNotATime  = errors.New("is not a time; write it year first, such as 2026-08-02 or 2026-08-02T09:30")
	errYearLast  = errors.New(`write it year first, or declare a "format"`)
	yearLastDate = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.]\d\d(\d\d)?\b`)
)

// parseSpelling reads the year-first spellings of a time. Its errors continue
// a sentence that begins with the text.
func parseSpelling(text string) (spelling, error) {
	sc := scanner{rest: strings.TrimSpace(text)}
	s, err := sc.date()
	if err == nil && sc.rest != "" && s.unit == unitDay {
		err = sc.clock(&s)
	}
	if sc.failed || err == nil && sc.rest != "" {
		if parts := yearLastDate.FindStringSubmatch(text); parts != nil {
			return s, yearLastError(parts[1], parts[2])
		}
		return s, errNotATime
	}
	return s, err
}

// yearLastError calls a date ambiguous only if it could be read in two ways.
func yearLastError(first, second string) error {
	a, _ := strconv.Atoi(first)
	b, _ := strconv.Atoi(second)
	if a != b && max(a, b) <= 12 {
		return fmt.Errorf("is ambiguous, as day and month could be either way round; %w", errYearLast)
	}
	return fmt.Errorf("has its year last; %w", errYearLast)
}

// A scanner consumes text from the left, and remembers any mismatch.
type scanner struct {
	rest   string
	failed bool
}

// take consumes one byte if it is among chars.
func (sc *scanner) take(chars string) bool {
	if sc.rest == "" || strings.IndexByte(chars, sc.rest[0]) < 0 {
		return false
	}
	sc.rest = sc.rest[1:]
	return true
}

func (sc *scanner) atDigit() bool { return sc.rest != "" && isDigit(sc.rest[0]) }

// number consumes between fewest and most digits.
func (sc *scanner) number(fewest, most int) int {
	n, digits := 0, 0
	for ; digits < most && sc.atDigit(); digits++ {
		n = n*10 + int(sc.rest[0]-'0')
		sc.rest = sc.rest[1:]
	}
	sc.failed = sc.failed || digits < fewest
	return n
}

func (sc *scanner) date() (spelling, error) {
	year := sc.number(4, 4)
	separated := sc.take("-/.")
	if sc.take("Ww") {
		return sc.isoWeek(year)
	}
	month, date, u := 0, 1, unitDay
	if !separated {
		month, date = sc.number(2, 2), sc.number(2, 2)
	} else if month = sc.number(1, 2); sc.take("-/.") {
		date = sc.number(1, 2)
	} else {
		u = unitMonth
	}
	t := time.Date(year, time.Month(month), date, 0, 0, 0, 0, time.UTC)
	switch {
	case year == 0:
		return spelling{}, errors.New("is an impossible date: there is no year 0")
	case month < 1 || month > 12:
		return spelling{}, fmt.Errorf("is an impossible date: there is no month %d", month)
	case date < 1 || date > 28 && t.Day() != date:
		return spelling{}, fmt.Errorf("is an impossible date: %s %d has no day %d", time.Month(month), year, date)
	}
	return spelling{wall: t.UnixMicro(), unit: u}, nil
}

func (sc *scanner) isoWeek(year int) (spelling, error) {
	n, weeks := sc.number(2, 2), clockPatterns[Week]
	january4 := time.Date(year, 1, 4, 0, 0, 0, 0, time.UTC).UnixMicro() // always in week 1
	monday := weeks.tick(weeks.rank(january4+1) + int64(n) - 2)
	if isoYear, _ := toTime(monday).ISOWeek(); isoYear != year || year == 0 {
		return spelling{}, fmt.Errorf("is an impossible date: %d has no week %d", year, n)
	}
	return spelling{wall: monday, unit: unitWeek}, nil
}

// clock consumes a time of day and any offset, and adds them to s.
func (sc *scanner) clock(s *spelling) error {
	separated := sc.take("Tt -_/")
	fewest := 2
	if separated && len(sc.rest) > 1 && sc.rest[1] == ':' {
		fewest = 1
	}
	h, m, sec, micros := sc.number(fewest, 2), 0, 0, int64(0)
	s.unit = unitHour
	if sc.take(":") || sc.atDigit() {
		m, s.unit = sc.number(2, 2), unitMinute
		if sc.take(":") || sc.atDigit() {
			sec, s.unit = sc.number(2, 2), unitSecond
			if sc.take(".,") {
				micros, s.unit = sc.fraction(), unitInstant
			}
		}
	}
	if h > 23 || m > 59 || sec > 59 {
		return fmt.Errorf("is an impossible time of day: %02d:%02d:%02d", h, m, sec)
	}
	s.wall += int64(h)*hour + int64(m)*minute + int64(sec)*second + micros
	sc.offset(s)
	return nil
}

// fraction consumes the digits after a decimal point, to whole microseconds.
func (sc *scanner) fraction() int64 {
	sc.failed = sc.failed || !sc.atDigit()
	micros := int64(0)
	for place := second / 10; sc.atDigit(); place /= 10 {
		micros += int64(sc.number(1, 1)) * place
	}
	return micros
}

func (sc *scanner) offset(s *spelling) {
	if sc.rest == "" {
		return
	}
	s.zoned = true
	// An unescaped "+02:00" arrives from a query string with a space for its sign.
	lostPlus := sc.take(" ") && sc.atDigit() && len(sc.rest) >= len("0200") && s.unit <= unitMinute
	sign := int64(1)
	switch {
	case sc.rest == "UTC":
		sc.rest = ""
		return
	case sc.take("Zz"):
		return
	case sc.take("-"):
		sign = -1
	case !sc.take("+") && !lostPlus:
		sc.failed = true
	}
	h, m := sc.number(2, 2), 0
	if sc.take(":") || sc.atDigit() {
		m = sc.number(2, 2)
	}
	sc.failed = sc.failed || h > 23 || m > 59
	s.offset = sign * (int64(h)*hour + int64(m)*minute)
}
