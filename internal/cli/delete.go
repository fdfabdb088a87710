package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

// deletePreview is how many versions the question shows.
const deletePreview = 10

type deleteFlags struct {
	client.Query
	version, reason          string
	all, latest, yes, dryRun bool
}

func (a *app) deleteCommand() *cobra.Command {
	var f deleteFlags
	command := &cobra.Command{
		Use:   "delete ARTIFACT (VERSION | -p KEY=VALUES... | --flagged | --all)",
		Short: "Withdraw one version, or the versions of a selection",
		Long: `Withdraw one version: its partition falls back to the version before, or
becomes missing. The history keeps who deleted it, when and why.

A selection is expanded into deletes, after asking. It takes every version of
its partitions, which become missing; with --latest, only the latest of each.`,
		Example: `  ledgerctl delete raw_events 01K1N6Y3T0QW8Z5V2C9XH4B7RD --reason "bad load"
  ledgerctl delete raw_events -p date=2026-08-02 --latest
  ledgerctl delete raw_events -p date=..2025-12-31 --yes`,
		Args:              takes("ARTIFACT", "[VERSION]"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			id, err := versionArg(args, f.version, f.Where)
			selects := len(f.Where) > 0 || f.Flagged || f.all
			switch {
			case err != nil:
				return err
			case id != "" && (selects || f.latest), id == "" && !selects:
				return usagef("give either a VERSION, or a selection with -p, --flagged or --all")
			case id != "":
				return a.submit(command.Context(), &events.Delete{Artifact: args[0], Version: id, Reason: f.reason}, f.dryRun, args[0])
			}
			return a.deleteSelection(command.Context(), args[0], &f)
		},
	}
	selectionFlag(command, &f.Where)
	flags := command.Flags()
	flags.StringVar(&f.version, "version", "", "the version's `id`, in place of the VERSION argument")
	flags.StringVar(&f.reason, "reason", "", "why, for the history")
	flags.BoolVar(&f.all, "all", false, "select every partition")
	flags.BoolVar(&f.Flagged, "flagged", false, "select only flagged versions")
	flags.BoolVar(&f.latest, "latest", false, "delete only the latest version of each partition")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	dryRunFlag(command, &f.dryRun)
	command.MarkFlagsMutuallyExclusive("flagged", "latest")
	command.MarkFlagsMutuallyExclusive("all", "partition")
	return command
}

func (a *app) deleteSelection(ctx context.Context, artifact string, f *deleteFlags) error {
	list := a.client.Versions
	if f.latest {
		list = a.client.Partitions
	}
	versions, err := client.Collect(list(ctx, artifact, f.Query))
	if err != nil {
		return err
	}
	if len(versions) == 0 {
		return fmt.Errorf("no version of %s matches", artifact)
	}
	// Oldest first, so that no delete brings back a version that is about to go, and fires a trigger on it.
	slices.SortFunc(versions, func(a, b events.Version) int { return cmp.Compare(a.Position, b.Position) })
	if f.dryRun {
		a.notef("would delete %s (dry run)", counted(len(versions), "version"))
		return printList(a, each(versions), versionHeader(), versionRow)
	}
	if !f.yes {
		if err := a.confirmDeletes(artifact, versions); err != nil {
			return err
		}
	}
	requests := make([]events.Request, len(versions))
	for i, version := range versions {
		requests[i] = &events.Delete{Artifact: artifact, Version: version.ID, Reason: f.reason}
	}
	verdicts, err := a.client.SendBatch(ctx, requests)
	return a.reportBatch(verdicts, err, func(i int) string { return versions[i].ID }, "deleted %s of "+artifact, "version")
}

func (a *app) confirmDeletes(artifact string, versions []events.Version) error {
	preview := newTable(a.stderr)
	preview.row(versionHeader()...)
	for _, version := range versions[:min(len(versions), deletePreview)] {
		preview.row(versionRow(version)...)
	}
	if len(versions) > deletePreview {
		preview.row(fmt.Sprintf("and %d more", len(versions)-deletePreview))
	}
	if err := preview.flush(); err != nil {
		return err
	}
	return a.confirm(fmt.Sprintf("Delete %s of %s?", counted(len(versions), "version"), artifact))
}
