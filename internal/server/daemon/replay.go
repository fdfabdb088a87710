package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/writer"
)

// useTemporaryFolder leaves the data folder alone.
func (d *Daemon) useTemporaryFolder() (err error) {
	if d.config.Data, err = os.MkdirTemp("", "ledgerd-replay-"); err == nil {
		d.onClose(func() error { return os.RemoveAll(d.config.Data) })
	}
	return err
}

// startReplay indexes backups, and fails unless they are whole.
func (d *Daemon) startReplay(ctx context.Context) error {
	series, err := backup.OpenSeries(d.config.Replay...)
	if err != nil {
		return err
	}
	if after := series.After(); after.Position > 0 {
		return fmt.Errorf("%s starts after position %d; add --replay for each backup before it", series[0].Path, after.Position)
	}
	ix, err := index.Open(d.config.Data, d.config.Logger)
	if err != nil {
		return err
	}
	d.onClose(ix.Close)
	stored := backedUpFiles{}
	for _, part := range series {
		if err := part.Read(func(r *backup.Reader) error { return replay(ctx, ix, part, r, stored) }); err != nil {
			return err
		}
	}
	if err := writer.AssumeZones(ix); err != nil {
		return err
	}
	d.Ledger = ledger.New(ledger.Config{Namespace: d.config.Namespace, Index: ix, Registerer: d.registry, Logger: d.config.Logger})
	d.readFile = stored.read
	return nil
}

func replay(ctx context.Context, ix *index.Index, part backup.Part, r *backup.Reader, stored backedUpFiles) error {
	// The index's failure waits for the end: a broken chain, if there is one, is the cause.
	var failure error
	err := r.Read(backup.Visitor{
		Commits: func(commits []*events.Commit) error {
			if failure == nil {
				failure = ix.Apply(commits)
			}
			return ctx.Err()
		},
		File: func(file events.File, _ io.Reader) error {
			stored[file.Digest] = backedUpFile{part, r.Offset(), file.Size}
			return ctx.Err()
		},
	})
	if err != nil {
		return err
	}
	return failure
}

// backedUpFiles says where each stored file lies, by digest.
type backedUpFiles map[string]backedUpFile

type backedUpFile struct {
	part         backup.Part
	offset, size int64
}

func (b backedUpFiles) read(_ context.Context, digest string, use func(events.File, io.Reader) error) error {
	file, found := b[digest]
	if !found {
		return fs.ErrNotExist
	}
	content, err := file.part.Section(file.offset, file.size)
	if err != nil {
		return err
	}
	return errors.Join(use(events.File{Digest: digest, Size: file.size}, events.CheckedReader(content, digest)), content.Close())
}

// startReplayAccess makes do with the admin's token: a backup holds none.
func (d *Daemon) startReplayAccess(context.Context) error {
	secret, given, err := d.adminSecret()
	switch {
	case err != nil:
		return err
	case given && secret == "":
		return errors.New("the admin token is empty")
	case !given && d.wide != "":
		return fmt.Errorf("%s reaches beyond this machine; give a token with --admin-token-file or LEDGER_ADMIN_TOKEN", d.wide)
	}
	d.keyring, err = access.Fixed(secret)
	return err
}
