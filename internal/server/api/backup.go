package api

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/nats/bucket"
	"github.com/partledger/partledger/internal/retry"
)

func (s *Server) backupRoutes() []Route {
	return []Route{
		{Pattern: "GET /v1/backup", Role: events.RoleAdmin, Params: []string{"after", "hash"}, slots: s.quotas.logReads, needsNATS: true, handle: getBackup},
		{Pattern: "GET /v1/audit/log", Role: events.RoleRead, slots: s.quotas.logReads, needsNATS: true, handle: getLog},
		{Pattern: "GET /v1/audit/views/{view}", Role: events.RoleRead, slots: s.quotas.transfers, needsNATS: true, handle: getBucket},
	}
}

func getBackup(c *call) error {
	view, err := c.server.Ledger.Read(c.ctx())
	if err != nil {
		return err
	}
	head, err := view.Head()
	if err != nil {
		return err
	}
	position, err := c.number("after", 0)
	if err != nil {
		return err
	}
	after, err := view.Rewind(min(position, head.Position), view.Now()).Head()
	if err != nil {
		return err
	}
	if after.Position != position || after.Hash != c.params.Get("hash") {
		return events.Conflict("this ledger has no commit that ends at position %d with hash %.80q; the earlier backup is of another ledger or history, so make a whole one",
			position, c.params.Get("hash"))
	}
	return c.sendBackup(after, head, c.server.Ledger.Commits, true)
}

// getLog sends a backup without files, which says no more than the history
// does. It reaches the log's very end, which no KV view is ahead of.
func getLog(c *call) error {
	ledger := c.server.Ledger
	if _, err := ledger.Read(c.ctx()); err != nil {
		return err
	}
	head, err := ledger.Log.End(c.ctx())
	if err != nil {
		return err
	}
	// An audit holds the index against the log, so the index must not stand in for it.
	fromLog := func(ctx context.Context, after, head events.Head, use func([]*events.Commit) error) error {
		return ledger.Log.Between(ctx, after, head, StallTimeout, use)
	}
	// Once a read shows the head, the caller can ask for answers as of it.
	waiting, cancel := context.WithTimeout(c.ctx(), StallTimeout)
	defer cancel()
	for {
		view, err := ledger.Read(c.ctx())
		if err != nil {
			return err
		}
		if view.Position() >= head.Position {
			return c.sendBackup(events.Head{}, head, fromLog, false)
		}
		if retry.Sleep(waiting, 5*time.Millisecond) != nil {
			return events.Unavailable("the writer has not acknowledged position %d, which the log holds; try again", head.Position)
		}
	}
}

// commitReader passes use the commits between two heads.
type commitReader func(ctx context.Context, after, head events.Head, use func([]*events.Commit) error) error

func (c *call) sendBackup(after, head events.Head, read commitReader, withFiles bool) error {
	ctx, cancel := c.waitContext()
	defer cancel()
	w, err := backup.NewWriter(c.download(), after, head)
	if err != nil {
		return err
	}
	cited := map[string]struct{}{}
	err = read(c.server.quotas.processors.Join(ctx), after, head, func(commits []*events.Commit) error {
		for _, commit := range commits {
			if err := w.Commit(commit.Data); err != nil {
				return err
			}
			if withFiles {
				for digest := range events.CitedFiles(commit.Data) {
					cited[digest] = struct{}{}
				}
			}
		}
		return nil
	})
	if err == nil {
		err = c.addFiles(ctx, w, slices.Sorted(maps.Keys(cited)))
	}
	c.logBroken(errors.Join(err, w.Close(err)))
	return nil
}

// addFiles passes over those that have been reclaimed.
func (c *call) addFiles(ctx context.Context, w *backup.Writer, digests []string) error {
	for _, digest := range digests {
		err := c.server.ReadFile(ctx, digest, w.File)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func getBucket(c *call) error {
	ctx, cancel := c.waitContext()
	defer cancel()
	view := bucket.View(c.path("view"))
	if !slices.Contains(bucket.Views, view) {
		return events.Unknown("there is no KV view %q; use latest or schemas", view)
	}
	b, err := bucket.Open(ctx, c.server.Bulk, c.server.Ledger.Namespace, view)
	if err != nil {
		return err
	}
	c.logBroken(bucket.Encode(c.server.quotas.processors.Join(ctx), c.download(), b))
	return nil
}
