package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func (a *app) statusCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:   "status",
		Short: "List what needs a person now; exit 1 if there is anything",
		Long: `List what needs a person now, the oldest first, and exit 1 if there is anything:

  late        partitions that are missing and past due
  failed      runs that nothing has mended since
  no_worker   runs that could start, and that no worker starts
  broken      a trigger that no longer fits its artifacts
  no_output   runs that succeeded, and whose output has not landed
  flagged     versions that are not deleted, and that no landing has followed`,
		Example: "  ledgerctl status",
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			concerns, err := a.client.Status(command.Context(), query)
			if err != nil {
				return err
			}
			if len(concerns) == 0 {
				a.notef("Nothing needs attention.")
				return nil
			}
			header := []string{"KIND", "ARTIFACT", "TRIGGER", "OWNER", "COUNT", "SINCE", "OLDEST"}
			err = printList(a, each(concerns), header, func(c events.Concern) []string {
				return []string{string(c.Kind), c.Artifact, c.Trigger, c.Owner, numberText(c.Count), timeText(c.Since), failureText(c.Detail)}
			})
			return errors.Join(err, errors.New("something needs attention"))
		},
	}
	asOfFlag(command, &query.AsOf)
	return command
}
