package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/ledger/repair"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/files"
	"github.com/partledger/partledger/projections"
)

// saveInterval bounds how long an event has the log as its only copy on disk.
const saveInterval = 30 * time.Second

func (c Config) natsStore() string { return filepath.Join(c.Data, "nats") }

func (c Config) folder() repair.Folder {
	namespace := cmp.Or(c.Namespace, events.DefaultNamespace)
	folder := repair.Folder{Index: filepath.Join(c.Data, "index", string(namespace)), Namespace: namespace, Backups: c.RepairFrom, Logger: c.Logger}
	if c.NATS.URL == "" {
		folder.Log = &streamfile.Stream{Store: c.natsStore(), Name: namespace.Store("EVENTS"), Subject: namespace.Subject("log")}
		folder.Companions = map[repair.Part]streamfile.Stream{}
		for part, name := range map[repair.Part]string{
			repair.Latest: projections.Latest.Stream(namespace), repair.Schemas: projections.Schemas.Stream(namespace), repair.Feed: projections.Feed.Stream(namespace),
			repair.Tokens: access.TokenStream(namespace), repair.Files: files.Stream(namespace), repair.Leases: eventlog.LeaseStream(namespace),
		} {
			folder.Companions[part] = streamfile.Stream{Store: c.natsStore(), Name: name}
		}
	}
	return folder
}

func (d *Daemon) repairFolder(ctx context.Context) error {
	folder := d.config.folder()
	if folder.Log == nil && len(folder.Backups) > 0 {
		return errors.New("--repair-from mends the log of the embedded NATS; with --nats, restore the backup into an empty ledger")
	}
	return withAdvice(folder.Repair(ctx))
}

// withAdvice adds the ways out to the error of a log that cannot be followed.
func withAdvice(err error) error {
	if !errors.Is(err, events.ErrChain) {
		return err
	}
	return fmt.Errorf("%w\nKeep the data folder. --repair-from BACKUP takes lost commits from a backup, and --salvage FILE writes a backup of all that the folder still holds", err)
}

// diagnose turns a failure to open or follow the ledger into an [ErrStartAgain], if a repair may help.
func (d *Daemon) diagnose(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if d.Ledger != nil {
		err = cmp.Or(context.Cause(d.Ledger.Index.Damage()), err)
	}
	switch {
	case errors.Is(err, index.ErrDamaged):
		return d.startAgainToMend(repair.Index, err)
	// A block that NATS cannot read shows in many ways, and a check of a sound log does no harm.
	case d.broker != nil && !d.repaired[repair.Log]:
		return d.startAgainToMend(repair.Log, err)
	}
	return withAdvice(err)
}

// mendError asks for another start, which will repair a part of the data folder.
type mendError struct {
	part  repair.Part
	cause error
}

func (e *mendError) Error() string   { return e.cause.Error() }
func (e *mendError) Unwrap() []error { return []error{ErrStartAgain, e.cause} }

func (d *Daemon) startAgainToMend(part repair.Part, cause error) error {
	if err := d.config.folder().Suspect(part, cause); err != nil {
		return errors.Join(cause, err)
	}
	return &mendError{part, cause}
}

// runLedger is [ledger.Ledger.Run], but for the failures that a repair can mend.
func (d *Daemon) runLedger(ctx context.Context) error {
	switch err := d.Ledger.Run(ctx); {
	case d.Ledger.Index.Damage().Err() != nil:
		return nil // The scrubber reports it.
	case errors.Is(err, events.ErrChain) && d.broker != nil:
		return d.startAgainToMend(repair.Log, err)
	default:
		return withAdvice(err)
	}
}

// noteSkipped finds the streams that NATS will pass over, because their settings are damaged.
func (d *Daemon) noteSkipped() error {
	folder := d.config.folder()
	streams := maps.Clone(folder.Companions)
	streams[repair.Log] = *folder.Log
	for part, stream := range streams {
		if lacking, err := stream.DropDamagedSettings(); err != nil {
			return err
		} else if lacking && !d.repaired[part] {
			d.skipped = append(d.skipped, part)
		}
	}
	return nil
}

// noteCut has the scrubber report a block that NATS cuts short.
func (d *Daemon) noteCut(stream string, cause error) {
	if finding := d.config.folder().NoteCut(stream, cause); finding != nil {
		d.reportCut(finding)
	}
}

// reopenSkipped starts again once the skipped streams have been made anew. That
// gives a stream its messages back at once, but its consumers only at a start.
func (d *Daemon) reopenSkipped(ctx context.Context) error {
	if slices.Contains(d.skipped, repair.Files) {
		if err := d.Files.Create(ctx); err != nil {
			return err
		}
	}
	var again error
	for _, part := range d.skipped {
		again = d.startAgainToMend(part, fmt.Errorf("NATS could not read the settings of the %s", part))
	}
	return again
}

// startScrubber watches the data folder. Damage ends the writes at once, and
// the server as soon as the disk has room for the repair.
func (d *Daemon) startScrubber(context.Context) error {
	log := d.Ledger.Log
	scrubber := d.config.folder().NewScrubber(d.Ledger.Index, cmp.Or(d.config.ScrubRest, repair.DefaultRest), log.Suspicion(), d.registry)
	d.background(d.saveIndex)
	d.background(func(ctx context.Context) error {
		finding := scrubber.Run(ctx, d.cut)
		if finding == nil {
			return nil
		}
		d.config.Logger.Error("the data folder is damaged; writes are refused until it is mended", "part", finding.Part, "cause", finding.Cause)
		log.Halt(finding.Cause)
		// In a cluster the server stops even without room, so that another can be the writer.
		if d.broker != nil && d.awaitRoom(ctx) != nil {
			return nil
		}
		return d.startAgainToMend(finding.Part, finding.Cause)
	})
	return nil
}

// keepTokens saves the spare copy from which damaged tokens are mended. An outside NATS has its replicas.
func (d *Daemon) keepTokens(stored *jetstream.RawStreamMsg) {
	if d.broker == nil {
		return
	}
	newest := streamfile.Message{Sequence: stored.Sequence, Time: stored.Time.UnixNano(), Subject: []byte(stored.Subject), Data: stored.Data}
	if err := d.config.folder().KeepTokens(newest); err != nil {
		d.config.Logger.Warn("there is no spare copy of the tokens until they next change, or the server starts", "cause", err)
	}
}

// saveIndex puts the index's newest rows on disk now and then. After a crash, a damaged log can be mended only from those.
func (d *Daemon) saveIndex(ctx context.Context) error {
	ix := d.Ledger.Index
	for saved := uint64(0); d.broker != nil && retry.Sleep(ctx, saveInterval) == nil; {
		if position := ix.Head().Position; position > saved {
			if err := ix.Save(); err != nil {
				return err
			}
			saved = position
		}
	}
	return nil
}

// Salvage writes a backup of the events in a data folder that no server is
// using. See [repair.Folder.Salvage].
func Salvage(ctx context.Context, config Config, out io.Writer) (events.Head, error) {
	lock, err := lockFolder(config.Data)
	if err != nil {
		return events.Head{}, err
	}
	defer func() { _ = lock.Unlock() }()
	return config.folder().Salvage(ctx, out)
}
