package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (a *app) getCommand() *cobra.Command {
	var pick versionPick
	var onlyURI bool
	var download outputFile
	command := &cobra.Command{
		Use:   "get ARTIFACT [VERSION]",
		Short: "Show the latest version that matches, or one version by id",
		Example: `  ledgerctl get raw_events -p date=2026-08-02 -p region=us
  ledgerctl get raw_events -p date=2026-08-02 -p region=us --as-of 2026-08-03T00:00:00Z
  ledgerctl get model --download model.onnx
  aws s3 cp "$(ledgerctl get model --uri)" .`,
		Args:              takes("ARTIFACT", "[VERSION]"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			version, err := pick.find(command.Context(), a.client, args)
			if err != nil {
				return err
			}
			if download.path != "" {
				return a.download(command.Context(), version, download)
			}
			if onlyURI && version.URI == "" {
				return fmt.Errorf("version %s of %s has no uri", version.ID, version.Artifact)
			}
			if onlyURI {
				return a.printResult(map[string]string{"uri": version.URI}, "%s", version.URI)
			}
			return a.printVersion(version)
		},
	}
	pick.addFlags(command)
	command.Flags().BoolVar(&pick.Deleted, "deleted", false, "show the VERSION even if it is deleted, with who, when and why")
	command.Flags().BoolVar(&onlyURI, "uri", false, "print only the uri")
	command.Flags().StringVar(&download.path, "download", "", "fetch the version's stored file to this `path`, and check it; - is stdout")
	download.addForce(command)
	command.MarkFlagsMutuallyExclusive("download", "uri")
	return command
}

// versionPick names one version: by id, or as the latest of a selection.
type versionPick struct {
	client.Query
	id string
}

func (p *versionPick) addFlags(command *cobra.Command) {
	queryFlags(command, &p.Query)
	command.Flags().StringVar(&p.id, "version", "", "the version's `id`, in place of the VERSION argument")
}

// find reads the arguments ARTIFACT [VERSION].
func (p *versionPick) find(ctx context.Context, c *client.Client, args []string) (events.Version, error) {
	id, err := versionArg(args, p.id, p.Where)
	switch {
	case err != nil:
		return events.Version{}, err
	case id != "":
		return c.Version(ctx, args[0], id, p.Query)
	case p.Deleted:
		return events.Version{}, usagef("--deleted needs a VERSION; 'ledgerctl versions %s --deleted' lists them", args[0])
	}
	return c.Latest(ctx, args[0], p.Query)
}

// versionArg is the id given as a second argument or as a flag, if any.
func versionArg(args []string, flag string, where partition.Selection) (string, error) {
	id := flag
	if len(args) > 1 {
		if id = args[1]; flag != "" {
			return "", usagef("give the version once, as an argument or with --version")
		}
		if err := partition.CheckName("version", id); err != nil {
			return "", usagef("%v; to select a partition, write -p KEY=VALUE", err)
		}
	}
	if id != "" && len(where) > 0 {
		return "", usagef("give a version or a selection with -p, not both")
	}
	return id, nil
}

func (a *app) printVersion(v events.Version) error {
	fields := []string{
		"artifact", v.Artifact, "partition", v.Partitions.String(), "window", windowText(v.Window),
		"version", v.ID, "uri", v.URI, "digest", v.Digest, "description", v.Description,
	}
	for _, name := range slices.Sorted(maps.Keys(v.Attrs)) {
		fields = append(fields, "attr", name+"="+v.Attrs[name])
	}
	for _, parent := range v.Parents {
		fields = append(fields, "parent", parent.Artifact+"@"+parent.Version)
	}
	fields = append(fields, "run", v.Run, "position", numberText(v.Position), "time", timeText(v.Time), "actor", v.Actor)
	if v.Flagged {
		fields = append(fields, "flagged", v.Reason)
	}
	if v.Deleted != nil {
		fields = append(fields, "deleted", deletionText(v.Deleted))
	}
	return a.printFields(v, fields...)
}

func windowText(window partition.Window) string {
	if window.IsZero() {
		return ""
	}
	return timeText(window.Start) + " to " + timeText(window.End)
}

func deletionText(deletion *events.Deletion) string {
	text := fmt.Sprintf("at %s by %s", timeText(deletion.Time), deletion.Actor)
	if deletion.Reason != "" {
		text += ": " + deletion.Reason
	}
	return text
}
