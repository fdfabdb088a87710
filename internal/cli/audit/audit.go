// Package audit checks a ledger, or backups of it, on the client's side. It
// shares no index with the server: its replay is its own.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
)

// ErrDiffers means that the audit found a difference. Any other error means that it could not finish.
var ErrDiffers = errors.New("verification failed")

func differs(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDiffers, fmt.Sprintf(format, args...))
}

// Progress is told how far a stage of the work has come. The total is 0 if it is unknown.
type Progress func(stage string, done, total uint64)

func (p Progress) tell(stage string, done, total uint64) {
	if p != nil {
		p(stage, done, total)
	}
}

// Report says what was verified.
type Report struct {
	Checkpoint
	// After is the position that an incremental backup starts after.
	After       uint64 `json:"after,omitzero"`
	Commits     uint64 `json:"commits"`
	Files       int    `json:"files,omitzero"`
	Checkpoints int    `json:"checkpoints,omitzero"`
	// Answers counts the server's answers that matched the log. Events of the history are not counted.
	Answers int          `json:"answers,omitzero"`
	Views   []ViewReport `json:"views,omitzero"`
}

// ViewReport says that a KV bucket was right as of a position.
type ViewReport struct {
	Bucket   string `json:"bucket"`
	Position uint64 `json:"position"`
	Keys     int    `json:"keys"`
}

func newReport(after, head events.Head) Report {
	return Report{Checkpoint: Checkpoint{head.Ledger, head.Position, head.Hash}, After: after.Position, Commits: head.Commits - after.Commits}
}

// VerifyBackups checks the chain of a series, its stored files, and that it passes each checkpoint.
func VerifyBackups(ctx context.Context, series backup.Series, checkpoints Checkpoints, progress Progress) (Report, error) {
	return verifyThrough(ctx, series, events.Head{}, checkpoints, progress)
}

// verifyThrough is [VerifyBackups] for a chain that must also pass a known head.
func verifyThrough(ctx context.Context, series backup.Series, known events.Head, checkpoints Checkpoints, progress Progress) (Report, error) {
	report := newReport(series.After(), series.Head())
	report.Checkpoints = len(checkpoints.pins)
	pins, err := newPins(known, checkpoints, series.After(), series.Head())
	if err != nil {
		return report, err
	}
	// A checkpoint mismatch is reported only if the chain is intact, because a broken link locates the damage better.
	var rewritten error
	err = series.Read(backup.Visitor{
		Commits: func(commits []*events.Commit) error {
			for _, commit := range commits {
				rewritten = cmp.Or(rewritten, pins.pass(commit.Head))
			}
			progress.tell("verify", commits[len(commits)-1].Head.Position-report.After, report.Position-report.After)
			return ctx.Err()
		},
		File: func(events.File, io.Reader) error {
			report.Files++
			return ctx.Err()
		},
	})
	return report, cmp.Or(err, rewritten)
}
