package cli

import "github.com/spf13/cobra"

func (a *app) staleCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:               "stale ARTIFACT",
		Short:             "List the latest versions whose inputs have changed since",
		Example:           "  ledgerctl stale daily_report\n  ledgerctl backfill report --only stale",
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			return printList(a, first(list.limit, a.client.Stale(command.Context(), args[0], list.query())), versionHeader(), versionRow)
		},
	}
	list.add(command)
	return command
}
