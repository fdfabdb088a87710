package index

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// batchReader reads a Tx's rows over the database. A batch that can be read costs
// more to write, and most are never read, so it becomes one only when it first is.
type batchReader struct{ tx *Tx }

func (r batchReader) readable() (reader, error) {
	tx := r.tx
	if tx.batch.Empty() {
		return tx.ix.db, nil
	}
	if plain := tx.batch; !plain.Indexed() {
		tx.batch = tx.ix.db.NewIndexedBatch()
		return tx.batch, errors.Join(tx.batch.Apply(plain, nil), plain.Close())
	}
	return tx.batch, nil
}

func (r batchReader) Get(k []byte) ([]byte, io.Closer, error) {
	rows, err := r.readable()
	if err != nil {
		return nil, nil, err
	}
	return rows.Get(k)
}

func (r batchReader) NewIter(options *pebble.IterOptions) (*pebble.Iterator, error) {
	rows, err := r.readable()
	if err != nil {
		return nil, err
	}
	return rows.NewIter(options)
}

// Below this many rows, sorting a batch costs more than it saves.
const sortedBatchRows = 512

// commitBatch commits a large batch in key order: Pebble then inserts each row
// near the last, instead of searching its memtable from the top.
func commitBatch(db *pebble.DB, batch *pebble.Batch) error {
	if batch.Count() < sortedBatchRows {
		return batch.Commit(pebble.NoSync)
	}
	type row struct {
		key, value []byte
		order      int32 // of two writes to one key, the later must stay later
		deletes    bool
	}
	rows := make([]row, 0, batch.Count())
	for reader := batch.Reader(); ; {
		kind, key, value, more, err := reader.Next()
		if err != nil {
			return err
		}
		if !more {
			break
		}
		rows = append(rows, row{key, value, int32(len(rows)), kind != pebble.InternalKeyKindSet})
	}
	slices.SortFunc(rows, func(a, b row) int {
		if order := bytes.Compare(a.key, b.key); order != 0 {
			return order
		}
		return cmp.Compare(a.order, b.order)
	})
	sorted := db.NewBatchWithSize(batch.Len())
	for _, r := range rows {
		// Neither can fail: the rows fitted a batch before.
		if r.deletes {
			_ = sorted.Delete(r.key, nil)
		} else {
			_ = sorted.Set(r.key, r.value, nil)
		}
	}
	return errors.Join(sorted.Commit(pebble.NoSync), sorted.Close())
}
