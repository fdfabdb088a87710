// Package envflag lets each flag of a program be set by a LEDGER_… variable.
package envflag

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// Name is the variable of a flag: LEDGER_NATS_LISTEN for nats-listen.
func Name(flagName string) string {
	return "LEDGER_" + strings.ToUpper(strings.ReplaceAll(flagName, "-", "_"))
}

// Parse parses args, then gives each flag that they left out the value of its
// variable, unless that is empty. It has already printed the error that it returns.
func Parse(flags *pflag.FlagSet, args []string) error {
	flags.SortFlags = false
	flags.VisitAll(func(f *pflag.Flag) {
		if hasVariable(f) {
			f.Usage += " [$" + Name(f.Name) + "]"
		}
	})
	err := flags.Parse(withTwoDashes(flags, args))
	flags.VisitAll(func(f *pflag.Flag) {
		if value := os.Getenv(Name(f.Name)); err == nil && !f.Changed && value != "" && hasVariable(f) {
			if err = flags.Set(f.Name, value); err != nil {
				err = fmt.Errorf("$%s: %w", Name(f.Name), err)
			}
		}
	})
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		_, _ = fmt.Fprintf(flags.Output(), "%s: %v; see %[1]s --help\n", flags.Name(), err)
	}
	return err
}

// hasVariable leaves out --version, because LEDGER_VERSION is likelier to name an image tag.
func hasVariable(f *pflag.Flag) bool { return f.Name != "version" }

// withTwoDashes reads -data as --data, as earlier releases did.
func withTwoDashes(flags *pflag.FlagSet, args []string) (rewritten []string) {
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") && flags.Lookup(name[1:]) != nil {
			arg = "-" + arg
		}
		rewritten = append(rewritten, arg)
	}
	return rewritten
}
