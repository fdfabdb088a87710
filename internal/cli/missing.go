package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// maxCompacted bounds the partitions that --ranges reads before it prints.
const maxCompacted = 5_000_000

func (a *app) missingCommand() *cobra.Command {
	var list listFlags
	var ranges bool
	command := &cobra.Command{
		Use:   "missing ARTIFACT",
		Short: "List the partitions that have ended without a live version",
		Example: `  ledgerctl missing raw_events -p date=2026-08-01..2026-08-31 -p region=us,eu
  ledgerctl missing raw_events --ranges`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			if !ranges {
				return a.printSlots(first(list.limit, a.client.Missing(command.Context(), args[0], list.query())))
			}
			gaps, err := a.missingRanges(command.Context(), args[0], client.Query{Where: list.Where, AsOf: list.AsOf})
			if err != nil {
				return err
			}
			if list.Descending {
				slices.Reverse(gaps)
			}
			return printList(a, first(list.limit, each(gaps)), []string{"PARTITIONS", "COUNT"}, func(b partition.Block) []string {
				return []string{b.String(), numberText(b.Count)}
			})
		},
	}
	list.add(command)
	command.Flags().BoolVar(&list.Descending, "desc", false, "last partition first")
	command.Flags().BoolVarP(&ranges, "ranges", "r", false, "join neighbouring partitions into ranges and lists")
	return command
}

func (a *app) missingRanges(ctx context.Context, artifact string, query client.Query) ([]partition.Block, error) {
	total, err := a.client.Coverage(ctx, artifact, partition.TableSpec{MaxColumns: 1, MaxRows: 1}, query)
	if err != nil {
		return nil, err
	}
	if total.Missing > maxCompacted {
		return nil, fmt.Errorf("%d partitions are missing, and the limit of --ranges is %d; narrow them with -p, or see 'ledgerctl coverage'",
			total.Missing, maxCompacted)
	}
	schema, err := a.client.Schema(ctx, artifact, client.Query{AsOf: query.AsOf})
	if err != nil {
		return nil, err
	}
	definition, err := a.client.Definition(ctx, artifact, schema.Keys, client.Query{AsOf: query.AsOf})
	if err != nil {
		return nil, err
	}
	compactor := definition.Compactor()
	query.PageSize = events.MaxLimit
	for slot, err := range a.client.Missing(ctx, artifact, query) {
		if err != nil {
			return nil, err
		}
		key, err := definition.Parse(slot.Partitions)
		if err != nil {
			return nil, err
		}
		compactor.Add(key)
	}
	return compactor.Blocks(), nil
}
