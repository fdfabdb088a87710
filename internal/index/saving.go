package index

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"
)

// retryPause is how long a failed flush or compaction waits before its next try.
const retryPause = time.Second

// saving stands between Pebble and a disk that fails. Left alone, Pebble tries
// again without a pause and for ever, while writes and Close wait, and it
// panics in a read that meets damage.
type saving struct {
	vfs.FS
	logger  *slog.Logger
	logging rate.Sometimes
	// failures offers a failure to whoever waits for a flush.
	failures chan error
	failed   atomic.Bool
	stalled  atomic.Bool
	// damage ends when reportDamage is first called.
	damage       context.Context
	reportDamage context.CancelCauseFunc
}

func watchSaving(options *pebble.Options, fs vfs.FS, logger *slog.Logger) *saving {
	s := &saving{FS: fs, logger: logger, logging: rate.Sometimes{Interval: time.Minute}, failures: make(chan error)}
	s.damage, s.reportDamage = context.WithCancelCause(context.Background())
	options.FS = s
	options.EventListener = &pebble.EventListener{
		BackgroundError: s.fail,
		DataCorruption: func(info pebble.DataCorruptionInfo) {
			s.reportDamage(damaged(fmt.Errorf("%s: %w", info.Path, info.Details)))
		},
		WriteStallBegin: func(pebble.WriteStallBeginInfo) { s.stalled.Store(true) },
		WriteStallEnd:   func() { s.stalled.Store(false) },
	}
	return s
}

func (s *saving) fail(err error) {
	// Nothing can interrupt a stalled write, and a writer that hangs in one would keep its lease from the others.
	if s.stalled.Load() {
		panic(fmt.Sprintf("the index cannot be saved, and can hold no more in memory; mend its disk and start again: %v", err))
	}
	s.failed.Store(true)
	// A compaction that meets damage stops no flush, whose rows a damaged log may need.
	if pebble.IsCorruptionError(err) {
		s.reportDamage(damaged(err))
		return
	}
	s.logging.Do(func() { s.logger.Error("the index cannot be saved; trying again", "error", err) })
	select {
	case s.failures <- err:
	default:
	}
}

// Create is where a retry pauses, since Pebble holds its lock while it reports the failure.
func (s *saving) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if s.failed.Swap(false) {
		time.Sleep(retryPause)
	}
	return s.FS.Create(name, category)
}

func (s *saving) Unwrap() vfs.FS { return s.FS }

// flush gives up at a failure. What it leaves unsaved comes back from the log.
func (s *saving) flush(db *pebble.DB) error {
	flushed, err := db.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
		return nil
	case err := <-s.failures:
		return fmt.Errorf("save the index: %w", err)
	}
}
