package partition_test

import (
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func utcTime(text string) time.Time { return must.Get(time.Parse("2006-01-02 15:04", text)) }

func TestDeadlines(t *testing.T) {
	for _, c := range []struct {
		kind                    partition.Kind
		zone, due, window, want string
	}{
		{partition.Day, "", "1d7h", "2026-08-01", "2026-08-03 07:00"},
		{partition.Day, "", "0s", "2026-08-01", "2026-08-02 00:00"},
		{partition.Month, "", "2d", "2026-02", "2026-03-03 00:00"},
		// 07:00 is six hours after midnight on the first of these days, and eight on the second.
		{partition.Day, "Europe/Berlin", "7h", "2026-03-28", "2026-03-29 05:00"},
		{partition.Day, "Europe/Berlin", "7h", "2026-10-24", "2026-10-25 06:00"},
		// 02:30 is skipped, and then repeated.
		{partition.Day, "Europe/Berlin", "2h30m", "2026-03-28", "2026-03-29 01:00"},
		{partition.Day, "Europe/Berlin", "2h30m", "2026-10-24", "2026-10-25 00:30"},
		{partition.Day, "Europe/Berlin", "30 2 * * *", "2026-03-28", "2026-03-29 01:00"},
		{partition.Day, "Europe/Berlin", "30 2 * * *", "2026-10-24", "2026-10-25 00:30"},
		// The day after this one has no midnight.
		{partition.Day, "America/Santiago", "7h", "2026-09-05", "2026-09-06 10:00"},
		{partition.Hour, "Europe/Berlin", "3h", "2026-03-29T00:00+01:00", "2026-03-29 03:00"},
		{partition.Day, "", "0 7 * * mon-fri", "2026-08-07", "2026-08-10 07:00"},
		{partition.Day, "", "@daily", "2026-08-07", "2026-08-08 00:00"},
		{partition.Day, "", "CRON_TZ=America/New_York 0 7 * * *", "2026-08-07", "2026-08-08 11:00"},
	} {
		schema := partition.Schema{"t": {Kind: c.kind, Timezone: c.zone, Due: c.due}}
		if err := schema.Check(); err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
		d := must.Get(partition.Compile(schema))
		key, want := must.Get(d.Resolve(partition.Values{"t": {Text: c.window}}, nil)), utcTime(c.want)
		if got := d.Due(key); !got.Equal(want) {
			t.Errorf("%+v is due at %s", c, got)
		}
		if d.PastDue(want.Add(-time.Microsecond)).Contains(key) || !d.PastDue(want).Contains(key) {
			t.Errorf("%+v does not become past due at its deadline", c)
		}
	}
}

func TestBadDeadlinesAreRefused(t *testing.T) {
	for saying, schema := range map[string]partition.Schema{
		"neither a length of time": {"t": {Kind: partition.Day, Due: "7"}},
		`"-7h" is neither`:         {"t": {Kind: partition.Day, Due: "-7h"}},
		"100 years":                {"t": {Kind: partition.Day, Due: "9999999999w"}},
		"never fires":              {"t": {Kind: partition.Day, Due: "0 7 30 2 *"}},
		"Mars/Base":                {"t": {Kind: partition.Day, Due: "CRON_TZ=Mars/Base 0 7 * * *"}},
		`takes no "due"`:           {"t": {Kind: partition.String, Due: "7h"}},
		"only one key may":         {"a": {Kind: partition.Day, Due: "7h"}, "b": {Kind: partition.Day, Due: "7h"}},
		"at least 100ms":           {"t": {Kind: partition.Interval, Seconds: 0.01, Start: "2026-01-01", Due: "7h"}},
	} {
		if _, err := partition.Compile(schema); err == nil || !strings.Contains(err.Error(), saying) {
			t.Errorf("%v: got %v, want an error that says %q", schema, err, saying)
		}
	}
}

func TestRelativeSelections(t *testing.T) {
	now := utcTime("2026-10-25 23:30") // In Berlin the 26th has just begun, after a day of 25 hours.
	for _, c := range []struct {
		kind        partition.Kind
		text, first string
		count       int64
	}{
		{partition.Day, "today", "2026-10-25 23:00", 1},
		{partition.Day, "yesterday,today", "2026-10-24 22:00", 2},
		{partition.Day, "-7d..yesterday", "2026-10-18 22:00", 7},
		{partition.Day, "-3h", "2026-10-24 22:00", 1},
		{partition.Hour, "yesterday", "2026-10-24 22:00", 25},
		{partition.Hour, "-3h", "2026-10-25 20:00", 1},
		{partition.Hour, "-3h..", "2026-10-25 20:00", 4},
		{partition.Month, "today", "2026-09-30 22:00", 1},
		{partition.Week, "-1w", "2026-10-18 22:00", 1},
	} {
		d := must.Get(partition.Compile(partition.Schema{"t": {Kind: c.kind, Timezone: "Europe/Berlin"}}))
		selection := must.Get(partition.ParseArgs([]string{"t=" + c.text}))
		if _, err := d.Select(selection); err == nil || !strings.Contains(err.Error(), "give a date") {
			t.Errorf("%+v, with no moment to count from: %v", c, err)
		}
		space := must.Get(d.Defined(must.Get(d.AsOf(now).Select(selection)), partition.At(now)))
		if first := space.Filter()[0].Spans[0].Start; space.Count() != c.count || !first.Equal(utcTime(c.first)) {
			t.Errorf("%+v takes %d windows from %s", c, space.Count(), first)
		}
		if key, err := d.AsOf(now).One(selection); (err == nil) != (c.count == 1) || err == nil && !space.Contains(key) {
			t.Errorf("%+v as one partition: %v, %v", c, key, err)
		}
	}
}
