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
	describe(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	return fill(flags)
}

// ParseWords is Parse for a command line with words among its flags, which it returns.
func ParseWords(flags *flag.FlagSet, args []string) (words []string, err error) {
	describe(flags)
	for err = flags.Parse(args); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		words = append(words, flags.Arg(0))
	}
	if err != nil {
		return nil, err
	}
	return words, fill(flags)
}

// settable leaves out --version: LEDGER_VERSION is likelier to name an image tag.
func settable(f *flag.Flag) bool { return f.Name != "version" }

func describe(flags *flag.FlagSet) {
	flags.VisitAll(func(f *flag.Flag) {
		if settable(f) {
			f.Usage += " [$" + Name(f.Name) + "]"
		}
	})
}

func fill(flags *flag.FlagSet) (err error) {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	flags.VisitAll(func(f *flag.Flag) {
		value := os.Getenv(Name(f.Name))
		if err != nil || given[f.Name] || value == "" || !settable(f) {
			return
		}
		if err = flags.Set(f.Name, value); err != nil {
			err = fmt.Errorf("invalid value %q for %s: %w", value, Name(f.Name), err)
			_, _ = fmt.Fprintln(flags.Output(), err)
		}
	})
	return err
}
