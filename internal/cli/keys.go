package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

func (a *app) keysCommand() *cobra.Command {
	var from string
	add := a.keysChangeCommand("add", func(set string, keys []string) events.Request {
		return &events.KeysAdd{Set: set, Keys: keys, From: from}
	})
	add.Short = "Add keys to a set, making it if need be"
	add.Example = "  ledgerctl keys add customers acme globex\n  ledgerctl keys add customers --file new.txt --from 2026-08-01"
	add.Flags().StringVar(&from, "from", "", "the `time` from which the keys are expected; \"always\" clears their dates (default: all time, for keys that the set lacks)")

	remove := a.keysChangeCommand("remove", func(set string, keys []string) events.Request {
		return &events.KeysRemove{Set: set, Keys: keys, From: from}
	})
	remove.Short = "Remove keys from a set; what has landed under them stays"
	remove.Example = "  ledgerctl keys remove customers acme\n  ledgerctl keys remove customers acme --from 2026-09-01"
	remove.Flags().StringVar(&from, "from", "", "the `time` from which the keys are not expected or read, or \"always\" (default: the end of their last live window)")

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
			if err := events.Check(request(set, keys)); err != nil {
				return err
			}
			var lines textfile.Spool
			defer lines.Close()
			listed := 0
			if file != "" {
				err := a.spoolText(file, &lines, func() (err error) {
					listed, err = countKeys(lines.Reader())
					return err
				})
				if err != nil {
					return nothingWritten(err)
				}
			}
			if len(keys)+listed == 0 {
				return usagef("%s needs at least one KEY, as an argument or from --file", verb)
			}
			return eachKeyRequest(keys, lines.Reader(), func(part []string) events.Request { return request(set, part) },
				func(part events.Request) error { return a.submit(command.Context(), part, dryRun, "set "+set) })
		},
	}
	command.Flags().StringVarP(&file, "file", "f", "", "read keys from this `file`, one a line; - is stdin")
	dryRunFlag(command, &dryRun)
	return command
}

// eachKeyRequest cuts keys, and then those of a text, into requests. It holds few at a time.
func eachKeyRequest(keys []string, text io.Reader, request func([]string) events.Request, visit func(events.Request) error) error {
	const mostHeld = 4 << 20
	held := 0
	flush := func() error {
		for _, part := range client.KeyRequests(keys, request) {
			if err := visit(part); err != nil {
				return err
			}
		}
		keys, held = nil, 0
		return nil
	}
	err := textfile.EachCell(text, func(_ int, key string) error {
		if keys, held = append(keys, key), held+len(key); held < mostHeld {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// countKeys also checks each key, so that a bad one is found before any is sent.
func countKeys(text io.Reader) (count int, err error) {
	var encoded []byte
	err = textfile.EachCell(text, func(line int, key string) error {
		if encoded = events.AppendToken(encoded[:0], key); len(encoded) > events.MaxViewKeyBytes {
			return fmt.Errorf("line %d is past the limit of %d bytes for an encoded key", line, events.MaxViewKeyBytes)
		}
		count++
		return nil
	})
	return count, err
}

func (a *app) keysListCommand() *cobra.Command {
	var list listFlags
	var spans bool
	command := &cobra.Command{
		Use:               "list [SET]",
		Short:             "List a set's keys, or the names of all sets",
		Example:           "  ledgerctl keys list\n  ledgerctl keys list customers --spans",
		Args:              takes("[SET]"),
		ValidArgsFunction: a.completeFirst(setNames),
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case spans && len(args) == 0:
				return usagef("--spans needs a SET")
			case spans:
				members := first(list.limit, a.client.Members(command.Context(), args[0], list.query()))
				return printList(a, members, []string{"KEY", "EXPECTED"}, func(m partition.Member) []string { return []string{m.Key, m.When().String()} })
			case len(args) == 0:
				return a.printNames("set", first(list.limit, a.client.Sets(command.Context(), list.query())))
			}
			return a.printNames("key", first(list.limit, a.client.Keys(command.Context(), args[0], list.query())))
		},
	}
	asOfFlag(command, &list.AsOf)
	list.addLimit(command)
	command.Flags().BoolVar(&spans, "spans", false, "show when each key is expected, removed keys included")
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
