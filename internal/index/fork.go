package index

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"
)

// Fork starts a Tx at the head that can never be committed, for asking what
// some events would do. Any number may be open while the index moves on, and
// none of them sees it move. Its reads stop when ctx ends. [Tx.Abort] ends it.
func (ix *Index) Fork(ctx context.Context) (*Tx, error) {
	batch := ix.db.NewIndexedBatch()
	root, err := batch.NewIter(nil)
	if err != nil {
		return nil, errors.Join(readError(err), batch.Close())
	}
	tx := ix.begin(batch)
	tx.snapshot, tx.reader, tx.seen, tx.step = root, snapshotReader{root}, map[string]struct{}{}, ctx.Err

	// The rows may be a commit ahead of what the index has announced.
	head, err := tx.View().lastHead()
	if err == nil {
		err = ix.WaitFor(ctx, head.Position)
	}
	if err != nil {
		tx.Abort()
		return nil, err
	}
	tx.base, tx.position, tx.now = head.Position, head.Position, head.Time
	return tx, nil
}

// snapshotReader reads a growing batch over the rows that an iterator saw when
// it was opened. Pebble has no batches on snapshots, but a clone keeps its original's rows.
type snapshotReader struct{ root *pebble.Iterator }

func (r snapshotReader) NewIter(options *pebble.IterOptions) (*pebble.Iterator, error) {
	return r.root.Clone(pebble.CloneOptions{IterOptions: options, RefreshBatchView: true})
}

func (r snapshotReader) Get(k []byte) ([]byte, io.Closer, error) {
	it, err := r.NewIter(&pebble.IterOptions{})
	if err != nil {
		return nil, nil, err
	}
	if it.SeekPrefixGE(k) && bytes.Equal(it.Key(), k) {
		return it.Value(), it, nil
	}
	if err := it.Close(); err != nil {
		return nil, nil, err
	}
	return nil, nil, pebble.ErrNotFound
}
