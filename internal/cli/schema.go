package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func (a *app) schemaCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:               "schema ARTIFACT",
		Short:             "Show an artifact's keys",
		Example:           "  ledgerctl schema raw_events",
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			schema, err := a.client.Schema(command.Context(), args[0], query)
			if err == nil && !a.json {
				err = a.printFields(nil, "description", schema.Description, "owner", schema.Owner)
			}
			switch {
			case err != nil:
				return err
			case len(schema.Keys) == 0 && !schema.Declared:
				return a.printResult(schema, "no keys yet")
			case len(schema.Keys) == 0 || a.json:
				return a.printResult(schema, "unpartitioned")
			}
			origin := "inferred"
			if schema.Declared {
				origin = "declared"
			}
			return printList(a, each(schema.Keys.Names()), []string{"KEY", "DIMENSION", "ORIGIN"}, func(name string) []string {
				return []string{name, dimensionText(schema.Keys[name]), origin}
			})
		},
	}
	asOfFlag(command, &query.AsOf)
	return command
}

// aboutText gives an artifact's owner and description, if it has either.
func aboutText(schema *events.Schema) string {
	var owner, description string
	if schema.Owner != "" {
		owner = "owner " + strconv.Quote(schema.Owner)
	}
	if schema.Description != "" {
		description = "description " + strconv.Quote(schema.Description)
	}
	return words(owner, description)
}
