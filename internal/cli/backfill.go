package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

// backfillCommand starts a backfill when it is given no subcommand.
func (a *app) backfillCommand() *cobra.Command {
	command := a.backfillStartCommand("backfill")
	command.AddCommand(a.backfillStartCommand("start"), a.backfillListCommand(), a.backfillStatusCommand(), a.backfillCancelCommand())
	return command
}

func (a *app) backfillStartCommand(name string) *cobra.Command {
	var spec events.BackfillSpec
	var wait bool
	command := &cobra.Command{
		Use:   name + " TRIGGER",
		Short: "Run a trigger over past partitions",
		Long: `Plan runs of a trigger for past partitions. The trigger's workers do them, after
any live runs. A backfill lives in the ledger: it goes on if this command ends.`,
		Example: `  ledgerctl backfill report -p date=2026-07-01..2026-07-31 --dry-run
  ledgerctl backfill report --only stale --wait
  ledgerctl backfill report -p date=2026-07-01..2026-07-31 --only all --strategy single_run`,
		Args:              takes("TRIGGER"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			spec.Trigger = args[0]
			if spec.Strategy == "" && spec.By != nil {
				spec.Strategy = "per_key"
			}
			backfill, err := a.client.StartBackfill(command.Context(), spec)
			if err != nil {
				return err
			}
			return a.showBackfill(command.Context(), backfill, wait && !spec.DryRun)
		},
	}
	selectionFlag(command, &spec.Where)
	flags := command.Flags()
	flags.StringVar(&spec.Only, "only", "", "which partitions: missing (default), stale, failed or all")
	flags.StringVar((*string)(&spec.Strategy), "strategy", "", "per_partition (default), single_run, or per_key with --by")
	flags.StringSliceVar(&spec.By, "by", nil, "one run for each value of these `keys`")
	flags.StringVar(&spec.Order, "order", "", "which runs start first: oldest (default) or newest")
	flags.IntVar(&spec.Concurrency, "concurrency", 0, "how many of its runs go at once")
	waitFlag(command, &wait)
	dryRunFlag(command, &spec.DryRun)
	return command
}

func waitFlag(command *cobra.Command, wait *bool) {
	command.Flags().BoolVarP(wait, "wait", "w", false, "show a progress bar until it ends; exit 1 unless every selected partition that was due is built")
}

func (a *app) backfillStatusCommand() *cobra.Command {
	var wait bool
	command := &cobra.Command{
		Use:     "status BACKFILL",
		Short:   "Show a backfill's plan and progress",
		Example: "  ledgerctl backfill status 01K1N6Y3T0QW8Z5V2C9XH4B7RD --wait",
		Args:    takes("BACKFILL"),
		RunE: func(command *cobra.Command, args []string) error {
			backfill, err := a.client.Backfill(command.Context(), args[0])
			if err != nil {
				return err
			}
			return a.showBackfill(command.Context(), backfill, wait)
		},
	}
	waitFlag(command, &wait)
	return command
}

func (a *app) backfillListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the backfills",
		Example: "  ledgerctl backfill list",
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			header := []string{"BACKFILL", "TRIGGER", "STATE", "SELECTION", "RUNS", "PROGRESS"}
			return printList(a, a.client.Backfills(command.Context(), client.Query{}), header, func(b events.Backfill) []string {
				return []string{b.ID, b.Trigger, b.State, words(b.Where.Args()...), fmt.Sprint(b.Runs), progressText(b)}
			})
		},
	}
}

func (a *app) backfillCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel BACKFILL",
		Short:   "Cancel a backfill's open runs",
		Example: "  ledgerctl backfill cancel 01K1N6Y3T0QW8Z5V2C9XH4B7RD",
		Args:    takes("BACKFILL"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.submit(command.Context(), &events.BackfillCancel{Backfill: args[0]}, false, "cancel backfill "+args[0])
		},
	}
}

func (a *app) showBackfill(ctx context.Context, b events.Backfill, wait bool) (err error) {
	if wait {
		if b, err = a.followBackfill(ctx, b); err != nil {
			return err
		}
	}
	state := b.State
	if b.DryRun {
		state = "dry run"
	}
	fields := []string{
		"backfill", b.ID, "trigger", b.Trigger, "state", state, "selection", words(b.Where.Args()...), "only", b.Only, "order", b.Order,
		"partitions", fmt.Sprint(b.Partitions), "runs", fmt.Sprint(b.Runs), "progress", progressText(b),
		"underway", numberText(b.Underway), "not ready", numberText(b.NotReady),
	}
	for _, key := range b.NotReadySample[:min(len(b.NotReadySample), explainedMissing)] {
		fields = append(fields, "  such as", key.String())
	}
	if err := a.printFields(b, fields...); err != nil {
		return err
	}
	if b.Error != "" {
		return fmt.Errorf("the backfill failed: %s", b.Error)
	}
	if wait {
		return a.checkBuilt(ctx, b)
	}
	return nil
}

func progressText(b events.Backfill) string {
	var counts []string
	for _, state := range []events.RunState{events.Succeeded, events.Failed, events.Running, events.Waiting, events.Superseded, events.Cancelled} {
		if n := b.Progress[state]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, state))
		}
	}
	return strings.Join(counts, ", ")
}
