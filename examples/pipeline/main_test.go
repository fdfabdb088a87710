//go:build slow

package main

import (
	"strings"
	"testing"
)

// A full day has 2,400 clicks. March's rates add up to 5 + 4×25 + 1 + 2 = 108
// cents, and the 8th lacks an hour of 100 clicks at 5 cents.
const story = `1486 partitions of clicks have landed, 50 clicks each.
  Sunday 8 March has not run: it waits for 1 of 1 partitions of rates, first date=2026-03-06
The weekday rates have landed.
  daily_report date=2026-03-08 is $115.00, from 47 inputs
  monthly_revenue month=2026-03 is $2587.00, from 31 inputs
A late correction adds 1000 clicks to hour=2026-03-08-15:00 region=eu.
  stale: daily_report date=2026-03-08
  daily_report date=2026-03-08 is $165.00, from 47 inputs
  monthly_revenue month=2026-03 is $2637.00, from 31 inputs
  made from the correction: daily_report date=2026-03-08
  made from the correction: monthly_revenue month=2026-03
`

func TestACorrectionFlowsThrough(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil || out.String() != story {
		t.Fatalf("%v, after printing:\n%s", err, &out)
	}
}
