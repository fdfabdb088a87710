package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func (a *app) watchCommand() *cobra.Command {
	var filter client.EventFilter
	var list listFlags
	var types []string
	var after uint64
	command := &cobra.Command{
		Use:   "watch [ARTIFACT]",
		Short: "Print events as they happen",
		Long:  "Print events as they happen, until interrupted. After an outage it resumes where it was.",
		Example: `  ledgerctl watch raw_events -p region=us
  ledgerctl watch --trigger report
  ledgerctl watch --after 0 --type publish,delete --json`,
		Args:              takes("[ARTIFACT]"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) (err error) {
			ctx := command.Context()
			filter.Artifact = append(args, "")[0]
			for _, kind := range types {
				filter.Types = append(filter.Types, events.Kind(kind))
			}
			if !command.Flags().Changed("after") {
				if after, err = a.client.Position(ctx); err != nil {
					return err
				}
			}
			for event, err := range first(list.limit, a.client.Watch(ctx, filter, after)) {
				if err == nil {
					err = a.printEvent(event)
				}
				if err != nil && ctx.Err() == nil {
					return err
				}
			}
			return nil
		},
	}
	selectionFlag(command, &filter.Where)
	list.addLimit(command)
	flags := command.Flags()
	flags.Uint64Var(&after, "after", 0, "start after this `position`; 0 is the beginning (default: now)")
	flags.StringSliceVar(&types, "type", nil, "only events of these `types`, such as publish,delete")
	flags.StringVar(&filter.Actor, "actor", "", "only events of this actor, such as http:etl")
	flags.StringVar(&filter.Trigger, "trigger", "", "only events of this trigger and its runs")
	a.completeFlag(command, "trigger", triggerNames)
	return command
}

// printEvent prints at once, so it cannot align columns by their contents.
func (a *app) printEvent(event *events.Event) error {
	if a.json {
		_, err := fmt.Fprintf(a.stdout, "%s\n", event.Raw)
		return err
	}
	row := eventRow(event)
	return a.printf("%-6s  %s  %-16s  %-14s  %s", row[0], row[1], row[2], row[3], row[4])
}
