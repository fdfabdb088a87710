package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/cli/audit"
)

func (a *app) restoreCommand() *cobra.Command {
	var checkpointFiles []string
	var abandon bool
	command := &cobra.Command{
		Use:   "restore FILE...",
		Short: "Load backups into an empty ledger, with the same positions, times and hashes",
		Long: `Load backups into an empty ledger, with the same positions, times and hashes.

Every file is verified before anything is sent. The ledger answers nobody until
all are loaded; if the restore is interrupted, run it again and it resumes.
Name a whole backup and its incremental ones together: once the ledger is open
it may add events of its own, and then takes no later backup.`,
		Example: `  ledgerctl restore monday.backup
  ledgerctl restore monday.backup tuesday.backup --checkpoint tuesday.json`,
		ValidArgsFunction: completeFiles,
		Args: func(command *cobra.Command, args []string) error {
			if abandon {
				return takes()(command, args)
			}
			return takes("FILE...")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			if abandon {
				return a.abandonRestore(command.Context())
			}
			checkpoints, err := a.readCheckpoints(checkpointFiles)
			if err != nil {
				return err
			}
			series, err := backup.OpenSeries(args...)
			if err != nil {
				return err
			}
			bar := a.stages()
			report, err := audit.Restore(command.Context(), a.client, series, checkpoints, bar.tell)
			if bar.close(); err != nil {
				return err
			}
			return a.printResult(report, "restored %s; the ledger is at position %d", contentsText(report), report.Position)
		},
	}
	checkpointFlag(command, &checkpointFiles)
	command.Flags().BoolVar(&abandon, "abandon", false, "give up an unfinished restore, and open the ledger with only what has been loaded")
	return command
}

func (a *app) abandonRestore(ctx context.Context) error {
	before, err := a.client.RestoreStatus(ctx)
	if err != nil {
		return err
	}
	if before.Target.Position == 0 {
		return a.printResult(before, "no restore is under way")
	}
	after, err := a.client.EndRestore(ctx, true)
	if err != nil {
		return err
	}
	return a.printResult(after, "abandoned the restore at position %d of %d; the ledger is open", before.Head.Position, before.Target.Position)
}
