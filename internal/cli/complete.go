package cli

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
)

// The shell blocks until completions arrive, so their number and time are limited.
const (
	completionTimeout = 2 * time.Second
	maxCompletions    = 1000
)

// nameLister lists the names that may complete prefix; it may list others too.
type nameLister func(ctx context.Context, c *client.Client, prefix string) iter.Seq2[string, error]

func artifactNames(ctx context.Context, c *client.Client, prefix string) iter.Seq2[string, error] {
	return c.Artifacts(ctx, prefix, client.Query{})
}

func setNames(ctx context.Context, c *client.Client, _ string) iter.Seq2[string, error] {
	return c.Sets(ctx, client.Query{})
}

func triggerNames(ctx context.Context, c *client.Client, _ string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for trigger, err := range c.Triggers(ctx, client.Query{}) {
			if !yield(trigger.Name, err) {
				return
			}
		}
	}
}

// completeFirst completes a verb's first argument.
func (a *app) completeFirst(names nameLister) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.complete(names)(command, args, prefix)
	}
}

// completeFlag completes the value of one of command's flags.
func (a *app) completeFlag(command *cobra.Command, flag string, names nameLister) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, a.complete(names)))
}

func (a *app) complete(names nameLister) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		c, err := a.connection.open()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer c.Close()
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		var matches []string
		for name, err := range names(ctx, c, prefix) {
			if err != nil || len(matches) == maxCompletions {
				break
			}
			if strings.HasPrefix(name, prefix) {
				matches = append(matches, name)
			}
		}
		return matches, cobra.ShellCompDirectiveNoFileComp
	}
}
