package cli

import (
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
)

func (a *app) versionsCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:   "versions ARTIFACT",
		Short: "List versions, newest first",
		Example: `  ledgerctl versions raw_events -p date=2026-08-02 -p region=us
  ledgerctl versions raw_events --flagged`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			if a.json {
				return a.printItems(command.Context(), list, "artifacts", args[0], "versions")
			}
			versions := first(list.limit, a.client.Versions(command.Context(), args[0], list.query()))
			return printList(a, versions, append(versionHeader(), "NOTE"), func(v events.Version) []string {
				return append(versionRow(v), versionNote(v))
			})
		},
	}
	list.add(command)
	command.Flags().BoolVar(&list.Flagged, "flagged", false, "only the versions that did not fit the keys")
	command.Flags().BoolVar(&list.Deleted, "deleted", false, "deleted versions too")
	return command
}

func versionHeader() []string { return []string{"PARTITION", "VERSION", "POSITION", "TIME", "URI"} }

func versionRow(v events.Version) []string {
	return []string{v.Partitions.String(), v.ID, numberText(v.Position), timeText(v.Time), v.URI}
}

func versionNote(v events.Version) string {
	switch {
	case v.Deleted != nil:
		return "deleted " + deletionText(v.Deleted)
	case v.Flagged:
		return "flagged: " + v.Reason
	}
	return v.Description
}
