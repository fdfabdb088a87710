package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/applyfile"
	"github.com/partledger/partledger/partition"
)

// change is what apply does about one entry. Removed and Added are the lines
// of its description that differ.
type change struct {
	Action  string         `json:"action"` // create, change or unchanged
	Kind    applyfile.Kind `json:"kind"`
	Name    string         `json:"name"`
	Removed []string       `json:"removed,omitempty"`
	Added   []string       `json:"added,omitempty"`
}

func (a *app) applyCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Declare sets, artifacts and triggers from YAML or JSON files",
		Long: `Declare sets, artifacts and triggers from YAML or JSON files; - is stdin.
Everything is checked before anything is written, applying a file again changes
nothing, and what the files do not mention is left alone.

  sets:
    customers: [acme, globex]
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
		Example:           "  ledgerctl apply ledger.yaml --dry-run\n  ledgerctl apply ledger/*.yaml",
		Args:              takes("FILE..."),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, files []string) error {
			return a.apply(command.Context(), files, dryRun)
		},
	}
	dryRunFlag(command, &dryRun)
	return command
}

func (a *app) apply(ctx context.Context, files []string, dryRun bool) error {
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
			return nothingWritten(err)
		}
	}
	entries, err := parser.Entries()
	var changed []applyfile.Entry
	if err == nil {
		changed, err = applyfile.Changes(ctx, a.client, entries)
	}
	if err != nil {
		return nothingWritten(err)
	}
	changes := make([]change, len(entries))
	for i, rest := 0, changed; i < len(entries); i++ {
		changes[i] = change{Action: "unchanged", Kind: entries[i].Kind, Name: entries[i].Name}
		if len(rest) > 0 && rest[0].Kind == entries[i].Kind && rest[0].Name == entries[i].Name {
			if err := a.describeChange(ctx, &changes[i], rest[0].Requests); err != nil {
				return nothingWritten(err)
			}
			rest = rest[1:]
		}
	}
	summary := fmt.Sprintf("%d to apply, %d unchanged (dry run)", len(changed), len(entries)-len(changed))
	if !dryRun {
		if err := applyfile.Apply(ctx, a.client, changed); err != nil {
			return err
		}
		summary = fmt.Sprintf("%d applied, %d unchanged", len(changed), len(entries)-len(changed))
	}
	return a.printChanges(changes, summary)
}

func nothingWritten(err error) error { return fmt.Errorf("nothing was written: %w", err) }

func (a *app) describeChange(ctx context.Context, c *change, requests []events.Request) (err error) {
	var before, after []string
	switch request := requests[0].(type) {
	case *events.Declare:
		var schema events.Schema
		schema, err = a.client.Schema(ctx, c.Name, client.Query{})
		before, after = schemaLines(schema), schemaLines(events.Schema{Keys: request.Keys, Declared: true})
	case *events.TriggerSet:
		var trigger events.Trigger
		trigger, err = a.client.Trigger(ctx, c.Name, client.Query{})
		if after = triggerLines(request.TriggerSpec); err == nil {
			before, after = triggerLines(trigger.TriggerSpec), triggerLines(request.WithDefaults())
		}
	case *events.KeysAdd:
		after, err = a.addedKeys(ctx, c.Name, requests)
	}
	if c.Action = "change"; client.IsNotFound(err) {
		c.Action, before, err = "create", nil, nil
	}
	c.Removed, c.Added = without(before, after), without(after, before)
	return err
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func schemaLines(schema events.Schema) []string {
	var lines []string
	for _, name := range schema.Keys.Names() {
		lines = append(lines, name+"="+dimensionText(schema.Keys[name]))
	}
	if !schema.Declared {
		lines = append(lines, "(not declared)")
	}
	return lines
}

func triggerLines(spec events.TriggerSpec) []string {
	var lines []string
	for pair := range slices.Chunk(triggerFields(spec), 2) {
		if pair[1] != "" {
			lines = append(lines, words(pair...))
		}
	}
	return lines
}

// addedKeys describes what requests add to a set. Its error is "not found" for a new set.
func (a *app) addedKeys(ctx context.Context, set string, requests []events.Request) ([]string, error) {
	present, err := client.Collect(a.client.Keys(ctx, set, client.Query{PageSize: events.MaxLimit}))
	if err == nil && len(present) == 0 {
		err = events.Unknown("set %s has no keys", set)
	}
	var added []string
	var from string
	for _, request := range requests {
		add := request.(*events.KeysAdd)
		from = add.From
		for _, key := range add.Keys {
			if _, found := slices.BinarySearchFunc(present, key, partition.CompareText); !found {
				added = append(added, key)
			}
		}
	}
	if from != "" || added == nil {
		from = "(expected from " + cmp.Or(from, "the beginning") + ")"
	}
	return []string{words(someOf(added), from)}, err
}

func (a *app) printChanges(changes []change, summary string) error {
	if a.json {
		return printList(a, each(changes), nil, nil)
	}
	var lines []string
	for _, c := range changes {
		if c.Action != "unchanged" {
			lines = append(lines, words(c.Action, string(c.Kind), c.Name))
		}
		for _, line := range c.Removed {
			lines = append(lines, "  - "+line)
		}
		for _, line := range c.Added {
			lines = append(lines, "  + "+line)
		}
	}
	return a.printNames("line", each(append(lines, summary)))
}
