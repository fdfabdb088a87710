package cli

import (
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// selectionFlag adds -p, which fills where.
func selectionFlag(command *cobra.Command, where *partition.Selection) {
	command.Flags().VarP(&selectionValue{where: where}, "partition", "p",
		`select: KEY=a, KEY=a,b or KEY=a..b with either end open (repeatable; \, and \. are literal)`)
}

type selectionValue struct {
	args  []string
	where *partition.Selection
}

func (s *selectionValue) String() string { return strings.Join(s.args, " ") }
func (s *selectionValue) Type() string   { return "KEY=VALUES" }

func (s *selectionValue) Set(arg string) (err error) {
	s.args = append(s.args, arg)
	*s.where, err = partition.ParseArgs(s.args)
	return err
}

// asOfFlag adds --as-of.
func asOfFlag(command *cobra.Command, moment *client.Moment) {
	command.Flags().Var((*momentValue)(moment), "as-of", "answer as of a position, or of a time such as 2026-08-03T00:00:00Z")
}

// momentValue is a position or a time. Times without an offset are UTC.
type momentValue client.Moment

func (m *momentValue) String() string { return string(*m) }
func (m *momentValue) Type() string   { return "MOMENT" }

func (m *momentValue) Set(text string) error {
	if text != "" && strings.Trim(text, "0123456789") == "" {
		*m = momentValue(text)
		return nil
	}
	t, err := events.ParseTime(text)
	if err != nil {
		return fmt.Errorf("%w, nor a position", err)
	}
	*m = momentValue(client.AtTime(t))
	return nil
}

// queryFlags adds -p and --as-of.
func queryFlags(command *cobra.Command, query *client.Query) {
	selectionFlag(command, &query.Where)
	asOfFlag(command, &query.AsOf)
}

// listFlags is the query of a verb that lists, and how many items to print.
type listFlags struct {
	client.Query
	limit uint
}

// add adds -p, --as-of and --limit.
func (l *listFlags) add(command *cobra.Command) {
	queryFlags(command, &l.Query)
	l.addLimit(command)
}

func (l *listFlags) addLimit(command *cobra.Command) {
	command.Flags().UintVarP(&l.limit, "limit", "n", 0, "print at most this many (default: all)")
}

// query fetches no more than the limit needs.
func (l *listFlags) query() client.Query {
	query := l.Query
	query.PageSize = int(min(l.limit, events.MaxLimit))
	return query
}

// first ends a list after limit items; zero means no limit.
func first[T any](limit uint, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var count uint
		for item, err := range items {
			if count++; !yield(item, err) || count == limit {
				return
			}
		}
	}
}

// parsePairs reads repeated NAME=VALUE flags.
func parsePairs(flag string, args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		name, value, found := strings.Cut(arg, "=")
		if !found || name == "" {
			return nil, usagef("%s %q is not NAME=VALUE", flag, arg)
		}
		if _, repeated := pairs[name]; repeated {
			return nil, usagef("%s %q is given twice", flag, name)
		}
		pairs[name] = value
	}
	return pairs, nil
}

// takes checks positional arguments against their names: "NAME" is required,
// "[NAME]" optional, and a last name with "..." repeats.
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		for i, name := range names {
			if !strings.HasPrefix(name, "[") && (i >= len(args) || args[i] == "") {
				return fmt.Errorf("%s needs %s", command.Name(), strings.TrimSuffix(name, "..."))
			}
		}
		if len(args) <= len(names) || len(names) > 0 && strings.Contains(names[len(names)-1], "...") {
			return nil
		}
		extra := args[len(names)]
		if strings.Contains(extra, "=") && command.Flags().Lookup("partition") != nil {
			return fmt.Errorf("unexpected argument %q; did you mean -p %s?", extra, extra)
		}
		return fmt.Errorf("unexpected argument %q", extra)
	}
}
