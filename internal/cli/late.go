package cli

import (
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
)

func (a *app) lateCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:               "late ARTIFACT",
		Short:             "List the partitions that are missing and past due",
		Example:           "  ledgerctl late raw_events -p date=-7d..",
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			late := first(list.limit, a.client.Late(command.Context(), args[0], list.query()))
			return printList(a, late, []string{"PARTITION", "DUE"}, func(slot events.LateSlot) []string {
				return []string{slot.Partitions.String(), timeText(slot.Due)}
			})
		},
	}
	list.add(command)
	command.Flags().BoolVar(&list.Descending, "desc", false, "last partition first")
	return command
}
