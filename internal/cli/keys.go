package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/textfile"
)

func (a *app) keysCommand() *cobra.Command {
	var from string
	add := a.keysChangeCommand("add", func(set string, keys []string) events.Request {
		return &events.KeysAdd{Set: set, Keys: keys, From: from}
	})
	add.Short = "Add keys to a set, making it if need be"
	add.Example = "  ledgerctl keys add customers acme globex\n  ledgerctl keys add customers --file new.txt --from 2026-08-01"
	add.Flags().StringVar(&from, "from", "", "the `time` from which the keys are expected (default: always)")

	remove := a.keysChangeCommand("remove", func(set string, keys []string) events.Request {
		return &events.KeysRemove{Set: set, Keys: keys}
	})
	remove.Short = "Remove keys from a set; what has landed under them stays"
	remove.Example = "  ledgerctl keys remove customers acme"

	command := &cobra.Command{
		Use:     "keys",
		Short:   "Change and read the sets behind dynamic keys",
		Example: "  ledgerctl keys add customers acme globex\n  ledgerctl keys list customers",
	}
	command.AddCommand(add, remove, a.keysListCommand(), a.keysHasCommand())
	return command
}

func (a *app) keysChangeCommand(verb string, request func(set string, keys []string) events.Request) *cobra.Command {
	var file string
	var dryRun bool
	command := &cobra.Command{
		Use:               verb + " SET KEY...",
		Args:              takes("SET", "[KEY...]"),
		ValidArgsFunction: a.completeFirst(setNames),
		RunE: func(command *cobra.Command, args []string) error {
			set, keys := args[0], args[1:]
			if file != "" {
				text, err := a.readText(file)
				if err != nil {
					return err
				}
				for _, key := range textfile.Lines(text) {
					keys = append(keys, key)
				}
			}
			if len(keys) == 0 {
				return usagef("%s needs at least one KEY, as an argument or from --file", verb)
			}
			if err := events.Check(request(set, keys)); err != nil {
				return err
			}
			parts := client.KeyRequests(keys, func(part []string) events.Request { return request(set, part) })
			return a.submitEach(command.Context(), parts, dryRun, "set "+set)
		},
	}
	command.Flags().StringVarP(&file, "file", "f", "", "read keys from this `file`, one a line; - is stdin")
	dryRunFlag(command, &dryRun)
	return command
}

func (a *app) submitEach(ctx context.Context, requests []events.Request, dryRun bool, subject string) error {
	for _, request := range requests {
		if err := a.submit(ctx, request, dryRun, subject); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) keysListCommand() *cobra.Command {
	var list listFlags
	command := &cobra.Command{
		Use:               "list [SET]",
		Short:             "List a set's keys, or the names of all sets",
		Example:           "  ledgerctl keys list\n  ledgerctl keys list customers",
		Args:              takes("[SET]"),
		ValidArgsFunction: a.completeFirst(setNames),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.printNames("set", first(list.limit, a.client.Sets(command.Context(), list.query())))
			}
			return a.printNames("key", first(list.limit, a.client.Keys(command.Context(), args[0], list.query())))
		},
	}
	asOfFlag(command, &list.AsOf)
	list.addLimit(command)
	return command
}

func (a *app) keysHasCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:               "has SET KEY",
		Short:             "Exit 0 if a set holds a key, and 1 if not",
		Example:           "  ledgerctl keys has customers acme && ./load.sh acme",
		Args:              takes("SET", "KEY"),
		ValidArgsFunction: a.completeFirst(setNames),
		RunE: func(command *cobra.Command, args []string) error {
			set, key := args[0], args[1]
			has, err := a.client.HasKey(command.Context(), set, key, query)
			if err != nil {
				return err
			}
			if !has {
				return fmt.Errorf("set %s does not hold %q", set, key)
			}
			return a.printResult(map[string]string{"set": set, "key": key}, "set %s holds %q", set, key)
		},
	}
	asOfFlag(command, &query.AsOf)
	return command
}
