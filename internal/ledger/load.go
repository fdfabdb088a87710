package ledger

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/nats/eventlog"
)

const (
	// An atomic append holds what any NATS server allows, and enough to spread its syncs.
	loadCommits = 1000
	loadBytes   = 1 << 20
	loadTimeout = 30 * time.Second
)

// Load appends, during a restore, the commits of a backup that the log lacks.
// It passes the backup's files to storeFile.
func (l *Ledger) Load(ctx context.Context, from *backup.Reader, storeFile func(events.File, io.Reader) error) error {
	status, err := l.RestoreStatus(ctx)
	switch {
	case err != nil:
		return err
	case status.Target.Commits == 0:
		return events.Conflict("restore: none is under way; use `ledgerctl restore`, which begins one")
	case from.Head.Ledger != status.Target.Ledger || from.Head.Commits > status.Target.Commits:
		return events.Conflict("restore: the backup ends at %s, and the restore under way at %s", backup.Describe(from.Head), backup.Describe(status.Target))
	case from.After.Commits >= status.Head.Commits && !from.After.Equal(status.Head):
		return events.Conflict("restore: the backup starts after %s, and the ledger ends at %s", backup.Describe(from.After), backup.Describe(status.Head))
	}
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan []*events.Commit)
	group.Go(func() error { return l.appendBatches(ctx, status.Head, batches) })
	group.Go(func() error {
		defer close(batches)
		b := batcher{ctx: ctx, held: status.Head, out: batches}
		if err := from.Read(backup.Visitor{Commits: b.add, File: storeFile}); err != nil {
			return err
		}
		return b.flush()
	})
	return group.Wait()
}

// batcher passes over the commits that the log holds, and groups the rest for appending.
type batcher struct {
	ctx     context.Context
	held    events.Head
	out     chan<- []*events.Commit
	pending []*events.Commit
	bytes   int
}

func (b *batcher) add(commits []*events.Commit) error {
	for _, commit := range commits {
		if commit.Head.Commits == b.held.Commits && !commit.Head.Equal(b.held) {
			return events.Conflict("restore: the ledger holds other events: it ends at %s", backup.Describe(b.held))
		}
		if commit.Head.Commits <= b.held.Commits {
			continue
		}
		// Only now, with its successor linked, is the last pending commit known to be unchanged.
		if len(b.pending) == loadCommits || b.bytes >= loadBytes {
			if err := b.flush(); err != nil {
				return err
			}
		}
		b.pending, b.bytes = append(b.pending, commit), b.bytes+len(commit.Data)
	}
	return nil
}

func (b *batcher) flush() error {
	if len(b.pending) == 0 {
		return nil
	}
	select {
	case b.out <- b.pending:
		b.pending, b.bytes = nil, 0
		return nil
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
}

// appendBatches keeps only a little ahead of the index, which then gets the
// commits from memory.
func (l *Ledger) appendBatches(ctx context.Context, head events.Head, batches <-chan []*events.Commit) error {
	for batch := range batches {
		appending, cancel := context.WithTimeout(ctx, loadTimeout)
		err := l.Log.Append(appending, head, batch)
		cancel()
		if errors.Is(err, eventlog.ErrFenced) || errors.Is(err, eventlog.ErrUnknown) || errors.Is(err, eventlog.ErrFull) {
			return events.Unavailable("restore: after position %d: %v; send the backup again", head.Position, err)
		}
		if err == nil {
			err = l.awaitIndex(ctx, head.Position)
		}
		if err != nil {
			return err
		}
		head = batch[len(batch)-1].Head
	}
	return l.awaitIndex(ctx, head.Position)
}

// awaitIndex waits for as long as the index keeps moving.
func (l *Ledger) awaitIndex(ctx context.Context, position uint64) error {
	for {
		before := l.Index.Head().Position
		waiting, cancel := context.WithTimeout(ctx, loadTimeout)
		err := l.Index.WaitFor(waiting, position)
		if cancel(); err == nil || ctx.Err() != nil {
			return err
		}
		if l.Index.Head().Position == before {
			return events.Unavailable("restore: this server's index has stood at position %d of %d for %v; see the server's log, and send the backup again",
				before, position, loadTimeout)
		}
	}
}
