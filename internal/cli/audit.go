package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/cli/audit"
	"github.com/partledger/partledger/internal/cli/textfile"
)

func (a *app) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "Prove that the record has not been changed",
		Example: `  ledgerctl audit checkpoint > checkpoint.json
  ledgerctl audit verify --checkpoint checkpoint.json`,
	}
	command.AddCommand(a.checkpointCommand(), a.verifyCommand())
	return command
}

func (a *app) checkpointCommand() *cobra.Command {
	var asOf client.Moment
	command := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the ledger's id, position and hash, to be kept elsewhere",
		Long: `Print the ledger's id, position and hash as one line of JSON. Keep it where
whoever runs the ledger cannot change it: it pins all history up to that position.`,
		Example: `  ledgerctl audit checkpoint >> checkpoints.jsonl`,
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			head, err := a.client.Head(command.Context(), asOf)
			if err != nil {
				return err
			}
			if head.Position == 0 {
				return errors.New("the ledger has no events to pin yet")
			}
			return a.printJSON(struct {
				audit.Checkpoint
				Time string `json:"time"`
			}{audit.Checkpoint{Ledger: head.Ledger, Position: head.Position, Hash: head.Hash}, timeText(head.Time)})
		},
	}
	asOfFlag(command, &asOf)
	return command
}

func checkpointFlag(command *cobra.Command, files *[]string) {
	command.Flags().StringArrayVar(files, "checkpoint", nil, "`file` of one or more checkpoints that the chain must pass (repeatable)")
	_ = command.MarkFlagFilename("checkpoint") // fails only for an unknown flag
}

func (a *app) readCheckpoints(paths []string) (all audit.Checkpoints, err error) {
	for _, path := range paths {
		var text textfile.Spool
		err := a.spoolText(path, &text, func() error { return all.Read(text.Reader(), text.Size()) })
		if text.Close(); err != nil {
			return all, err
		}
	}
	return all, nil
}

type verifyFlags struct {
	checkpoints, files []string
	skipViews          bool
	nats               natsFlags
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	command := &cobra.Command{
		Use:   "verify",
		Short: "Recompute the hash chain, and compare a replay with the server and the KV views",
		Long: `Recompute the hash chain here, replay it, and compare the result with the
server's answers and both KV views. Writes may go on meanwhile. With --file it
verifies backups and needs no server.

It names the first position or key that differs, and exits 1. Only a checkpoint
shows that history has not been rewritten with fresh hashes.`,
		Example: `  ledgerctl audit verify --checkpoint checkpoints.jsonl
  ledgerctl audit verify --nats nats://127.0.0.1:4222
  ledgerctl audit verify --file monday.backup --file tuesday.backup`,
		Args: takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			bar := a.stages()
			report, err := a.verify(command.Context(), &f, bar.tell)
			if bar.close(); err != nil {
				return err
			}
			return a.printReport(report, len(f.files) == 0)
		},
	}
	checkpointFlag(command, &f.checkpoints)
	command.Flags().StringArrayVar(&f.files, "file", nil, "verify this backup `file` in place of a server (repeat it for incremental backups)")
	command.Flags().BoolVar(&f.skipViews, "skip-views", false, "leave out the KV views")
	f.nats.add(command)
	command.MarkFlagsMutuallyExclusive("file", "nats", "skip-views")
	_ = command.MarkFlagFilename("file") // fails only for an unknown flag
	return command
}

func (a *app) verify(ctx context.Context, f *verifyFlags, progress audit.Progress) (audit.Report, error) {
	checkpoints, err := a.readCheckpoints(f.checkpoints)
	if err != nil {
		return audit.Report{}, err
	}
	if len(f.files) > 0 {
		series, err := backup.OpenSeries(f.files...)
		if err != nil {
			return audit.Report{}, err
		}
		return audit.VerifyBackups(ctx, series, checkpoints, progress)
	}
	verification := audit.Verification{Client: a.client, Checkpoints: checkpoints, SkipViews: f.skipViews, Progress: progress}
	if f.nats.url != "" {
		var disconnect func()
		if verification.OpenView, disconnect, err = f.nats.connect(); err != nil {
			return audit.Report{}, err
		}
		defer disconnect()
	}
	return verification.Run(ctx)
}

func (a *app) printReport(report audit.Report, live bool) error {
	pinned := "none given, so a history rewritten with fresh hashes would pass"
	if report.Checkpoints > 0 {
		pinned = fmt.Sprintf("%d passed", report.Checkpoints)
	}
	fields := []string{"verified", contentsText(report), "ledger", report.Ledger, "hash", report.Hash, "checkpoints", pinned}
	if live {
		fields = append(fields, "server", fmt.Sprintf("right as of position %d: its history and %s", report.Position, counted(report.Answers, "other answer")))
	}
	for _, view := range report.Views {
		text := fmt.Sprintf("right as of position %d: %s", view.Position, counted(view.Keys, "key"))
		fields = append(fields, view.Bucket, text)
	}
	return a.printFields(report, fields...)
}
