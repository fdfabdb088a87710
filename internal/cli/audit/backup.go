package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
)

// Backup writes to w a backup of everything after a head, verifying it on the way.
func Backup(ctx context.Context, c *client.Client, after events.Head, w io.Writer, progress Progress) (Report, error) {
	body, err := c.OpenBackup(ctx, after)
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = body.Close() }()
	r, err := backup.NewReader(io.TeeReader(body, w))
	if err != nil {
		return Report{}, err
	}
	if !r.After.Equal(after) {
		return Report{}, fmt.Errorf("the server's backup starts after %s, not %s", backup.Describe(r.After), backup.Describe(after))
	}
	report := newReport(r.After, r.Head)
	err = r.Read(backup.Visitor{
		Commits: func(commits []*events.Commit) error {
			progress.tell("back up", commits[len(commits)-1].Head.Position-after.Position, r.Head.Position-after.Position)
			return nil
		},
		File: func(events.File, io.Reader) error {
			report.Files++
			return nil
		},
	})
	return report, err
}

// Restore verifies a series, then loads it into a ledger that is empty or
// holds the start of the same chain. Run again, it resumes. Its report starts
// after what the ledger had.
func Restore(ctx context.Context, c *client.Client, series backup.Series, checkpoints Checkpoints, progress Progress) (Report, error) {
	status, err := c.RestoreStatus(ctx)
	if err != nil {
		return Report{}, err
	}
	restore := events.Restore{Head: status.Head, Target: series.Head()}
	report, err := verifyFor(ctx, status, series, checkpoints, progress)
	if err != nil || restore.Target.Position == 0 {
		return report, err
	}
	if err := c.BeginRestore(ctx, restore); err != nil {
		return report, err
	}
	if err := load(ctx, c, series, progress); err != nil {
		return report, fmt.Errorf("%w\nThe restore is not finished, and the ledger stays closed; run the same command to resume", err)
	}
	_, err = c.EndRestore(ctx, false)
	return report, err
}

// verifyFor verifies a series, and that it continues the ledger.
func verifyFor(ctx context.Context, status events.Restore, series backup.Series, checkpoints Checkpoints, progress Progress) (Report, error) {
	held, after, head := status.Head, series.After(), series.Head()
	otherEvents := fmt.Errorf("the ledger holds other events: it ends at %s, which is not in this backup of ledger %s; restore into an empty ledger",
		backup.Describe(held), head.Ledger)
	switch {
	case held.Position > 0 && held.Ledger != head.Ledger:
		return Report{}, otherEvents
	case held.Position > head.Position:
		return Report{}, fmt.Errorf("the ledger holds other events: it is at position %d, past this backup's end at %d; restore into an empty ledger", held.Position, head.Position)
	case held.Position < after.Position:
		return Report{}, fmt.Errorf("%s starts after position %d, and the ledger ends at %d; name the backups before it too", series[0].Path, after.Position, held.Position)
	case status.Target.Ledger == head.Ledger && status.Target.Position > head.Position:
		return Report{}, fmt.Errorf("the restore under way ends at position %d, and these backups at %d; name the later ones too, or use --abandon", status.Target.Position, head.Position)
	}
	report, err := verifyThrough(ctx, series, held, checkpoints, progress)
	if failed, ok := errors.AsType[*rewriteError](err); ok && failed.Checkpoint == (Checkpoint{held.Ledger, held.Position, held.Hash}) {
		return report, otherEvents
	}
	report.After, report.Commits = held.Position, head.Commits-held.Commits
	return report, err
}

func load(ctx context.Context, c *client.Client, series backup.Series, progress Progress) error {
	for _, part := range series {
		file, err := os.Open(part.Path)
		if err != nil {
			return err
		}
		_, err = c.LoadBackup(ctx, watchedFile{file, uint64(part.Size), progress}, part.Size)
		if err = cmp.Or(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

type watchedFile struct {
	*os.File
	size     uint64
	progress Progress
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.progress.tell("restore (KiB)", uint64(offset)>>10, f.size>>10)
	return f.File.ReadAt(p, offset)
}
