package cli

import (
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
)

func (a *app) definedCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:               "defined ARTIFACT",
		Short:             "List the partitions that should exist",
		Example:           `  ledgerctl defined raw_events -p date=2026-08-01..2026-08-07 -p region=us,eu`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			return a.printSlots(first(list.limit, a.client.Defined(command.Context(), args[0], list.query())))
		},
	}
	list.add(command)
	command.Flags().BoolVar(&list.Descending, "desc", false, "last partition first")
	return command
}

func (a *app) printSlots(slots iter.Seq2[events.Slot, error]) error {
	return printList(a, slots, []string{"PARTITION", "START", "END"}, func(s events.Slot) []string {
		if s.Window.IsZero() {
			return []string{s.Partitions.String(), "", ""}
		}
		return []string{s.Partitions.String(), s.Window.Start.Format(time.RFC3339Nano), s.Window.End.Format(time.RFC3339Nano)}
	})
}
