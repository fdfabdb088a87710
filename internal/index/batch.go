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

// batchSorter commits a large batch in key order: Pebble then inserts each row near
// the last, instead of searching its memtable from the top. Its buffers are reused.
type batchSorter struct {
	// tables has the rows by their first byte. Those of many tables come sorted.
	tables [128][]batchRow
}

// batchRow holds no pointer, which makes it cheap to move.
type batchRow struct {
	start, keyLength, valueStart, valueLength uint32
	deletes                                   bool
}

func (s *batchSorter) commit(db *pebble.DB, batch *pebble.Batch) error {
	if batch.Count() < sortedBatchRows {
		return batch.Commit(pebble.NoSync)
	}
	data := batch.Repr()
	for reader := batch.Reader(); ; {
		kind, key, value, more, err := reader.Next()
		if err != nil {
			return err
		}
		if !more {
			break
		}
		// A row's value ends where the next row begins, and its key is a slice of data.
		start, valueStart := cap(data)-cap(key), len(data)-len(reader)-len(value)
		row := batchRow{uint32(start), uint32(len(key)), uint32(valueStart), uint32(len(value)), kind != pebble.InternalKeyKindSet}
		s.tables[key[0]] = append(s.tables[key[0]], row)
	}
	keyOf := func(r batchRow) []byte { return data[r.start : r.start+r.keyLength] }
	sorted := db.NewBatchWithSize(batch.Len())
	for table, rows := range s.tables {
		// Of two writes to one key, the later must stay later.
		slices.SortFunc(rows, func(a, b batchRow) int { return cmp.Or(bytes.Compare(keyOf(a), keyOf(b)), int(a.start)-int(b.start)) })
		for _, r := range rows {
			// Neither can fail: the rows fitted a batch before.
			if r.deletes {
				_ = sorted.Delete(keyOf(r), nil)
			} else {
				_ = sorted.Set(keyOf(r), data[r.valueStart:r.valueStart+r.valueLength], nil)
			}
		}
		s.tables[table] = rows[:0]
	}
	return errors.Join(sorted.Commit(pebble.NoSync), sorted.Close())
}
