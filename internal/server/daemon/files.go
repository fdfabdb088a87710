package daemon

import (
	"context"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/ledger/repair"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/server/files"
)

func (d *Daemon) startFiles(ctx context.Context) (err error) {
	if d.bulk, err = d.connect("bulk"); err != nil {
		return err
	}
	d.Files, err = files.New(d.bulk, d.config.Namespace, d.Ledger.Log.Replicas())
	if d.broker != nil {
		d.Files.Usage = d.broker.StoreUsage
	}
	d.readFile = d.Files.Read
	if err == nil && d.broker != nil && !d.config.folder().Mended(repair.Files).IsZero() {
		d.removeIncompleteFiles(ctx)
	}
	return err
}

// removeIncompleteFiles may fail, since every start after a repair of the files tries again.
func (d *Daemon) removeIncompleteFiles(ctx context.Context) {
	lost, err := d.Files.RemoveIncomplete(ctx)
	for _, digest := range lost {
		d.config.Logger.Error("a stored file is lost to damage; upload it again", "digest", digest)
	}
	if err != nil {
		d.config.Logger.Warn("the stored files could not be checked for lost parts", "cause", err)
	}
}

// yieldingLog holds this server's projector back during a restore, which then
// has the processor and the disk to itself.
type yieldingLog struct {
	*eventlog.Log
	ledger *ledger.Ledger
}

func (l yieldingLog) Follow(ctx context.Context, from events.Head, apply func([]*events.Commit) error) error {
	return l.Log.Follow(ctx, from, func(commits []*events.Commit) error {
		if err := l.ledger.AwaitRestore(ctx); err != nil {
			return err
		}
		return apply(commits)
	})
}
