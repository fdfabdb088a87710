package cli

import (
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

// relative is a version in another's lineage.
type relative struct {
	Direction string `json:"direction"`
	events.Version
}

func (a *app) lineageCommand() *cobra.Command {
	var pick versionPick
	var depth uint
	var up, down bool
	command := &cobra.Command{
		Use:   "lineage ARTIFACT [VERSION]",
		Short: "List what a version was made from, and what was made from it",
		Example: `  ledgerctl lineage daily_report -p date=2026-08-02
  ledgerctl lineage raw_events 01K1N6Y3T0QW8Z5V2C9XH4B7RD --down --depth 3`,
		Args:              takes("ARTIFACT", "[VERSION]"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			id, err := versionArg(args, pick.id, pick.Where)
			if err == nil && id == "" {
				var latest events.Version
				latest, err = a.client.Latest(command.Context(), args[0], pick.Query)
				id = latest.ID
			}
			if err != nil {
				return err
			}
			lineage, err := a.client.Lineage(command.Context(), args[0], id, int(depth), client.Query{AsOf: pick.AsOf})
			if err != nil {
				return err
			}
			var relatives []relative
			if up || !down {
				relatives = appendRelatives(relatives, "upstream", lineage.Upstream)
			}
			if down || !up {
				relatives = appendRelatives(relatives, "downstream", lineage.Downstream)
			}
			return printList(a, each(relatives), append([]string{"DIRECTION", "ARTIFACT"}, versionHeader()...), func(r relative) []string {
				return append([]string{r.Direction, r.Artifact}, versionRow(r.Version)...)
			})
		},
	}
	pick.addFlags(command)
	command.Flags().UintVar(&depth, "depth", 1, "how many steps to follow")
	command.Flags().BoolVar(&up, "up", false, "only what it was made from")
	command.Flags().BoolVar(&down, "down", false, "only what was made from it")
	return command
}

func appendRelatives(relatives []relative, direction string, versions []events.Version) []relative {
	for _, version := range versions {
		relatives = append(relatives, relative{direction, version})
	}
	return relatives
}
