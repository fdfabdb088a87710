package cli

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (a *app) coverageCommand() *cobra.Command {
	var query client.Query
	layout := partition.TableSpec{MaxColumns: 800}
	command := &cobra.Command{
		Use:   "coverage ARTIFACT",
		Short: "Count landed and missing partitions, and draw them as a calendar",
		Example: `  ledgerctl coverage raw_events
  ledgerctl coverage clicks -p hour=2026-08-01..2026-08-31 --bucket day --by region`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			coverage, err := a.client.Coverage(command.Context(), args[0], layout, query)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(coverage)
			}
			return a.printCoverage(args[0], coverage)
		},
	}
	queryFlags(command, &query)
	command.Flags().StringVar((*string)(&layout.Bucket), "bucket", "", "group time by hour, day, week, month or year (default: the finest that fits)")
	command.Flags().StringVar(&layout.By, "by", "", "count by this key (default: the first after the time key)")
	command.Flags().IntVar(&layout.MaxRows, "rows", 40, "group that key's values into at most this many rows")
	return command
}

func (a *app) printCoverage(artifact string, c events.Coverage) error {
	lines := []string{fmt.Sprintf("%s: %s", artifact, countsText(c.Counts))}
	if len(c.Columns) > 0 {
		lines = append(append(append(lines, ""), drawCalendar(c.Bucket, c.Columns)...), "", calendarLegend)
	}
	if len(c.Rows) > 0 {
		lines = append(lines, "")
	}
	var err error
	for _, line := range lines {
		err = cmp.Or(err, a.printf("%s", line))
	}
	return cmp.Or(err, printList(a, each(c.Rows), []string{c.By, "DEFINED", "LANDED", "MISSING"}, func(row events.CoverageBand) []string {
		return []string{row.Label, strconv.FormatInt(row.Defined, 10), strconv.FormatInt(row.Landed, 10), strconv.FormatInt(row.Missing, 10)}
	}))
}

func countsText(c events.Counts) string {
	text := fmt.Sprintf("%d defined, %d landed, %d missing", c.Defined, c.Landed, c.Missing)
	for _, other := range []struct {
		n    int64
		name string
	}{{c.Late, "of them late"}, {c.Waived, "waived"}, {c.Defined - c.Landed - c.Missing - c.Waived, "not yet due"}, {c.Stale, "stale"}, {c.Running, "running"}, {c.Failed, "failed"}} {
		if other.n > 0 {
			text += fmt.Sprintf(", %d %s", other.n, other.name)
		}
	}
	return text
}
