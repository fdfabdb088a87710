package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
)

func (a *app) filesCommand() *cobra.Command {
	var olderThan time.Duration
	var dryRun bool
	reclaim := &cobra.Command{
		Use:   "reclaim",
		Short: "Remove the stored files that only deleted versions use",
		Long: `Remove the stored files that only deleted versions use, or no version at all.
Older and flagged versions keep theirs. The events stay in the log.`,
		Example: `  ledgerctl files reclaim --dry-run
  ledgerctl files reclaim --older-than 720h`,
		Args: takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			if olderThan < time.Minute {
				return usagef("--older-than must be 1m or more; a newer file's publish may be on its way")
			}
			result, err := a.client.ReclaimFiles(command.Context(), olderThan, dryRun)
			if err != nil {
				return err
			}
			if result.Recent > 0 {
				a.notef("spared %s uploaded in the last %s; see --older-than", counted(result.Recent, "unused file"), olderThan)
			}
			verb := "reclaimed"
			if dryRun {
				verb = "would reclaim"
			}
			return a.printResult(result, "%s %s, %s", verb, counted(result.Files, "file"), counted(result.Bytes, "byte"))
		},
	}
	reclaim.Flags().DurationVar(&olderThan, "older-than", time.Hour, "spare files uploaded more recently than this")
	dryRunFlag(reclaim, &dryRun)
	command := &cobra.Command{Use: "files", Short: "Look after the files that publish --from-file stores", Example: reclaim.Example}
	command.AddCommand(reclaim)
	return command
}

// attachFile stores a file and points the publish at it. A dry run stores nothing.
func (a *app) attachFile(ctx context.Context, publish *events.Publish, path string, dryRun bool) error {
	if err := publish.Validate(); err != nil {
		return err
	}
	return a.withRereadable(path, func(content *io.SectionReader) (err error) {
		var file events.File
		if dryRun {
			file, err = events.DescribeFile(content)
		} else {
			bar := a.stages()
			defer bar.close()
			file, err = a.client.Upload(ctx, &watchedUpload{content: content, bar: bar}, content.Size())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if publish.Digest != "" && publish.Digest != file.Digest {
			return fmt.Errorf("%s has the digest %s, not the one given with --digest; nothing was published", path, file.Digest)
		}
		publish.URI, publish.Digest = file.URI(), file.Digest
		return nil
	})
}

// withRereadable calls use with a file's bytes, which it can read more than once. Stdin or a
// pipe is spooled first.
func (a *app) withRereadable(path string, use func(*io.SectionReader) error) error {
	source, err := a.open(path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if file, ok := source.(*os.File); ok {
		switch info, err := file.Stat(); {
		case err != nil:
			return err
		case info.IsDir():
			return fmt.Errorf("%s is a folder; pack it into one file first", path)
		case info.Mode().IsRegular():
			return use(io.NewSectionReader(file, 0, info.Size()))
		}
	}
	var copied textfile.Spool
	defer copied.Close()
	if _, err := io.Copy(&copied, io.LimitReader(source, events.MaxFileBytes+1)); err != nil {
		return err
	}
	return use(io.NewSectionReader(&copied, 0, copied.Size()))
}

// watchedUpload shows the progress of both passes over a file: computing its digest, and sending it.
type watchedUpload struct {
	content *io.SectionReader
	bar     *stages
	passes  atomic.Int32
}

func (w *watchedUpload) ReadAt(p []byte, offset int64) (int, error) {
	if offset == 0 {
		w.passes.Add(1)
	}
	stage := "upload (KiB)"
	if w.passes.Load() == 1 {
		stage = "hash (KiB)"
	}
	w.bar.tell(stage, uint64(offset)>>10, uint64(w.content.Size())>>10)
	return w.content.ReadAt(p, offset)
}

func (a *app) download(ctx context.Context, version events.Version, to outputFile) error {
	digest, stored := events.StoredDigest(version.URI)
	if !stored {
		return fmt.Errorf("version %s of %s has no file stored in the ledger; its uri is %q", version.ID, version.Artifact, version.URI)
	}
	var file events.File
	err := a.save(to, 0o666, func(w io.Writer) (err error) {
		file, err = a.client.Download(ctx, digest, w)
		return err
	})
	if err != nil || to.isStdout() {
		return err
	}
	return a.printResult(version, "downloaded %s (%s, version %s of %s)", to.path, counted(file.Size, "byte"), version.ID, version.Artifact)
}
