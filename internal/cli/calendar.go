package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

const calendarLegend = "█ landed  ▒ partly missing  x missing  - waived  · not yet due"

func glyph(c events.Counts) string {
	switch {
	case c.Defined == 0:
		return " "
	case c.Missing > 0 && c.Landed == 0:
		return "x"
	case c.Missing > 0:
		return "▒"
	case c.Waived == c.Defined:
		return "-"
	case c.Landed+c.Waived < c.Defined:
		return "·"
	}
	return "█"
}

// A calendarShape puts each bucket in a row of the next longer period.
type calendarShape struct {
	label        string // how the ledger writes a bucket
	first, count int    // the numbers of a row's places
	place        func(time.Time) (row string, number int)
}

var calendarShapes = map[partition.Kind]calendarShape{
	partition.Hour:  {"2006-01-02T15", 0, 24, func(t time.Time) (string, int) { return t.Format(time.DateOnly), t.Hour() }},
	partition.Day:   {time.DateOnly, 1, 31, func(t time.Time) (string, int) { return t.Format("2006-01"), t.Day() }},
	partition.Month: {"2006-01", 1, 12, func(t time.Time) (string, int) { return t.Format("2006"), int(t.Month()) }},
	partition.Week: {time.DateOnly, 1, 53, func(t time.Time) (string, int) {
		year, week := t.ISOWeek()
		return strconv.Itoa(year), week
	}},
}

type calendarRow struct {
	label  string
	places []events.Counts
}

// drawCalendar draws one glyph for each column of coverage.
func drawCalendar(bucket partition.Kind, columns []events.CoverageBand) (lines []string) {
	shape, isCalendar := calendarShapes[bucket]
	rows := stripRows(columns)
	if isCalendar {
		rows = shape.rows(columns)
	}
	width := 0
	for _, row := range rows {
		width = max(width, utf8.RuneCountInString(row.label))
	}
	if isCalendar {
		lines = append(lines, strings.Repeat(" ", width+2)+shape.ruler())
	}
	for _, row := range rows {
		line := fmt.Sprintf("%-*s  ", width, row.label)
		for _, counts := range row.places {
			line += glyph(counts)
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

func (s calendarShape) rows(columns []events.CoverageBand) (rows []calendarRow) {
	for _, column := range columns {
		start, _ := time.Parse(s.label, column.Label) // an unreadable label shows up as the year 1
		label, number := s.place(start)
		if len(rows) == 0 || rows[len(rows)-1].label != label {
			rows = append(rows, calendarRow{label, make([]events.Counts, s.count)})
		}
		rows[len(rows)-1].places[number-s.first].Add(column.Counts)
	}
	return rows
}

// ruler numbers the first place and every fifth.
func (s calendarShape) ruler() string {
	ruler := strconv.Itoa(s.first)
	for number := 5; number < s.first+s.count; number += 5 {
		ruler = fmt.Sprintf("%-*s%d", number-s.first, ruler, number)
	}
	return ruler
}

// stripRows lays out columns that fit no calendar, each row named by its first.
func stripRows(columns []events.CoverageBand) (rows []calendarRow) {
	for strip := range slices.Chunk(columns, 48) {
		row := calendarRow{label: strip[0].Label}
		for _, column := range strip {
			row.places = append(row.places, column.Counts)
		}
		rows = append(rows, row)
	}
	return rows
}
