package index

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/partledger/partledger/events"
)

// furthestCommit remembers the furthest commit ever applied, in a file beside
// the index. A crash takes the index's newest rows, so without it a log that
// lost acknowledged commits at the same time would look whole. The file is not
// synced: it may lag behind the log, but never leads it.
type furthestCommit struct {
	file    *os.File // nil for an index in memory
	commits uint64
	hash    string
}

const furthestFile = "furthest-commit"

func (f *furthestCommit) encode() []byte {
	line := fmt.Appendf(nil, "%20d %64s\n", f.commits, f.hash)
	return fmt.Appendf(line, "%08x\n", crc32.ChecksumIEEE(line))
}

// readFurthest takes a missing or damaged file for one that lags. Earlier releases wrote no checksum.
func readFurthest(dir string) *furthestCommit {
	f := new(furthestCommit)
	content, _ := os.ReadFile(filepath.Join(dir, furthestFile))
	if _, err := fmt.Fscan(bytes.NewReader(content), &f.commits, &f.hash); err != nil || !bytes.HasPrefix(f.encode(), content) {
		return new(furthestCommit)
	}
	return f
}

// FurthestCommit is the number of the last commit known to have been applied to the index under dir.
func FurthestCommit(dir string) uint64 { return readFurthest(dir).commits }

func openFurthest(dir string) (f *furthestCommit, err error) {
	if dir == "" {
		return new(furthestCommit), nil
	}
	f = readFurthest(dir)
	f.file, err = os.OpenFile(filepath.Join(dir, furthestFile), os.O_RDWR|os.O_CREATE, 0o600)
	return f, err
}

// check refuses a commit that takes the place of the one remembered.
func (f *furthestCommit) check(head events.Head) error {
	if head.Commits == f.commits && head.Hash != f.hash {
		return fmt.Errorf("%w: commit %d has hash %s, but this server has applied another with hash %s",
			events.ErrChain, head.Commits, head.Hash, f.hash)
	}
	return nil
}

func (f *furthestCommit) record(head events.Head) error {
	if f.file == nil || head.Commits <= f.commits {
		return nil
	}
	f.commits, f.hash = head.Commits, head.Hash
	_, err := f.file.WriteAt(f.encode(), 0)
	return err
}

func (f *furthestCommit) close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

// CheckCaughtUp fails if the index, having applied the whole log, is short of
// where it has been before: the log has lost commits. Only the applier calls it.
func (ix *Index) CheckCaughtUp() error {
	if have := ix.Head().Commits; have < ix.furthest.commits {
		return fmt.Errorf("%w: it ends at commit %d, but this server has applied commit %d", events.ErrChain, have, ix.furthest.commits)
	}
	return nil
}
