package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func (a *app) whyCommand() *cobra.Command {
	var query client.Query
	command := &cobra.Command{
		Use:               "why ARTIFACT -p KEY=VALUE...",
		Short:             "Follow a missing partition upstream to its root causes, or say what made one stale",
		Example:           "  ledgerctl why daily_report -p date=yesterday",
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			why, err := a.client.Why(command.Context(), args[0], query)
			if err != nil {
				return err
			}
			fields := []string{"partition", words(why.Artifact, why.Partitions.String()), "state", string(why.State), "due", timeText(why.Due)}
			for _, cause := range why.Causes {
				fields = append(fields, string(cause.Reason), rootCauseText(cause))
			}
			if why.Truncated {
				fields = append(fields, "note", "there may be more causes, past the limit or beyond this token's prefixes")
			}
			return a.printFields(why, fields...)
		},
	}
	queryFlags(command, &query)
	return command
}

func rootCauseText(c events.RootCause) string {
	text := words(c.Artifact, c.Partitions.String())
	add := func(label, value string) {
		if value != "" {
			text += ", " + words(label, value)
		}
	}
	if c.Reason == events.ReasonInputChanged || c.Reason == events.ReasonRevision {
		add("read", cmp.Or(c.Read, "none"))
		add("latest", cmp.Or(c.Latest, "none"))
	} else {
		add("trigger", c.Trigger)
		add("run", c.Run)
	}
	if c.Trigger == "" {
		add("due", timeText(c.Due))
	}
	add("", failureText(c.Error))
	return text
}
