package cli

import "github.com/spf13/cobra"

func (a *app) partitionsCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:   "partitions ARTIFACT",
		Short: "List the latest version of each partition, in key order",
		Example: `  ledgerctl partitions raw_events -p date=2026-08-01..2026-08-31 -p region=us,eu
  ledgerctl partitions raw_events --desc -n 1`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			if a.json {
				return a.printItems(command.Context(), list, "artifacts", args[0], "partitions")
			}
			latest := first(list.limit, a.client.Partitions(command.Context(), args[0], list.query()))
			return printList(a, latest, versionHeader(), versionRow)
		},
	}
	list.add(command)
	command.Flags().BoolVar(&list.Descending, "desc", false, "last partition first")
	return command
}
