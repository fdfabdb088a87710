package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

// explainedMissing is how many missing partitions of an input the table shows.
const explainedMissing = 10

func (a *app) explainCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:               "explain TRIGGER -p KEY=VALUE...",
		Short:             "Say why an output partition waits, or why it ran",
		Example:           "  ledgerctl explain report -p date=2026-08-02",
		Args:              takes("TRIGGER"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			explanation, err := a.client.Explain(command.Context(), args[0], query)
			if err != nil {
				return err
			}
			return a.printFields(explanation, explanationFields(explanation)...)
		},
	}
	queryFlags(command, &query)
	return command
}

func explanationFields(e events.Explanation) []string {
	fields := []string{"ready", "no", "reason", e.Reason}
	if e.Ready {
		fields[1] = "yes"
	}
	for _, input := range e.Inputs {
		text := fmt.Sprintf("%s: %d of %d present", input.Artifact, input.PresentCount, input.PresentCount+input.MissingCount)
		if input.WaivedCount > 0 {
			text += fmt.Sprintf(", %d waived", input.WaivedCount)
		}
		if input.Optional {
			text += " (optional)"
		}
		fields = append(fields, "input", text)
		shown := input.Missing[:min(len(input.Missing), explainedMissing)]
		for _, key := range shown {
			fields = append(fields, "  missing", words(input.Artifact, key.String()))
		}
		if more := input.MissingCount - int64(len(shown)); more > 0 {
			fields = append(fields, "  missing", fmt.Sprintf("and %d more", more))
		}
	}
	for _, run := range e.Runs {
		fields = append(fields, "run", words(run.ID, string(run.State), "("+causeText(run)+")", failureText(run.Error)))
	}
	return fields
}
