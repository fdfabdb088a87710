package index

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/partledger/partledger/events"
)

// witness remembers the furthest commit ever applied. A crash takes the
// index's newest rows, so without it a log that lost acknowledged commits at
// the same time would look whole. It is not synced: it may lag, never lead.
type witness struct {
	file    *os.File // nil for an index in memory
	commits uint64
	hash    string
}

const witnessLayout = "%20d %64s\n"

func openWitness(dir string) (*witness, error) {
	if dir == "" {
		return new(witness), nil
	}
	file, err := os.OpenFile(filepath.Join(dir, "furthest-commit"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &witness{file: file}
	if _, err := fmt.Fscan(file, &w.commits, &w.hash); err != nil {
		w.commits, w.hash = 0, ""
	}
	return w, nil
}

// observe refuses a commit that takes the place of the one remembered.
func (w *witness) observe(head events.Head) error {
	if head.Commits == w.commits && head.Hash != w.hash {
		return fmt.Errorf("%w: commit %d has hash %s, but this server has applied another with hash %s",
			events.ErrChain, head.Commits, head.Hash, w.hash)
	}
	return nil
}

func (w *witness) record(head events.Head) error {
	if w.file == nil || head.Commits <= w.commits {
		return nil
	}
	w.commits, w.hash = head.Commits, head.Hash
	_, err := w.file.WriteAt(fmt.Appendf(nil, witnessLayout, w.commits, w.hash), 0)
	return err
}

func (w *witness) close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}

// CheckCaughtUp fails if the index, having applied the whole log, is short of
// where it has been before: the log has lost commits. Only the applier calls it.
func (ix *Index) CheckCaughtUp() error {
	if have := ix.Head().Commits; have < ix.witness.commits {
		return fmt.Errorf("%w: it ends at commit %d, but this server has applied commit %d; restore the log from a backup, "+
			"or delete the index folder to accept the loss", events.ErrChain, have, ix.witness.commits)
	}
	return nil
}
