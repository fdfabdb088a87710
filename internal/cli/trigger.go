package cli

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func (a *app) triggerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "trigger",
		Aliases: []string{"triggers"},
		Short:   "Set, list, pause and remove triggers",
		Example: "  ledgerctl trigger set notify --input raw_events --where region=us\n  ledgerctl trigger list",
	}
	command.AddCommand(
		a.triggerSetCommand(), a.triggerListCommand(), a.triggerShowCommand(),
		a.triggerChangeCommand("pause", "Keep a trigger's runs waiting",
			func(ref events.TriggerRef) events.Request { return &events.TriggerPause{TriggerRef: ref} }),
		a.triggerChangeCommand("resume", "Let a paused trigger's runs start",
			func(ref events.TriggerRef) events.Request { return &events.TriggerResume{TriggerRef: ref} }),
		a.triggerChangeCommand("remove", "Remove a trigger, and cancel its open runs",
			func(ref events.TriggerRef) events.Request { return &events.TriggerRemove{TriggerRef: ref} }),
	)
	return command
}

func (a *app) triggerChangeCommand(verb, short string, request func(events.TriggerRef) events.Request) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " TRIGGER",
		Short:             short,
		Example:           "  ledgerctl trigger " + verb + " report",
		Args:              takes("TRIGGER"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			return a.submit(command.Context(), request(events.TriggerRef{Trigger: args[0]}), false, verb+" trigger "+args[0])
		},
	}
}

func (a *app) triggerListCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the triggers",
		Example: "  ledgerctl trigger list",
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			header := []string{"TRIGGER", "STATE", "OUTPUT", "INPUTS"}
			return printList(a, a.client.Triggers(command.Context(), query), header, func(t events.Trigger) []string {
				var inputs []string
				for _, input := range t.Inputs {
					inputs = append(inputs, input.Artifact)
				}
				return []string{t.Name, triggerState(t), t.Output, someOf(inputs)}
			})
		},
	}
	asOfFlag(command, &query.AsOf)
	return command
}

func (a *app) triggerShowCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:               "show TRIGGER",
		Short:             "Show one trigger",
		Example:           "  ledgerctl trigger show report",
		Args:              takes("TRIGGER"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			t, err := a.client.Trigger(command.Context(), args[0], query)
			if err != nil {
				return err
			}
			fields := append([]string{"trigger", t.Name, "state", triggerState(t)}, triggerFields(t.TriggerSpec)...)
			return a.printFields(t, append(fields, "position", numberText(t.Position))...)
		},
	}
	asOfFlag(command, &query.AsOf)
	return command
}

func triggerState(t events.Trigger) string {
	if t.Paused {
		return "paused"
	}
	return "active"
}

// triggerFields is pairs of label and text; what is not set has no text.
func triggerFields(spec events.TriggerSpec) []string {
	fields := []string{"on", string(spec.On), "output", spec.Output}
	for _, input := range spec.Inputs {
		fields = append(fields, "input", inputText(input))
	}
	return append(fields, "on_republish", string(spec.OnRepublish), "attempts", numberText(spec.Attempts),
		"concurrency", numberText(spec.Concurrency), "lease", secondsText(spec.LeaseSeconds), "backoff", secondsText(spec.BackoffSeconds),
		"delay", secondsText(spec.DelaySeconds), "revision", spec.Revision)
}

func secondsText(seconds float64) string {
	if seconds == 0 {
		return ""
	}
	return fmt.Sprintf("%gs", seconds)
}

func inputText(input events.Input) string {
	text := input.Artifact
	if len(input.Where) > 0 {
		text += " where " + strings.Join(input.Where.Args(), " ")
	}
	if input.Mapping != nil {
		encoded, _ := json.Marshal(input.Mapping) // it was decoded from JSON
		text += " by " + string(encoded)
	}
	if input.Optional {
		text += " (optional)"
	}
	if input.WaitUntil != "" {
		text += " (until " + string(input.WaitUntil) + ")"
	}
	return text
}
