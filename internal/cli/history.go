package cli

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"iter"
	"regexp"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func (a *app) historyCommand() *cobra.Command {
	var list listFlags
	var filter client.EventFilter
	var period client.Period
	var types []string
	var asCSV bool
	command := &cobra.Command{
		Use:   "history [ARTIFACT]",
		Short: "List who did what and when, oldest first",
		Example: `  ledgerctl history raw_events -p date=2026-08-02
  ledgerctl history --actor http:etl --type delete --since 2026-08-01 --until 2026-08-31
  ledgerctl history --desc -n 20
  ledgerctl history --csv > history.csv`,
		Args:              takes("[ARTIFACT]"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			filter.Artifact = append(args, "")[0]
			for _, kind := range types {
				filter.Types = append(filter.Types, events.Kind(kind))
			}
			switch {
			case filter.Artifact == "" && len(list.Where) > 0:
				return usagef("-p needs an ARTIFACT")
			case !period.Until.IsZero() && period.Until.Before(period.Since):
				return usagef("--until is before --since")
			}
			history := first(list.limit, a.client.History(command.Context(), filter, period, list.query()))
			switch {
			case asCSV && a.json:
				return usagef("give --csv or --json, not both")
			case asCSV:
				return a.printHistoryCSV(history)
			case a.json:
				return a.printRawEvents(history)
			}
			return printList(a, history, []string{"POSITION", "TIME", "ACTOR", "TYPE", "WHAT"}, eventRow)
		},
	}
	list.add(command)
	flags := command.Flags()
	flags.StringSliceVar(&types, "type", nil, "only events of these `types`, such as publish,delete")
	flags.StringVar(&filter.Actor, "actor", "", "only events of this actor, such as http:etl")
	flags.StringVar(&filter.Trigger, "trigger", "", "only events of this trigger and its runs")
	flags.Uint64Var(&period.After, "after", 0, "only events after this `position`")
	flags.Func("since", "only events at or after this `time`; UTC unless it has an offset", func(text string) (err error) {
		period.Since, err = events.ParseTime(text)
		return err
	})
	flags.Func("until", "only events at or before this `time`; a date takes in its whole day", func(text string) (err error) {
		if period.Until, err = events.ParseTime(text); len(text) == len(time.DateOnly) {
			period.Until = period.Until.AddDate(0, 0, 1).Add(-time.Microsecond)
		}
		return err
	})
	flags.BoolVar(&list.Descending, "desc", false, "newest first")
	flags.BoolVar(&asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
	a.completeFlag(command, "trigger", triggerNames)
	return command
}

// printRawEvents prints events exactly as the log holds them.
func (a *app) printRawEvents(history iter.Seq2[*events.Event, error]) error {
	out := bufio.NewWriter(a.stdout)
	for event, err := range history {
		if err == nil {
			_, err = out.Write(append(event.Raw, '\n'))
		}
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	return out.Flush()
}

func (a *app) printHistoryCSV(history iter.Seq2[*events.Event, error]) error {
	out := csv.NewWriter(a.stdout)
	write := func(cells ...string) error {
		for i, cell := range cells {
			cells[i] = inertCell(cell)
		}
		return out.Write(cells)
	}
	// The CSV writer keeps an error, and returns it with a later row or the flush.
	_ = write("position", "time", "actor", "type", "artifact", "partition", "version", "uri", "digest", "trigger", "run", "reason", "summary")
	for e, err := range history {
		if err == nil {
			run := e.Run
			if e.State != nil {
				run = e.State.ID
			}
			err = write(numberText(e.Position), e.Time.UTC().Format(time.RFC3339Nano), e.Actor, string(e.Type),
				e.Artifact, e.Partitions.String(), e.ID, e.URI, e.Digest, e.Trigger, run, e.Reason, eventText(e))
		}
		if err != nil {
			out.Flush()
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// formulaStart finds where a cell could begin as a formula: at its start, or
// after a semicolon, at which spreadsheets in many countries split a line.
var formulaStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|;)([\s\pZ"]*[-=+@＝＋－＠])`) })

// inertCell puts an apostrophe before whatever a spreadsheet would run.
func inertCell(text string) string {
	return formulaStart().ReplaceAllString(escapeControls(text), "$1'$2")
}
