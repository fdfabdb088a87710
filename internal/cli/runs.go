package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

// runsCommand lists runs when it is given no subcommand.
func (a *app) runsCommand() *cobra.Command {
	command := a.runsListCommand("runs")
	command.Short = "List, show, finish, cancel and retry runs"
	command.AddCommand(
		a.runsListCommand("list"), a.runsShowCommand(), a.runsFinishCommand(),
		a.runsChangeCommand("cancel", "End waiting or running runs",
			func(ref events.RunRef) events.Request { return &events.RunCancel{RunRef: ref} }),
		a.runsChangeCommand("retry", "Put failed or cancelled runs back to waiting",
			func(ref events.RunRef) events.Request { return &events.RunRetry{RunRef: ref} }),
	)
	return command
}

func (a *app) runsListCommand(name string) *cobra.Command {
	var filter client.RunFilter
	var list listFlags
	command := &cobra.Command{
		Use:               name + " [TRIGGER]",
		Short:             "List runs, oldest first",
		Example:           "  ledgerctl runs report --state failed\n  ledgerctl runs list --desc -n 20",
		Args:              takes("[TRIGGER]"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && filter.Trigger != "" {
				return usagef("give the trigger once, as an argument or with --trigger")
			}
			filter.Trigger = append(args, filter.Trigger)[0]
			return printList(a, first(list.limit, a.client.Runs(command.Context(), filter, list.query())), runHeader(), runRow)
		},
	}
	flags := command.Flags()
	flags.StringVar(&filter.Trigger, "trigger", "", "the trigger's `name`, in place of the TRIGGER argument")
	flags.StringVar((*string)(&filter.State), "state", "", "waiting, running, succeeded, failed, superseded or cancelled")
	flags.StringVar(&filter.Backfill, "backfill", "", "only the runs of the backfill with this `id`")
	flags.BoolVar(&filter.HandedOver, "handed-over", false, "only the runs whose job may still be going elsewhere")
	flags.BoolVar(&list.Descending, "desc", false, "newest first")
	asOfFlag(command, &list.AsOf)
	list.addLimit(command)
	a.completeFlag(command, "trigger", triggerNames)
	return command
}

func runHeader() []string {
	return []string{"RUN", "TRIGGER", "STATE", "ATTEMPT", "PARTITION", "UPDATED", "ERROR"}
}

func runRow(run events.Run) []string {
	return []string{run.ID, run.Trigger, string(run.State), numberText(run.Attempt), partitionsText(run.Partitions), timeText(run.Updated), failureText(run.Error)}
}

func (a *app) runsShowCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:     "show RUN",
		Short:   "Show one run, with its inputs and its error",
		Example: "  ledgerctl runs show 01K1N6Y3T0QW8Z5V2C9XH4B7RD",
		Args:    takes("RUN"),
		RunE: func(command *cobra.Command, args []string) error {
			run, err := a.client.Run(command.Context(), args[0], query)
			if err == nil {
				err = a.client.CompleteInputs(command.Context(), &run)
			}
			if err != nil {
				return err
			}
			return a.printFields(run, runFields(run)...)
		},
	}
	asOfFlag(command, &query.AsOf)
	return command
}

func runFields(run events.Run) []string {
	fields := []string{
		"run", run.ID, "trigger", run.Trigger, "state", string(run.State), "attempt", numberText(run.Attempt),
		"output", run.Output, "partition", partitionsText(run.Partitions), "window", windowText(run.Window),
		"cause", causeText(run), "backfill", run.Backfill, "updated", timeText(run.Updated), "not before", timeText(run.NotBefore),
	}
	fields = append(fields, "revision", run.Revision, "url", run.URL)
	if run.HandedOver() {
		fields = append(fields, "handed over until", timeText(run.Handover.Deadline()))
	}
	if run.NoOutput {
		fields = append(fields, "note", "nothing of its output had landed when it succeeded")
	}
	for _, input := range run.Inputs {
		for _, version := range input.Versions {
			fields = append(fields, "input", words(input.Artifact, version.Partitions.String(), version.ID, version.URI))
		}
		for _, key := range input.Missing {
			fields = append(fields, "missing", words(input.Artifact, key.String()))
		}
	}
	for line := range strings.Lines(run.Error) {
		fields = append(fields, "error", escapeControlsByLine(strings.TrimRight(line, "\r\n")))
	}
	return fields
}

func causeText(run events.Run) string {
	return words(string(run.Cause), "at position", numberText(cmp.Or(run.CausePosition, run.Position)))
}

func (a *app) runsFinishCommand() *cobra.Command {
	var finish events.RunFinish
	command := &cobra.Command{
		Use:     "finish RUN",
		Short:   "Report the result of a run's job",
		Example: "  ledgerctl runs finish 01K1N6Y3T0QW8Z5V2C9XH4B7RD\n  ledgerctl runs finish 01K1N6Y3T0QW8Z5V2C9XH4B7RD --failed 'out of memory'",
		Args:    takes("RUN"),
		RunE: func(command *cobra.Command, args []string) error {
			finish.Run, finish.OK = args[0], new(!command.Flags().Changed("failed"))
			verdict, err := a.client.Send(command.Context(), &finish)
			if err != nil {
				return err
			}
			if err := a.printResult(verdict, "%s", verdictText(verdict, false, "finish run "+finish.Run)); err != nil || verdict.Reason == "" || !*finish.OK {
				return err
			}
			return errors.New("the attempt has failed: " + verdict.Reason)
		},
	}
	command.Flags().StringVar(&finish.Error, "failed", "", "fail the attempt, with this `message`")
	command.Flags().IntVar(&finish.Attempt, "attempt", 0, "the attempt's `number` (default: the current one)")
	return command
}

func (a *app) runsChangeCommand(verb, short string, request func(events.RunRef) events.Request) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " RUN...",
		Short:   short,
		Example: "  ledgerctl runs " + verb + " 01K1N6Y3T0QW8Z5V2C9XH4B7RD",
		Args:    takes("RUN..."),
		RunE: func(command *cobra.Command, ids []string) error {
			var refusals []error
			for _, id := range ids {
				err := a.submit(command.Context(), request(events.RunRef{Run: id}), false, verb+" run "+id)
				if refusals = append(refusals, err); err != nil && !isRefusal(err) {
					break
				}
			}
			return errors.Join(refusals...)
		},
	}
}
