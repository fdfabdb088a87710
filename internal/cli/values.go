package cli

import "github.com/spf13/cobra"

func (a *app) valuesCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:               "values ARTIFACT KEY",
		Short:             "List the values of one key that have landed",
		Example:           "  ledgerctl values raw_events region -p date=2026-08-02",
		Args:              takes("ARTIFACT", "KEY"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			return a.printNames("value", first(list.limit, a.client.Values(command.Context(), args[0], args[1], list.query())))
		},
	}
	list.add(command)
	return command
}
