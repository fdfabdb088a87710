// Package audit checks a ledger, or backups of it, on the client's side. It
// shares no index with the server: its replay is its own.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
)

// ErrDiffers marks a finding, as opposed to a failure to look.
var ErrDiffers = errors.New("verification failed")

func differs(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDiffers, fmt.Sprintf(format, args...))
}

// Checkpoint pins a ledger's history up to a position. It is kept elsewhere.
type Checkpoint struct {
	Ledger   string `json:"ledger"`
	Position uint64 `json:"position"`
	Hash     string `json:"hash"`
}

// ParseCheckpoints reads one or more checkpoints, each a JSON object.
func ParseCheckpoints(text []byte) ([]Checkpoint, error) {
	var checkpoints []Checkpoint
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		var c Checkpoint
		err := json.UnmarshalDecode(decoder, &c)
		if err == io.EOF && len(checkpoints) > 0 {
			return checkpoints, nil
		}
		if err != nil || c.Ledger == "" || c.Position == 0 || len(c.Hash) != 64 {
			return nil, fmt.Errorf("entry %d is not a checkpoint, with a ledger, a position and a hash; `ledgerctl audit checkpoint` prints one", len(checkpoints)+1)
		}
		checkpoints = append(checkpoints, c)
	}
}

// Progress hears how far a stage of the work has come. Total is 0 if unknown.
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
	// Answers counts what the server was found to answer rightly, history aside.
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

// pins is the checkpoints that a chain has yet to pass, in order.
type pins []Checkpoint

// newPins refuses checkpoints that the chain between two heads cannot pass.
func newPins(checkpoints []Checkpoint, after, head events.Head) (*pins, error) {
	p := pins(slices.SortedFunc(slices.Values(checkpoints), func(a, b Checkpoint) int { return cmp.Compare(a.Position, b.Position) }))
	for _, c := range p {
		switch {
		case c.Position > head.Position && (c.Ledger == head.Ledger || head.Position == 0):
			return nil, differs("the events end at position %d, short of the checkpoint at position %d", head.Position, c.Position)
		case c.Ledger != head.Ledger:
			return nil, differs("the checkpoint is of ledger %s, and this is ledger %s", c.Ledger, head.Ledger)
		case c.Position < after.Position:
			return nil, fmt.Errorf("the backup starts after position %d, past the checkpoint at %d; add the backups before it", after.Position, c.Position)
		}
	}
	return &p, p.pass(after)
}

// pass holds a commit's head against the checkpoints that it reaches.
func (p *pins) pass(head events.Head) error {
	for ; len(*p) > 0 && (*p)[0].Position <= head.Position; *p = (*p)[1:] {
		if c := (*p)[0]; c.Position != head.Position || c.Hash != head.Hash {
			return &rewriteError{c, head.Hash}
		}
	}
	return nil
}

// pinOf is a head as a checkpoint. An empty ledger has none.
func pinOf(head events.Head) []Checkpoint {
	if head.Position == 0 {
		return nil
	}
	return []Checkpoint{{head.Ledger, head.Position, head.Hash}}
}

// rewriteError is a checkpoint that a chain does not pass.
type rewriteError struct {
	Checkpoint
	found string
}

func (e *rewriteError) Unwrap() error { return ErrDiffers }

func (e *rewriteError) Error() string {
	return fmt.Sprintf("%v: history up to position %d has been rewritten: the checkpoint has hash %s, and the commit that holds that position has %s",
		ErrDiffers, e.Position, e.Hash, e.found)
}

// VerifyBackups checks the chain of a series, its stored files, and that it passes each checkpoint.
func VerifyBackups(ctx context.Context, series backup.Series, checkpoints []Checkpoint, progress Progress) (Report, error) {
	report := newReport(series.After(), series.Head())
	report.Checkpoints = len(checkpoints)
	pins, err := newPins(checkpoints, series.After(), series.Head())
	if err != nil {
		return report, err
	}
	// A rewrite is named only of a chain that is otherwise sound: a broken link is more exact.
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
