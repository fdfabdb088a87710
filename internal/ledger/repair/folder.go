// Package repair finds and mends damage in a data folder.
//
// The log and the index each hold every event, so either can be rebuilt from
// the other, and the hash chain proves the result. The other streams of the
// embedded NATS are mended from the log, a spare copy, or their own checksums.
// While the server runs, [Scrubber] reads them all from disk. It only notes what
// it finds: the server then starts again, and [Folder.Repair] does the work
// before NATS or the index opens.
package repair

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/nats/streamfile"
)

// Part is what is checked and mended as one.
type Part string

// The parts of a data folder.
const (
	Log     Part = "log"
	Index   Part = "index"
	Latest  Part = "latest"
	Schemas Part = "schemas"
	Feed    Part = "feed"
	Tokens  Part = "tokens"
	Files   Part = "files"
	Leases  Part = "leases"
)

// Folder is one ledger's share of a data folder. The caller holds its lock.
type Folder struct {
	// Index is the index's folder, which also takes this package's notes.
	Index string
	// Log is the log's files. It is nil where the log is in an outside NATS.
	Log *streamfile.Stream
	// Companions are the ledger's other streams in the same store.
	Companions map[Part]streamfile.Stream
	Namespace  events.Namespace
	// Backups are files from which to take commits that both parts have lost.
	Backups []string
	Logger  *slog.Logger
}

// The notes are small files, so that a crash loses no repair that was due.
const (
	suspectSuffix = "-suspect"
	mendedSuffix  = "-mended"
	// outsideNote says that the index last followed an outside NATS. It is then
	// ahead of any embedded log, and to mend that from it would fork the ledger.
	outsideNote = "log-is-outside"
)

func (f Folder) notePath(name string) string { return filepath.Join(f.Index, name) }

func (f Folder) writeNote(name, text string) error {
	return errors.Join(os.MkdirAll(f.Index, 0o700), os.WriteFile(f.notePath(name), []byte(text+"\n"), 0o600))
}

// noteTime is when a note was written, or zero if there is none.
func (f Folder) noteTime(name string) time.Time {
	info, err := os.Stat(f.notePath(name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (f Folder) hasNote(name string) bool { return !f.noteTime(name).IsZero() }

func (f Folder) removeNote(name string) error {
	if err := os.Remove(f.notePath(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Mended is when a part was last mended, or zero if never.
func (f Folder) Mended(part Part) time.Time { return f.noteTime(string(part) + mendedSuffix) }

// Suspect has the next [Folder.Repair] check the whole of a part. For the index it checks the log, and replaces the index.
func (f Folder) Suspect(part Part, cause error) error {
	return f.writeNote(string(part)+suspectSuffix, cause.Error())
}

// Repair mends what is suspected, and any damage that NATS would make worse by
// starting. Neither NATS nor the index may be open. If commits are lost from
// both parts it changes nothing, and returns an [events.ErrChain].
func (f Folder) Repair(ctx context.Context) error {
	logSuspect, indexSuspect := string(Log)+suspectSuffix, string(Index)+suspectSuffix
	switch {
	case f.Log == nil && !f.hasNote(outsideNote):
		if err := f.writeNote(outsideNote, "This index follows a log in an outside NATS."); err != nil {
			return err
		}
	case f.Log == nil || f.hasNote(outsideNote):
	// The log goes first, since even a damaged index may hold what the log has lost.
	case f.hasNote(logSuspect) || f.hasNote(indexSuspect) || len(f.Backups) > 0 || f.startWouldCutLog():
		if err := f.mendLog(ctx); err != nil {
			return err
		}
	}
	if f.hasNote(indexSuspect) {
		f.Logger.Warn("rebuilding the index from the log; the damaged one is kept until that is done", "folder", f.Index)
		if err := index.SetAside(f.Index); err != nil {
			return err
		}
		if err := os.Rename(f.notePath(indexSuspect), f.notePath(string(Index)+mendedSuffix)); err != nil {
			return err
		}
	}
	for part, stream := range f.Companions {
		if err := f.repairCompanion(ctx, part, stream); err != nil {
			return fmt.Errorf("mend stream %s: %w", stream.Name, err)
		}
	}
	return f.removeNote(logSuspect)
}

// CaughtUp lets go of what a repair or an upgrade has kept, once the index has applied the whole log.
func (f Folder) CaughtUp(ix *index.Index) error {
	if err := ix.RemoveOldCopies(); err != nil || f.Log == nil {
		return err
	}
	return f.removeNote(outsideNote)
}
