package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/internal/cli/lake"
	"github.com/partledger/partledger/internal/cli/lake/notify"
)

// listenSecretVariable is not a flag, as other users of a machine can read a command line.
const listenSecretVariable = "LEDGER_LISTEN_SECRET"

type syncFlags struct {
	lake.SyncOptions
	watch, yes bool
	every      time.Duration
	listen     string
}

type syncSummary struct {
	Artifact string `json:"artifact"`
	lake.Report
	DryRun bool `json:"dry_run,omitzero"`
}

func (a *app) syncCommand() *cobra.Command {
	var f syncFlags
	command := &cobra.Command{
		Use:   "sync ARTIFACT LOCATION",
		Short: "Make an artifact match a table in a folder or at s3://, once or from now on",
		Long: `Make an artifact match a table: KEY=VALUE folders, Delta or Iceberg.

A new partition lands, one whose files have changed gets a new version, and one
that is gone is deleted. A write that is under way is left for later. The first
sync of an artifact fires no trigger.

Credentials, region and endpoint come from the usual AWS variables and files.`,
		Example: `  ledgerctl sync raw_events s3://lake/raw_events --dry-run
  ledgerctl sync raw_events s3://lake/raw_events --watch --listen 127.0.0.1:7430
  ledgerctl sync clicks /mnt/lake/clicks --map 'date={year}-{month}-{day}' --marker _SUCCESS`,
		Args:              takes("ARTIFACT", "LOCATION"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			switch f.Artifact = args[0]; {
			case !f.watch && (f.listen != "" || command.Flags().Changed("every")):
				return usagef("--listen and --every need --watch")
			case f.Settle < 0 || f.GoneAfter < 0 || f.every <= 0:
				return usagef("--settle and --gone-after cannot be negative, and --every must be more than 0")
			case strings.ContainsAny(f.Marker, `/\`):
				return usagef("--marker is the name of a file, such as _SUCCESS")
			}
			return a.sync(command.Context(), args[1], &f)
		},
	}
	lakeFlags(command, &f.Options)
	flags := command.Flags()
	flags.BoolVar(&f.Fire, "fire", false, "fire triggers on the first sync, and for imported partitions, too")
	flags.StringVar(&f.Marker, "marker", "", "land only the folders that hold a file of this `name`, such as _SUCCESS")
	flags.DurationVar(&f.Settle, "settle", 10*time.Second, "how long a folder must be left alone before it lands")
	flags.BoolVar(&f.watch, "watch", false, "keep going")
	flags.DurationVar(&f.every, "every", time.Minute, "how long a watch pauses between listings of the whole table")
	flags.DurationVar(&f.GoneAfter, "gone-after", 10*time.Minute, "how long a watched partition must be absent before it is deleted")
	flags.StringVar(&f.listen, "listen", "", "take S3 and MinIO notifications at this `address`; a secret goes in $"+listenSecretVariable)
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before deleting more than half of the partitions")
	dryRunFlag(command, &f.DryRun)
	command.MarkFlagsMutuallyExclusive("watch", "dry-run")
	command.MarkFlagsMutuallyExclusive("watch", "yes")
	return command
}

func (a *app) sync(ctx context.Context, location string, f *syncFlags) error {
	bars := a.stages()
	defer bars.close()
	f.Progress = bars.count
	f.OnChange = func(change lake.Change) {
		// A watch does not list what it adopts, which may be a whole lake.
		if f.DryRun || f.watch && (!change.Quiet || change.Action == lake.Gone) {
			bars.close()
			a.printChange(change)
		}
	}
	f.OnWait = func(partitions int, wait time.Duration) {
		if wait = wait.Round(time.Second); wait > 0 {
			bars.clear()
			a.notef("waiting %s for %s to settle", wait, counted(partitions, "partition"))
		}
	}
	if !f.watch {
		f.Confirm = func(gone, live int) error {
			if bars.clear(); f.yes {
				return nil
			}
			return a.confirm(fmt.Sprintf("Delete %d of the %d partitions of %s, which are gone from %s?", gone, live, f.Artifact, location))
		}
	}
	syncer, err := lake.NewSyncer(a.client, location, f.SyncOptions)
	if err != nil {
		return err
	}
	if f.watch {
		return a.watchLake(ctx, syncer.Watcher(), f, bars)
	}
	report, err := syncer.Sync(ctx)
	bars.close()
	for _, note := range report.Notes {
		a.notef("note: %s", note)
	}
	if err != nil && report.New+report.Changed+report.Gone == 0 {
		return err
	}
	summary := syncSummary{f.Artifact, report, f.DryRun}
	return errors.Join(a.printResult(summary, "%s", summary), err)
}

func (a *app) watchLake(ctx context.Context, watcher *lake.Watcher, f *syncFlags, bars *stages) error {
	if f.listen != "" {
		listener := &notify.Listener{Secret: os.Getenv(listenSecretVariable), Changed: watcher.Hint, Subscribed: func(address string) {
			a.notef("to confirm the subscription to Amazon SNS, open %s", address)
		}}
		address, stop, err := listener.Start(f.listen)
		if errors.Is(err, notify.ErrNeedsSecret) {
			return usagef("--listen: %v; put one in $%s", err, listenSecretVariable)
		} else if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer stop()
		a.notef("listening on http://%s", address)
	}
	first := true
	// told has the notes since the last whole pass, which are not repeated.
	var told []string
	return watcher.Run(ctx, f.every, func(report lake.Report, whole bool, err error) {
		bars.close()
		if err != nil {
			report.Notes = append(report.Notes, "will try again: "+err.Error())
		}
		for _, note := range report.Notes {
			if !slices.Contains(told, note) {
				_, _ = fmt.Fprintln(a.stderr, "note:", escapeControlsByLine(note))
				told = append(told, note)
			}
		}
		if whole {
			told = report.Notes
		}
		if summary := (syncSummary{Artifact: f.Artifact, Report: report}); first {
			_ = a.printResult(summary, "%s", summary) // a closed stdout is no reason to stop following the lake
		}
		first = false
	})
}

// printChange ignores a closed stdout, which is no reason to leave a sync half done.
func (a *app) printChange(change lake.Change) {
	size := ""
	if change.Action != lake.Gone {
		size = fmt.Sprintf("  %s, %s", counted(change.Files, "file"), counted(change.Bytes, "byte"))
	}
	_ = a.printResult(change, "%-7s  %s%s  %s", change.Action, change.Partitions, size, change.URI)
}

func (s syncSummary) String() string {
	text := fmt.Sprintf("%s: %d new, %d changed, %d gone, %d unchanged", s.Artifact, s.New, s.Changed, s.Gone, s.Unchanged)
	if s.Waiting > 0 {
		text += fmt.Sprintf(", %d left for later", s.Waiting)
	}
	if s.Quiet > 0 {
		text += fmt.Sprintf("; %d adopted without firing triggers", s.Quiet)
	}
	if s.DryRun {
		return "would sync " + text + " (dry run)"
	}
	return "synced " + text
}
