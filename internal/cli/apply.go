package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/internal/cli/applyfile"
)

type applyFlags struct {
	applyfile.Options
	dryRun, yes bool
}

func (a *app) applyCommand() *cobra.Command {
	var flags applyFlags
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Make sets, artifacts and triggers match YAML or JSON files",
		Long: `Make sets, artifacts and triggers match YAML or JSON files; - is stdin.
It prints every difference and its impact, and then stores all of them or none.
What the files no longer hold is named, and only --prune removes it.

  sets:
    customers: [acme, {key: globex, from: 2026-09-01}]
  artifacts:
    clicks:
      keys:
        hour: {kind: hour, start: 2026-08-01}
        customer: {kind: dynamic, set: customers}
    daily_report:
      keys: {date: day}
  triggers:
    report:
      output: daily_report
      inputs:
        - artifact: clicks`,
		Example:           "  ledgerctl apply ledger.yaml --dry-run\n  ledgerctl apply ledger/*.yaml --prune --yes",
		Args:              takes("FILE..."),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, files []string) error {
			if slices.Contains(flags.Prefixes, "") {
				return usagef("--prefix is empty, which would take every trigger of the ledger")
			}
			return a.apply(command.Context(), files, flags)
		},
	}
	dryRunFlag(command, &flags.dryRun)
	command.Flags().BoolVar(&flags.Prune, "prune", false, "remove the members of the files' sets, and the triggers on their artifacts, that they no longer hold")
	command.Flags().StringArrayVar(&flags.Prefixes, "prefix", nil, "also count as the files' own each trigger whose name begins with this `text` (repeatable)")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask before pruning, rerunning built outputs or breaking a trigger")
	return command
}

func (a *app) apply(ctx context.Context, files []string, flags applyFlags) error {
	plan, err := a.plan(ctx, files, flags.Options)
	if err != nil {
		return nothingWritten(err)
	}
	if err := a.printPlan(plan); err != nil {
		return err
	}
	counts := map[applyfile.Action]int{}
	for _, change := range plan.Changes {
		counts[change.Action]++
	}
	changed := counts[applyfile.Create] + counts[applyfile.Amend] + counts[applyfile.Remove]
	summary := fmt.Sprintf("%d to apply, %d unchanged (dry run)", changed, counts[applyfile.Unchanged])
	if !flags.dryRun {
		if err := a.confirmPlan(plan, flags.yes, slices.Contains(files, "-")); err != nil {
			return err
		}
		if err := plan.Apply(ctx); err != nil {
			return err
		}
		summary = fmt.Sprintf("%d applied, %d unchanged", changed, counts[applyfile.Unchanged])
	}
	if a.json {
		return nil
	}
	return a.printf("%s", summary)
}

func (a *app) plan(ctx context.Context, files []string, options applyfile.Options) (*applyfile.Plan, error) {
	var parser applyfile.Parser
	for _, file := range files {
		err := a.readText(file, applyfile.MaxBytes, func(r io.Reader) error {
			text, err := io.ReadAll(r)
			if err == nil {
				parser.Add(file, text)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	entries, err := parser.Entries()
	if err != nil {
		return nil, err
	}
	return applyfile.NewPlan(ctx, a.client, entries, options)
}

func nothingWritten(err error) error { return fmt.Errorf("nothing was written: %w", err) }

func (a *app) confirmPlan(plan *applyfile.Plan, yes, stdinIsRead bool) error {
	var risks []string
	if plan.Prunes {
		risks = append(risks, "removes what the files no longer hold")
	}
	if plan.Impact.Reruns > 0 {
		risks = append(risks, "reruns "+counted(plan.Impact.Reruns, "built output"))
	}
	if len(plan.Impact.Warnings) > 0 {
		risks = append(risks, "leaves a trigger unable to work")
	}
	statement := "this plan " + strings.Join(risks, ", and ")
	switch {
	case yes || risks == nil:
		return nil
	case stdinIsRead:
		return nothingWritten(errors.New(statement + "; stdin holds a file, so confirm that with --yes"))
	}
	return a.confirm(statement + ". Apply it?")
}

func (a *app) printPlan(plan *applyfile.Plan) error {
	if parts := plan.Parts(); parts > 1 {
		a.notef("The differences exceed one batch, so they go in %d parts. Each is atomic, and triggers see the states between them.", parts)
	}
	if a.json {
		if err := printList(a, each(plan.Changes), nil, nil); err != nil || plan.Parts() == 0 {
			return err
		}
		return a.printJSON(map[string]any{"action": "impact", "impact": plan.Impact})
	}
	var lines []string
	add := func(mark string, items []string) {
		for _, item := range items {
			lines = append(lines, mark+item)
		}
	}
	for _, c := range plan.Changes {
		switch {
		case c.Action == applyfile.Unlisted && c.Kind == applyfile.Set:
			lines = append(lines, "not in the files: these members of set "+c.Name+" (--prune removes them)")
		case c.Action == applyfile.Unlisted:
			lines = append(lines, "not in the files: trigger "+c.Name+" (--prune removes it)")
		case c.Action != applyfile.Unchanged:
			lines = append(lines, words(string(c.Action), string(c.Kind), c.Name))
		}
		add("  - ", c.Removed)
		add("  + ", c.Added)
		add("  ", c.Keys)
	}
	if plan.Parts() > 0 {
		add("", impactLines(&plan.Impact))
	}
	return a.printNames("line", each(lines))
}
