package cli

import (
	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
)

func (a *app) retireCommand() *cobra.Command {
	return a.artifactCommand(&cobra.Command{
		Use:   "retire ARTIFACT",
		Short: "Take an artifact out of use",
		Long: `Take an artifact out of use: it leaves the lists, nothing is missing or late in
it, and publishes are rejected. What has landed stays readable. No trigger may use it.`,
		Example: `  ledgerctl retire old_report --reason "replaced by daily_report"`,
	}, func(ref events.ArtifactRef) events.Request { return &events.ArtifactRetire{ArtifactRef: ref} })
}

func (a *app) reviveCommand() *cobra.Command {
	return a.artifactCommand(&cobra.Command{
		Use:     "revive ARTIFACT",
		Short:   "Put a retired artifact back into use",
		Example: "  ledgerctl revive old_report",
	}, func(ref events.ArtifactRef) events.Request { return &events.ArtifactRevive{ArtifactRef: ref} })
}

// artifactCommand completes a command that sends one request about an artifact.
func (a *app) artifactCommand(command *cobra.Command, request func(events.ArtifactRef) events.Request) *cobra.Command {
	var reason string
	var dryRun bool
	command.Args, command.ValidArgsFunction = takes("ARTIFACT"), a.completeFirst(artifactNames)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.submit(command.Context(), request(events.ArtifactRef{Artifact: args[0], Reason: reason}), dryRun, args[0])
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for the history")
	dryRunFlag(command, &dryRun)
	return command
}
