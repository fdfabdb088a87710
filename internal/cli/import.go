package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/internal/cli/lake"
	"github.com/partledger/partledger/internal/cli/textfile"
)

type importFlags struct {
	lake.Options
	format string
	dryRun bool
}

type importSummary struct {
	Artifact string `json:"artifact"`
	New      int    `json:"new"`
	Present  int    `json:"present"`
	Deleted  int    `json:"deleted"`
	DryRun   bool   `json:"dry_run,omitzero"`
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	command := &cobra.Command{
		Use:   "import ARTIFACT SOURCE",
		Short: "Record once what a table, a listing of paths or a manifest holds",
		Long: `Adopt data that already exists; - reads stdin.

  a folder or s3://   one version for each leaf folder, such as date=2026-08-02/region=us/,
                      or for each partition of a Delta or Iceberg table
  a listing           one version for each leaf folder, from one object path a line
  CSV or JSON lines   columns named as the keys, uri, and optionally version; the rest become attrs

Everything is checked before anything is written. Ids derive from content, so a
second import changes nothing and never displaces a later correction. To follow a
table as it changes, use sync.`,
		Example: `  ledgerctl import raw_events /mnt/lake/raw_events --dry-run
  aws s3 ls --recursive s3://lake/raw/ | ledgerctl import raw_events - --uri-prefix s3://lake
  ledgerctl import clicks ./clicks --map 'date={year}-{month}-{day}'
  ledgerctl import raw_events manifest.csv`,
		Args:              takes("ARTIFACT", "SOURCE"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			f.Artifact = args[0]
			return a.importFrom(command.Context(), args[1], &f)
		},
	}
	lakeFlags(command, &f.Options)
	flags := command.Flags()
	flags.StringVar(&f.format, "format", "", "read a file as listing, csv or jsonl (default: by its name and text)")
	flags.BoolVar(&f.Fire, "fire", false, "let the new versions fire triggers")
	dryRunFlag(command, &f.dryRun)
	return command
}

// lakeFlags adds the flags that say how to read a lake.
func lakeFlags(command *cobra.Command, options *lake.Options) {
	flags := command.Flags()
	flags.Func("map", "make a key from other fields: `KEY=TEMPLATE`, such as 'date={year}-{month}-{day}' (repeatable)", func(text string) error {
		keyMap, err := lake.ParseKeyMap(text)
		options.Maps = append(options.Maps, keyMap)
		return err
	})
	flags.StringVar(&options.URIPrefix, "uri-prefix", "", "put this `prefix` before each path, such as s3://lake/raw")
	flags.Func("exclude", "leave out the folders that match this `glob`, such as 'date=2025-*' (repeatable)", options.Exclude.Add)
}

func (a *app) importFrom(ctx context.Context, path string, f *importFlags) error {
	bars := a.stages()
	defer bars.close()
	f.Progress = bars.count
	source, err := a.readSource(ctx, path, f)
	if err != nil {
		return nothingWritten(err)
	}
	defer source.Close()
	plan, err := lake.Prepare(ctx, a.client, source, f.Options)
	if bars.clear(); err != nil {
		return nothingWritten(err)
	}
	for _, note := range plan.Notes {
		a.notef("note: %s", note)
	}
	summary := importSummary{Artifact: f.Artifact, New: plan.New(), Present: plan.Present, Deleted: plan.Deleted, DryRun: f.dryRun}
	if !f.dryRun {
		written, err := plan.Write(ctx)
		if bars.clear(); err != nil {
			return fmt.Errorf("%w\n%d of %d versions were written; importing again adds only the rest", err, written, plan.New())
		}
	}
	return a.printResult(summary, "%s", summary)
}

func (a *app) readSource(ctx context.Context, path string, f *importFlags) (source *lake.Source, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() || strings.Contains(path, "://") || lake.IsMetadataFile(path) {
		return lake.ReadLocation(ctx, path, f.Options)
	}
	err = a.readText(path, textfile.MaxBytes, func(text io.Reader) error {
		source, err = lake.ReadText(path, text, lake.Format(f.format), f.Options)
		return err
	})
	return source, err
}

func (s importSummary) String() string {
	text := fmt.Sprintf("%s into %s", counted(s.New, "version"), s.Artifact)
	if s.Present > 0 {
		text += fmt.Sprintf("; %d already there", s.Present)
	}
	if s.Deleted > 0 {
		text += fmt.Sprintf("; %d deleted earlier, and left so", s.Deleted)
	}
	if s.DryRun {
		return "would import " + text + " (dry run)"
	}
	return "imported " + text
}
