package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/cli/audit"
)

func (a *app) backupCommand() *cobra.Command {
	var to outputFile
	var since string
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the log and the stored files to one self-verifying file",
		Long: `Save the log and the stored files to one self-verifying file, while the ledger
serves. FILE appears only once it is whole and verified; - is stdout.
Tokens are not in a backup.`,
		Example: `  ledgerctl backup monday.backup
  ledgerctl backup tuesday.backup --since monday.backup
  ledgerctl backup - | gzip > ledger.backup.gz`,
		Args:              takes("FILE"),
		ValidArgsFunction: completeFiles,
		RunE: func(command *cobra.Command, args []string) error {
			to.path = args[0]
			after, err := endOfBackup(since, to)
			if err != nil {
				return err
			}
			var report audit.Report
			err = a.save(to, 0o600, func(w io.Writer) (err error) {
				bar := a.stages()
				defer bar.close()
				report, err = audit.Backup(command.Context(), a.client, after, w, bar.tell)
				return err
			})
			if err != nil || to.isStdout() {
				return err
			}
			return a.printResult(report, "saved %s to %s", contentsText(report), to.path)
		},
	}
	command.Flags().StringVar(&since, "since", "", "save only what came after this earlier backup `file`")
	to.addForce(command)
	return command
}

func completeFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// endOfBackup is the head of the backup that a new one continues, or zero for none.
func endOfBackup(path string, next outputFile) (events.Head, error) {
	if path == "" {
		return events.Head{}, nil
	}
	series, err := backup.OpenSeries(path)
	if err != nil {
		return events.Head{}, err
	}
	earlier, _ := os.Stat(path)
	if target, err := os.Stat(next.path); err == nil && os.SameFile(earlier, target) {
		return events.Head{}, usagef("%s cannot be replaced by a backup that needs it; choose another name", path)
	}
	return series.Head(), series[0].CheckEnd()
}

// contentsText says which events and files a report covers.
func contentsText(report audit.Report) string {
	text := counted(report.Position-report.After, "event")
	if report.Position > report.After {
		text += fmt.Sprintf(" (positions %d to %d)", report.After+1, report.Position)
	}
	if report.Files > 0 {
		text += " and " + counted(report.Files, "stored file")
	}
	return text
}
