package cli

import "github.com/spf13/cobra"

func (a *app) artifactsCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:     "artifacts [PREFIX]",
		Short:   "List the names of artifacts",
		Example: "  ledgerctl artifacts\n  ledgerctl artifacts raw_",
		Args:    takes("[PREFIX]"),
		RunE: func(command *cobra.Command, args []string) error {
			prefix := append(args, "")[0]
			return a.printNames("artifact", first(list.limit, a.client.Artifacts(command.Context(), prefix, list.query())))
		},
	}
	asOfFlag(command, &list.AsOf)
	list.addLimit(command)
	command.Flags().BoolVar(&list.Retired, "retired", false, "list the retired artifacts, in place of those in use")
	return command
}
