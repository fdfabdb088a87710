package index

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/partledger/partledger/events"
)

const maxPosition = 1<<(7*positionWidth) - 2

// View is the ledger at one moment. It is a small value that holds no resource.
type View struct {
	ix       *Index
	reader   reader
	tx       *Tx // set while the view includes uncommitted events
	position uint64
	now      time.Time
	step     func() error
}

// reader is the database, or a batch over it.
type reader interface {
	Get(key []byte) ([]byte, io.Closer, error)
	NewIter(*pebble.IterOptions) (*pebble.Iterator, error)
}

// committed is the last position that the view shares with the index. The
// events after it are those of its Tx, so no cache of the index may hold them.
func (v View) committed() uint64 {
	if v.tx != nil {
		return min(v.position, v.tx.base)
	}
	return v.position
}

// Visit receives one item of a list, and returns false to stop. Both slices
// are valid only during the call. Passing mark back continues after the item.
type Visit func(mark, item []byte) bool

// Current is the view of all that has been applied.
func (ix *Index) Current() View {
	head := ix.Head()
	return ix.At(head.Position, laterOf(time.Now().UTC(), head.Time))
}

// At is the view as of an applied position, with the clock at now.
func (ix *Index) At(position uint64, now time.Time) View {
	return View{ix: ix, reader: ix.db, position: position, now: now}
}

// Position is the last event that the view shows.
func (v View) Position() uint64 { return v.position }

// Now is the view's clock, which says what windows have ended.
func (v View) Now() time.Time { return v.now }

// Rewind is the view as of an earlier position, with the clock at now.
func (v View) Rewind(position uint64, now time.Time) View {
	v.position, v.now = position, now
	return v
}

// AsOfPosition is the view just after an event, with the clock at that event's time.
func (v View) AsOfPosition(position uint64) (View, error) {
	if position > v.position {
		return v, events.Malformed("as_of: position %d is in the future; the ledger is at %d", position, v.position)
	}
	v.position = position
	head, err := v.Head()
	v.now = head.Time
	return v, err
}

// AsOfTime is the view at a past time.
func (v View) AsOfTime(t time.Time) (View, error) {
	if t.After(laterOf(v.now, v.ix.Head().Time)) {
		return v, events.Malformed("as_of: %s is in the future", t.Format(time.RFC3339Nano))
	}
	position, err := v.PositionAt(t)
	return v.Rewind(position, t), err
}

// PositionAt is the position of the last event at or before t.
func (v View) PositionAt(t time.Time) (position uint64, err error) {
	err = v.iterate(newKey(tableTime), newKey(tableTime).time(t).end(), func(it *iterator) error {
		if it.Last() {
			position = min(trailingPosition(it.Key()), v.position)
		}
		return nil
	})
	return position, err
}

// get reads an unversioned key; nil means absent.
func (v View) get(k key) ([]byte, error) {
	if err := v.Step(); err != nil {
		return nil, err
	}
	value, closer, err := v.reader.Get(k)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, readError(err)
	}
	return bytes.Clone(value), readError(closer.Close())
}

// getPosition reads an unversioned key whose value is a position; 0 means
// absent, or not yet.
func (v View) getPosition(k key) (uint64, error) {
	value, err := v.get(k)
	if position := readNumber(value); position <= v.position {
		return position, err
	}
	return 0, err
}

// getVersioned reads a versioned key as the view sees it, with the position
// that wrote it. An empty value means absent or gone.
func (v View) getVersioned(k key) (value []byte, written uint64, err error) {
	err = v.iterate(nil, nil, func(it *iterator) error {
		if it.SeekPrefixGE(k.at(v.position)) {
			_, written = splitVersion(it.Key())
			value = bytes.Clone(it.Value())
		}
		return nil
	})
	return value, written, err
}

// scanVersioned visits, in order, the versioned keys that begin with prefix
// and are present in the view. A mark is the rest of the key.
func (v View) scanVersioned(prefix key, after []byte, visit Visit) error {
	return v.withRows(prefix, func(r *rows) error {
		for ok := r.seekAfter(prefix, after); ok; ok = r.next() {
			if r.present() && !visit(r.key()[len(prefix):], r.it.Value()) {
				break
			}
		}
		return nil
	})
}

func laterOf(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
