package repair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/nats/streamfile"
)

// startWouldCutLog reports damage in a block that is not compressed, which is
// as a rule only the last. NATS would cut such a block off at the damage, with
// the sound commits behind it, and after a crash the index may lack those.
func (f Folder) startWouldCutLog() bool {
	numbers, _ := f.Log.Blocks() // NATS reports a folder that cannot be read.
	for i, number := range numbers {
		if isCompressed(f.Log.Path(number)) {
			continue
		}
		content, err := readFromDisk(f.Log.Path(number))
		stored := f.Log.Decode(number, content)
		if stored.Correct(); err != nil || stored.Damaged && (i < len(numbers)-1 || !isTorn(stored, 0, index.FurthestCommit(f.Index))) {
			return true
		}
	}
	return false
}

func isCompressed(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, streamfile.MarkBytes)
	_, err = io.ReadFull(file, start)
	return err == nil && streamfile.IsCompressed(start)
}

// mendLog checks the whole log, and then replaces the blocks that are damaged or incomplete.
func (f Folder) mendLog(ctx context.Context) error {
	numbers, err := f.Log.Blocks()
	// With no trace of a log, the index may belong to one elsewhere, which a copy here would fork.
	if err != nil || !slices.ContainsFunc(numbers, f.holdsAnything) {
		return err
	}
	return f.withSources(func(newWalk func(func(block) error) *walk) error {
		var changed []int
		trial := newWalk(func(b block) error {
			if b.changed {
				changed = append(changed, b.number)
			}
			return nil
		})
		if err := trial.run(ctx, numbers); err != nil || changed == nil {
			return err
		}
		f.Logger.Warn("the log is damaged; mending it", "first_file", f.Log.Path(changed[0]), "files", len(changed), "lost_commits", trial.taken)
		err := newWalk(func(b block) error {
			if !b.changed {
				return nil
			}
			return f.Log.Write(b.number, b.messages, !b.last)
		}).run(ctx, numbers)
		for _, number := range trial.unused {
			if err == nil && !slices.Contains(changed, number) {
				err = f.Log.Remove(number)
			}
		}
		if err != nil {
			return fmt.Errorf("mend the log: %w", err)
		}
		f.Logger.Warn("the log is whole again; check the disk", "commits", trial.chain.commits)
		return f.writeNote(string(Log)+mendedSuffix, fmt.Sprintf("The blocks %v were replaced.", changed))
	})
}

func (f Folder) holdsAnything(block int) bool {
	info, err := os.Stat(f.Log.Path(block))
	return err == nil && info.Size() > 0
}

// withSources opens the indexes and the backups, and lends use a way to walk the log with them.
func (f Folder) withSources(use func(newWalk func(visit func(block) error) *walk) error) error {
	copies, err := index.OpenCopies(f.Index)
	var sources []source
	for _, c := range copies {
		defer c.Close()
		sources = append(sources, c)
	}
	if err == nil && len(f.Backups) > 0 {
		var series backup.Series
		series, err = backup.OpenSeries(f.Backups...)
		sources = append(sources, series)
	}
	if err != nil {
		return err
	}
	return use(func(visit func(block) error) *walk {
		return &walk{log: f.Log, sources: sources, applied: index.FurthestCommit(f.Index), visit: visit}
	})
}

// Salvage writes a backup, without stored files, of every commit up to the
// first that is lost from the log, the index and the backups alike. It returns
// the backup's head and, if commits are lost, an [events.ErrChain].
func (f Folder) Salvage(ctx context.Context, out io.Writer) (head events.Head, err error) {
	var numbers []int
	if f.Log != nil && !f.hasNote(outsideNote) {
		if numbers, err = f.Log.Blocks(); err != nil {
			return head, err
		}
	}
	err = f.withSources(func(newWalk func(func(block) error) *walk) (err error) {
		// A backup begins with its head, which only a first walk can tell.
		trial := newWalk(func(block) error { return nil })
		loss := trial.run(ctx, numbers)
		if loss != nil && !errors.Is(loss, events.ErrChain) {
			return loss
		}
		end, err := trial.chain.head()
		if err != nil {
			return err
		}
		w, err := backup.NewWriter(out, events.Head{}, end)
		if err != nil {
			return err
		}
		second := newWalk(func(b block) error {
			for _, message := range b.messages {
				_ = w.Commit(message.Data) // Close reports a failure to write.
			}
			return nil
		})
		if err = second.run(ctx, numbers); err != nil {
			_ = second.close() // Its visit never fails.
		}
		if second.chain.hash != end.Hash {
			return fmt.Errorf("a second reading of the folder ended elsewhere: %v", err)
		}
		if err := w.Close(nil); err != nil {
			return err
		}
		head = end
		return loss
	})
	return head, err
}
