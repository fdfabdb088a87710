package index

import (
	"time"

	"github.com/partledger/partledger/partition"
)

// mostDeletedSkipped bounds the search for a value's last live window, which happens in the writer's turn.
const mostDeletedSkipped = 1000

// fileByValue notes whether the partition in tx.encoded is live, under each value
// of a list or set that no other table puts first.
func (tx *Tx) fileByValue(a *Artifact, live bool) {
	for i := 1; i < len(a.layout)-1; i++ {
		if !a.layout[i].filedByValue {
			continue
		}
		k := append(tx.key(tableByValue).position(a.space).digits(uint64(i), rankWidth), a.layout.value(tx.encoded, i)...)
		var mark []byte
		if live {
			mark = []byte{1}
		}
		tx.set(append(k, tx.encoded...).at(tx.position), mark)
	}
}

// LastLive reports whether a value of a text key has a live version and, if the
// artifact has a time key, when the last window that has one begins. It takes a
// few seeks. Where it cannot tell in those, it errs towards a later window.
func (v View) LastLive(a *Artifact, dimension int, text string) (start time.Time, live bool, err error) {
	value := a.layout[dimension].appendText(nil, text)
	var prefix key
	switch {
	case dimension == 0:
		prefix = a.rowPrefix(tableLandings)
	case dimension == len(a.layout)-1:
		prefix = a.rowPrefix(tableByLastKey)
	case a.layout[dimension].filedByValue:
		prefix = a.rowPrefix(tableByValue).digits(uint64(dimension), rankWidth)
	default: // The key was a string key when its versions landed.
		seen, _, err := v.getVersioned(append(a.seenPrefix(nil, dimension), value...))
		if len(seen) == 0 {
			return start, false, err
		}
		prefix, value = a.rowPrefix(tableLandings), nil
	}
	prefix = append(prefix, value...)
	err = v.withLatest(a, func(l *latestReader) error {
		return v.withRows(prefix, func(r *rows) error {
			isLive := r.present
			if l.lastKey = value; prefix[0] == tableByLastKey {
				isLive = func() bool { return l.position(r.key()[len(prefix):], r.it.Value()) > 0 }
			}
			before := prefix.end()
			for skipped := 0; !live && r.seekBefore(before); skipped++ {
				before = append(before[:0], r.key()...)
				if live = isLive() || skipped == mostDeletedSkipped; live && a.layout[0].isTime {
					start = readTime(before[len(prefix):])
				}
			}
			return nil
		})
	})
	return start, live, err
}

// SeenValues visits, in the order in which they are stored, the values of a text key that have ever landed.
func (v View) SeenValues(a *Artifact, dimension int, visit func(text string) bool) error {
	return v.scanVersioned(a.seenPrefix(nil, dimension), nil, func(_, row []byte) bool {
		stored := fields(row)
		return visit(string(stored.field()))
	})
}

// SetUsers returns the artifacts that have a dynamic key on a set.
func (v View) SetUsers(set string) (users []*Artifact, err error) {
	err = v.scanVersioned(newKey(tableSetUser).text(set), nil, func(mark, _ []byte) bool {
		if a := v.FindArtifact(readText(mark)); a.Uses(set) {
			users = append(users, a)
		}
		return true
	})
	return users, err
}

// Uses reports whether the artifact has a dynamic key on a set.
func (a *Artifact) Uses(set string) bool {
	for _, spec := range a.Keys {
		if spec.Kind == partition.Dynamic && spec.Set == set {
			return true
		}
	}
	return false
}

// HasSets reports whether the artifact has a dynamic key.
func (a *Artifact) HasSets() bool {
	for _, spec := range a.Keys {
		if spec.Kind == partition.Dynamic {
			return true
		}
	}
	return false
}
