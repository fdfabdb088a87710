// Package index is the log applied, in Pebble, keyed so that any read can be
// asked as of a position.
//
// Every row says which position wrote it, so a [View] needs no snapshot: it passes
// over whatever came after its own. The index has no write-ahead log:
// after a crash it catches up from the event log.
package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/partledger/partledger/events"
)

// layoutVersion names the folder, so that a new layout is rebuilt from the log.
const layoutVersion = "v3"

// Index is one ledger's index. Any number may read it; one at a time applies.
type Index struct {
	dir       string
	db        *pebble.DB
	tip       atomic.Pointer[tip]
	artifacts sync.Map // name → newest *Artifact
	members   memberCache
	triggers  triggerRegistry
	furthest  *furthestCommit
	saving    *saving

	// The applier owns these. seen spares rewriting the rows that most events repeat.
	seen   map[string]struct{}
	ids    *idFilter
	sorter batchSorter
}

// tip is the head, and a channel that closes when there is a newer one.
type tip struct {
	head       events.Head
	superseded chan struct{}
	// recent is the last commits applied, so that triggers need not read them back.
	recent []*events.Commit
}

// recentBytes bounds a tip's recent commits.
const recentBytes = 64 << 10

// next is the tip after more commits.
func (t *tip) next(commits []*events.Commit) *tip {
	recent := slices.Concat(t.recent, commits)
	first := len(recent)
	for size := 0; first > 0 && size+len(recent[first-1].Data) <= recentBytes; first-- {
		size += len(recent[first-1].Data)
	}
	clear(recent[:first])
	return &tip{commits[len(commits)-1].Head, make(chan struct{}), recent[first:]}
}

// Open opens or creates the index under dir. An empty dir keeps it in memory.
// Its error may be an [ErrDamaged].
func Open(dir string, logger *slog.Logger) (*Index, error) {
	options, fs := pebbleOptions(logger), vfs.Default
	if dir == "" {
		fs = vfs.NewMem()
	}
	saving := watchSaving(options, fs, logger)
	db, err := pebble.Open(filepath.Join(dir, layoutVersion), options)
	if err != nil {
		return nil, fmt.Errorf("open the index in %s: %w", dir, explainOpenFailure(err))
	}
	ix := &Index{dir: dir, db: db, saving: saving, seen: map[string]struct{}{}}
	ix.ids = &idFilter{ceilings: map[string]string{}, recent: map[versionID]struct{}{}}
	if err := ix.load(dir); err != nil {
		return nil, errors.Join(fmt.Errorf("read the index in %s: %w", dir, cmp.Or(context.Cause(saving.damage), err)), db.Close())
	}
	return ix, nil
}

// The cache holds the latest versions of a million partitions besides the
// memtables. A small base level keeps each compaction out of level 0 cheap.
func pebbleOptions(logger *slog.Logger) *pebble.Options {
	options := &pebble.Options{
		Comparer:                    comparer,
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		DisableWAL:                  true,
		CacheSize:                   288 << 20,
		MemTableSize:                32 << 20,
		MemTableStopWritesThreshold: 3,
		L0CompactionThreshold:       8,
		L0StopWritesThreshold:       40,
		LBaseMaxBytes:               32 << 20,
		Logger:                      pebbleLogger{logger},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Levels[0].BlockSize = 8 << 10
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	options.Experimental.EnableValueBlocks = func() bool { return true }
	return options
}

func (ix *Index) load(dir string) error {
	everything := View{ix: ix, reader: ix.db, position: maxPosition}
	head, err := everything.lastHead()
	if err != nil {
		return err
	}
	ix.tip.Store(&tip{head: head, superseded: make(chan struct{})})
	if err := everything.loadArtifacts(); err != nil {
		return err
	}
	if err := everything.loadTriggers(); err != nil {
		return err
	}
	if ix.furthest, err = openFurthest(dir); err != nil {
		return err
	}
	return ix.furthest.record(head)
}

// Close saves and closes the index. No read may be under way.
func (ix *Index) Close() error {
	return errors.Join(ix.saving.flush(ix.db), ix.db.Close(), ix.furthest.close())
}

// Save begins to write to disk the rows that are only in memory. A failure is logged, and tried again.
func (ix *Index) Save() error {
	_, err := ix.db.AsyncFlush()
	return err
}

// Head is the last commit applied.
func (ix *Index) Head() events.Head { return ix.tip.Load().head }

// WaitFor returns once position has been applied.
func (ix *Index) WaitFor(ctx context.Context, position uint64) error {
	return waitForTip(ctx, &ix.tip, position)
}

func waitForTip(ctx context.Context, latest *atomic.Pointer[tip], position uint64) error {
	for {
		tip := latest.Load()
		if tip.head.Position >= position {
			return nil
		}
		select {
		case <-tip.superseded:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Apply applies commits that follow the head.
func (ix *Index) Apply(commits []*events.Commit) error {
	// Damage stops compactions, and without those a long catch-up would stall for good.
	if err := context.Cause(ix.saving.damage); err != nil {
		return err
	}
	tx := ix.Begin()
	for _, commit := range commits {
		for _, event := range commit.Events {
			if err := tx.Apply(event); err != nil {
				tx.Abort()
				return err
			}
		}
	}
	return tx.Commit(commits)
}

type pebbleLogger struct{ *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.Debug("index: " + fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.Error("index: " + fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Fatalf(format string, args ...any) {
	panic("index (delete its folder to have it rebuilt from the log): " + fmt.Sprintf(format, args...))
}
