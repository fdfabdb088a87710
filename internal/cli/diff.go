package cli

import (
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func (a *app) diffCommand() *cobra.Command {
	var list listFlags
	var from client.Moment
	command := &cobra.Command{
		Use:   "diff [ARTIFACT] --from MOMENT [--to MOMENT]",
		Short: "List the partitions and keys that differ between two moments",
		Long: `List the partitions added, replaced and removed between two moments, and the
keys that changed. A moment is a position or a time. What was done and undone in
between does not show; 'ledgerctl history' lists that.`,
		Example: `  ledgerctl diff --from 2026-08-02T06:00:00Z
  ledgerctl diff raw_events -p region=us --from 1200 --to 1350`,
		Args:              takes("[ARTIFACT]"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			artifact := append(args, "")[0]
			switch {
			case from == client.Now:
				return usagef("diff needs --from, a position or a time")
			case artifact == "" && len(list.Where) > 0:
				return usagef("-p needs an ARTIFACT")
			}
			changes := first(list.limit, a.client.Diff(command.Context(), artifact, from, list.query()))
			return printList(a, changes, []string{"CHANGE", "NAME", "WHAT", "BEFORE", "AFTER", "POSITION", "ACTOR"}, changeRow)
		},
	}
	selectionFlag(command, &list.Where)
	list.addLimit(command)
	command.Flags().Var((*momentValue)(&from), "from", "the earlier moment")
	command.Flags().Var((*momentValue)(&list.AsOf), "to", "the later moment (default: now)")
	return command
}

func changeRow(c events.Change) []string {
	return []string{
		string(c.Change), c.Artifact + c.Set, words(c.Partitions.String(), someOf(c.Keys)),
		sideText(c.Before, c.SchemaBefore), sideText(c.After, c.SchemaAfter), numberText(c.Position), c.Actor,
	}
}

func sideText(version *events.Version, schema *events.Schema) string {
	switch {
	case version != nil:
		return version.ID
	case schema == nil:
		return ""
	case schema.Declared:
		return words(schemaText(schema.Keys), aboutText(schema))
	}
	return schemaText(schema.Keys) + " (inferred)"
}
