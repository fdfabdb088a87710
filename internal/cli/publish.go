package cli

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

type publishFlags struct {
	events.Publish
	values, texts, attrs, parents []string
	fromFile                      string
	dryRun                        bool
}

func (a *app) publishCommand() *cobra.Command {
	var f publishFlags
	command := &cobra.Command{
		Use:   "publish ARTIFACT",
		Short: "Record a new version of one partition",
		Long: `Record a new version of one partition. Nothing is overwritten: the new version
becomes the latest, and older ones stay readable by id.

Inside a command that 'ledgerctl work' started, the version cites that run.`,
		Example: `  ledgerctl publish raw_events -p date=2026-08-02 -p region=us --uri s3://lake/raw/a.parquet
  ledgerctl publish model --from-file model.onnx
  ledgerctl publish model --attr accuracy=0.93 --parent raw_events@01K1N6Y3T0QW8Z5V2C9XH4B7RD
  ledgerctl publish raw_events -p date=2026-08-02 -p region=mars --strict --dry-run`,
		Args:              takes("ARTIFACT"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			publish, err := f.request(command, args[0])
			if err != nil {
				return err
			}
			if command.Flags().Changed("from-file") {
				if err := a.attachFile(command.Context(), publish, f.fromFile, f.dryRun); err != nil {
					return err
				}
			}
			return a.submit(command.Context(), publish, f.dryRun, publish.Artifact)
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&f.values, "partition", "p", nil, "`KEY=VALUE` of the partition (repeatable)")
	flags.StringArrayVar(&f.texts, "text", nil, "like -p, for a `KEY=VALUE` that is text however much it looks like a time")
	flags.StringVar(&f.URI, "uri", "", "where the data is")
	flags.StringVar(&f.Version, "version", "", "the version's `id`; the same id and content again has no effect (default: a ULID)")
	flags.StringVar(&f.Digest, "digest", "", "a checksum of the data, such as sha256:…")
	flags.StringVar(&f.Description, "description", "", "a note for people")
	flags.StringArrayVar(&f.attrs, "attr", nil, "`NAME=VALUE` to keep with the version (repeatable)")
	flags.StringArrayVar(&f.parents, "parent", nil, "`ARTIFACT@VERSION` that this was made from (repeatable)")
	flags.StringVar(&f.Run, "run", "", "`id` of the run that made this ($LEDGER_RUN; --run '' cites none)")
	flags.IntVar(&f.Attempt, "attempt", 0, "the run's attempt ($LEDGER_ATTEMPT)")
	flags.BoolVar(&f.Strict, "strict", false, "reject a version that does not fit the keys, instead of flagging it")
	flags.BoolVar(&f.Quiet, "quiet", false, "fire no trigger")
	flags.StringVar(&f.fromFile, "from-file", "", "store this `file` in the ledger, and set the uri and digest to it; - reads stdin")
	command.MarkFlagsMutuallyExclusive("from-file", "uri")
	_ = command.MarkFlagFilename("from-file") // fails only for an unknown flag
	dryRunFlag(command, &f.dryRun)
	return command
}

func (f *publishFlags) request(command *cobra.Command, artifact string) (publish *events.Publish, err error) {
	publish = &f.Publish
	publish.Artifact = artifact
	if publish.Partitions, err = partition.ParseValues(append(f.values, f.texts...)); err != nil {
		return nil, usageError{err}
	}
	for _, arg := range f.texts {
		name, _, _ := strings.Cut(arg, "=")
		publish.Partitions[name] = partition.Value{Text: publish.Partitions[name].Text, Literal: true}
	}
	if publish.Attrs, err = parsePairs("--attr", f.attrs); err != nil {
		return nil, err
	}
	for _, arg := range f.parents {
		artifact, version, found := strings.Cut(arg, "@")
		if !found {
			return nil, usagef("--parent %q is not ARTIFACT@VERSION", arg)
		}
		publish.Parents = append(publish.Parents, events.Ref{Artifact: artifact, Version: version})
	}
	if !command.Flags().Changed("run") {
		publish.Run = os.Getenv("LEDGER_RUN")
	}
	attempt := os.Getenv("LEDGER_ATTEMPT")
	if attempt != "" && publish.Attempt == 0 && publish.Run != "" && publish.Run == os.Getenv("LEDGER_RUN") {
		if publish.Attempt, err = strconv.Atoi(attempt); err != nil {
			return nil, usagef("LEDGER_ATTEMPT is %q, not a number", attempt)
		}
	}
	return publish, nil
}
