package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/partition"
)

func (a *app) waitCommand() *cobra.Command {
	var where partition.Selection
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "wait ARTIFACT",
		Short: "Block until every partition of a selection has landed",
		Long: `Block until every partition of a selection has a live version or is waived, then exit 0: a
sensor for any scheduler. Windows that have not ended yet count too, and a range
with an open end reaches to the present. After --timeout it exits 1 and says
what is still missing.`,
		Example: `  ledgerctl wait raw_events -p date=2026-08-02 -p region=us,eu --timeout 2h && ./report.sh
  ledgerctl wait clicks -p hour=2026-08-02..2026-08-02`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if command.Flags().Changed("timeout") {
				if timeout <= 0 {
					return usagef("--timeout must be above zero; leave it out to wait for ever")
				}
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeoutCause(ctx, timeout, errors.New("timed out after "+timeout.String()))
				defer cancel()
			}
			landing, err := a.client.Wait(ctx, args[0], where)
			if err != nil {
				return err
			}
			return a.printResult(landing, "%s of %s landed (as of position %d)", counted(landing.Partitions, "partition"), args[0], landing.Position)
		},
	}
	selectionFlag(command, &where)
	command.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long (default: never)")
	return command
}
