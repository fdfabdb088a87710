// Package envflag lets each flag of a program be set by a LEDGER_… variable.
package envflag

import (
	"flag"
	"fmt"
	"os"
	"strings"
)

// Name is the variable of a flag: LEDGER_NATS_LISTEN for nats-listen.
func Name(flagName string) string {
	return "LEDGER_" + strings.ToUpper(strings.ReplaceAll(flagName, "-", "_"))
}

// Parse parses args, then gives each flag that they left out the value of its
// variable, unless that is empty. Like [flag.FlagSet.Parse], it has already
// printed the error that it returns.
func Parse(flags *flag.FlagSet, args []string) error {
	flags.VisitAll(func(f *flag.Flag) { f.Usage += " [$" + Name(f.Name) + "]" })
	err := flags.Parse(args)
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	flags.VisitAll(func(f *flag.Flag) {
		value := os.Getenv(Name(f.Name))
		if err != nil || given[f.Name] || value == "" {
			return
		}
		if err = flags.Set(f.Name, value); err != nil {
			err = fmt.Errorf("invalid value %q for %s: %w", value, Name(f.Name), err)
			_, _ = fmt.Fprintln(flags.Output(), err)
		}
	})
	return err
}
