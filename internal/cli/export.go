package cli

import (
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/cli/applyfile"
)

func (a *app) exportCommand() *cobra.Command {
	var prefix string
	var asOf client.Moment
	command := &cobra.Command{
		Use:     "export",
		Short:   "Print the sets, declared artifacts and triggers as a file for apply",
		Example: "  ledgerctl export > ledger.yaml\n  ledgerctl export --prefix sales_ --as-of 2026-08-01",
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			definitions, err := applyfile.Export(command.Context(), a.client, prefix, asOf)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(definitions)
			}
			return definitions.WriteYAML(a.stdout)
		},
	}
	command.Flags().StringVar(&prefix, "prefix", "", "export only the names that begin with this `text`")
	asOfFlag(command, &asOf)
	return command
}
