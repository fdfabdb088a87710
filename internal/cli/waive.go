package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// maxWaived bounds the partitions of one command, so that a range that is far too wide is refused before anything is sent.
const maxWaived = 100_000

type waiveFlags struct {
	where       partition.Selection
	reason      string
	yes, dryRun bool
}

func (f *waiveFlags) add(command *cobra.Command) {
	selectionFlag(command, &f.where)
	command.Flags().StringVar(&f.reason, "reason", "", "why, for the history")
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	dryRunFlag(command, &f.dryRun)
}

func (a *app) waiveCommand() *cobra.Command {
	var f waiveFlags
	command := &cobra.Command{
		Use:   "waive ARTIFACT -p KEY=VALUES... --reason TEXT",
		Short: "Say that some partitions will not come",
		Long: `Say that the missing partitions of a selection will not come, after asking. They
are then not missing or late, and hold up no run. A later landing ends a waiver.

Windows that have not ended count too, such as a holiday to come, unless the
selection leaves their end open.`,
		Example: `  ledgerctl waive clicks -p hour=2026-08-02T03 --reason "the collector was down"
  ledgerctl waive raw_events -p date=2026-12-25 -p region=us,eu --reason holiday --yes`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			if f.reason == "" {
				return usagef("give a --reason: say why the partitions will not come")
			}
			var keys []partition.Key
			for slot, err := range first(maxWaived+1, a.client.Missing(command.Context(), args[0], client.Query{Where: f.where, Ahead: true})) {
				if err != nil {
					return err
				}
				keys = append(keys, slot.Partitions)
			}
			return a.changeWaivers(command.Context(), "waive", args[0], keys, &f, func(ref events.PartitionRef) events.Request { return &events.Waive{PartitionRef: ref} })
		},
	}
	f.add(command)
	return command
}

func (a *app) unwaiveCommand() *cobra.Command {
	var f waiveFlags
	command := &cobra.Command{
		Use:               "unwaive ARTIFACT -p KEY=VALUES...",
		Short:             "Take back the waivers of a selection",
		Example:           "  ledgerctl unwaive clicks -p hour=2026-08-02T03",
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			var keys []partition.Key
			for waiver, err := range first(maxWaived+1, a.client.Waived(command.Context(), args[0], client.Query{Where: f.where})) {
				if err != nil {
					return err
				}
				keys = append(keys, waiver.Partitions)
			}
			return a.changeWaivers(command.Context(), "unwaive", args[0], keys, &f, func(ref events.PartitionRef) events.Request { return &events.Unwaive{PartitionRef: ref} })
		},
	}
	f.add(command)
	return command
}

func (a *app) waivedCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:               "waived ARTIFACT",
		Short:             "List the partitions that will not come, with who said so and why",
		Example:           "  ledgerctl waived clicks -p hour=2026-08-01..2026-08-31",
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			waivers := first(list.limit, a.client.Waived(command.Context(), args[0], list.query()))
			return printList(a, waivers, []string{"PARTITION", "TIME", "ACTOR", "REASON"}, func(w events.Waiver) []string {
				return []string{w.Partitions.String(), timeText(w.Time), w.Actor, w.Reason}
			})
		},
	}
	list.add(command)
	return command
}

func (a *app) changeWaivers(ctx context.Context, verb, artifact string, keys []partition.Key, f *waiveFlags, request func(events.PartitionRef) events.Request) error {
	switch {
	case len(keys) == 0:
		return fmt.Errorf("the selection has no partition of %s to %s", artifact, verb)
	case len(keys) > maxWaived:
		return fmt.Errorf("the selection is past the limit of %s partitions to %s; narrow it", events.FormatCount(maxWaived), verb)
	case f.dryRun:
		a.notef("would %s %s (dry run)", verb, counted(len(keys), "partition"))
		return printList(a, each(keys), []string{"PARTITION"}, func(key partition.Key) []string { return []string{key.String()} })
	case !f.yes:
		if err := a.confirm(fmt.Sprintf("Really %s %s of %s (%s)?", verb, counted(len(keys), "partition"), artifact, partitionsText(keys))); err != nil {
			return err
		}
	}
	requests := make([]events.Request, len(keys))
	for i, key := range keys {
		requests[i] = request(events.PartitionRef{Artifact: artifact, Partitions: key.Values(), Reason: f.reason})
	}
	verdicts, err := a.client.SendBatch(ctx, requests)
	return a.reportBatch(verdicts, err, func(i int) string { return keys[i].String() }, verb+"d %s of "+artifact, "partition")
}
