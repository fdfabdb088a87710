package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/pace"
)

// logStall is how long the log may deliver nothing before the index is read in its place.
const logStall = 5 * time.Second

// Commits passes use the commits between two heads of the index, checked against
// the hash chain. They come from the log or, where that fails, from the index.
func (l *Ledger) Commits(ctx context.Context, after, head events.Head, use func([]*events.Commit) error) error {
	var useErr error
	take := func(commits []*events.Commit) error {
		if useErr = use(commits); useErr == nil {
			after = commits[len(commits)-1].Head
		}
		return useErr
	}
	// Each copy is read until it fails, so damage to both stops nothing unless it is at one place.
	for {
		start := after.Commits
		logErr := l.Log.Between(ctx, after, head, logStall, take)
		if logErr == nil || useErr != nil || ctx.Err() != nil {
			return logErr
		}
		l.Logger.Warn("the log cannot be read, so a backup goes on from the index", "position", after.Position, "cause", logErr)
		indexErr := l.indexedCommits(ctx, after, head, take)
		if indexErr == nil || useErr != nil || ctx.Err() != nil {
			return indexErr
		}
		if after.Commits == start {
			return fmt.Errorf("neither the log nor the index can supply position %d: %w", after.Position+1, errors.Join(logErr, indexErr))
		}
	}
}

func (l *Ledger) indexedCommits(ctx context.Context, after, head events.Head, use func([]*events.Commit) error) error {
	for after.Commits < head.Commits && pace.Pause(ctx) == nil {
		commits, err := l.Index.CommitsAfter(after, head.Commits)
		if len(commits) == 0 {
			return fmt.Errorf("the index has no commit after position %d: %v", after.Position, err)
		}
		if err := use(commits); err != nil {
			return err
		}
		after = commits[len(commits)-1].Head
	}
	return ctx.Err()
}
