package index

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/partledger/partledger/events"
)

// An index holds every event's bytes and every commit's head, so it is a second
// copy of the log. An index that is damaged or has an older layout therefore
// stays on disk, beside the current one, until that has read the whole log.

// rebuildBytes is about how much one call of CommitsAfter returns.
const rebuildBytes = 1 << 20

// CommitsAfter rebuilds some of the commits that follow head, up to commit
// number last, and checks them against the hash chain. It returns none at the
// index's end. With an error it returns the commits before the failure.
func (ix *Index) CommitsAfter(head events.Head, last uint64) (commits []*events.Commit, err error) {
	everything := View{ix: ix, reader: ix.db, position: maxPosition}
	err = everything.withCommits(func(it *iterator) error {
		return everything.withEntries(func(stored *entries) error {
			size := 0
			for ok := it.SeekGE(newKey(tableCommit).position(head.Position + 1)); ok && head.Commits < last && size < rebuildBytes; ok = it.Next() {
				row := readCommit(it)
				var eventJSON [][]byte
				for _, s := range row.stretches(nil) {
					stored.scan(s, false, func(entry *Entry) bool {
						eventJSON = append(eventJSON, slices.Clone(entry.Raw))
						return true
					})
				}
				commit, err := head.Rebuild(row.head, eventJSON)
				if err != nil {
					return err
				}
				commits, head, size = append(commits, commit), commit.Head, size+len(commit.Data)
			}
			return nil
		})
	})
	return commits, err
}

// Copy is an index of any layout, perhaps damaged, that is open only to have its commits read.
type Copy struct {
	ix *Index
	// failure is why the copy could not be opened.
	failure error
}

// OpenCopies opens every index under dir. None of them may be open already.
func OpenCopies(dir string) (copies []*Copy, err error) {
	folders, err := indexFolders(dir)
	for _, folder := range folders {
		copies = append(copies, openCopy(folder))
	}
	return copies, err
}

func openCopy(folder string) *Copy {
	options := pebbleOptions(slog.New(slog.DiscardHandler))
	options.ReadOnly, options.DisableConsistencyCheck, options.DisableTableStats = true, true, true
	// By default Pebble panics. The read that met the damage returns it anyway.
	options.EventListener = &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}}
	db, err := pebble.Open(folder, options)
	return &Copy{&Index{db: db}, err}
}

// CommitsAfter is [Index.CommitsAfter].
func (c *Copy) CommitsAfter(head events.Head, last uint64) ([]*events.Commit, error) {
	if c.failure != nil {
		return nil, c.failure
	}
	return c.ix.CommitsAfter(head, last)
}

// Close closes the copy, which has nothing to save.
func (c *Copy) Close() {
	if c.failure == nil {
		_ = c.ix.db.Close()
	}
}

func indexFolders(dir string) (folders []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	return folders, err
}

// SetAside has the next [Open] of dir begin with an empty index, and keeps the present one as a copy.
func SetAside(dir string) error {
	current := filepath.Join(dir, layoutVersion)
	err := os.Rename(current, current+".damaged-"+events.NewID())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// RemoveOldCopies deletes the other indexes in this one's folder. Call it only
// once the index has caught up, and [Index.CheckCaughtUp] has passed.
func (ix *Index) RemoveOldCopies() error {
	folders, err := indexFolders(ix.dir)
	folders = slices.DeleteFunc(folders, func(folder string) bool { return filepath.Base(folder) == layoutVersion })
	// The file of the furthest commit can lag or be lost, so each copy is asked too.
	for _, folder := range folders {
		old := openCopy(folder)
		further, _ := old.CommitsAfter(ix.Head(), ix.Head().Commits+1) // What cannot be read cannot be saved either.
		if old.Close(); len(further) > 0 {
			return fmt.Errorf("%w: it ends at commit %d, but the index in %s goes further", events.ErrChain, ix.Head().Commits, folder)
		}
	}
	if err != nil || len(folders) == 0 {
		return err
	}
	if err := ix.saving.flush(ix.db); err != nil {
		return err
	}
	for _, folder := range folders {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}
