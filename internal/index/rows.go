package index

import (
	"bytes"
)

// rows steps through versioned keys, standing on each one's newest row that
// the view sees. Errors surface when its iterator is closed.
type rows struct {
	it      *iterator
	asOf    uint64
	scratch key
}

func (v View) withRows(prefix key, use func(*rows) error) error {
	return v.withRowsIn(prefix, prefix.end(), use)
}

func (v View) withRowsIn(lower, upper key, use func(*rows) error) error {
	return v.iterate(lower, upper, func(it *iterator) error {
		return use(&rows{it: it, asOf: v.position})
	})
}

// key is the current key without its version.
func (r *rows) key() []byte {
	prefix, _ := splitVersion(r.it.Key())
	return prefix
}

// present reports whether the current row is more than a mark of absence,
// without loading its value.
func (r *rows) present() bool {
	value := r.it.LazyValue()
	return value.Len() > 0
}

// seek moves to the first key at or after target.
func (r *rows) seek(target []byte) bool { return r.it.SeekGE(target) && r.settle() }

// seekAfter moves to the first key under prefix, or the first past a mark.
func (r *rows) seekAfter(prefix key, mark []byte) bool {
	if mark == nil {
		return r.seek(prefix)
	}
	return r.seek(append(append(prefix.fork(), mark...), textEnd))
}

// isOfThePresent reports whether the current row is in a table whose keys have no older rows to pass over.
func (r *rows) isOfThePresent() bool {
	_, written := splitVersion(r.it.Key())
	return written == 0
}

// next moves to the following key.
func (r *rows) next() bool {
	if r.isOfThePresent() {
		return r.it.Next()
	}
	return r.it.NextPrefix() && r.settle()
}

// settle passes over rows written after the view's position.
func (r *rows) settle() bool {
	// A step costs a fraction of a seek, and most keys have few versions.
	const stepsBeforeSeek = 8
	for steps := 0; ; steps++ {
		prefix, written := splitVersion(r.it.Key())
		if written <= r.asOf {
			return true
		}
		if steps < stepsBeforeSeek {
			if !r.it.Next() {
				return false
			}
			continue
		}
		r.scratch, steps = append(r.scratch[:0], prefix...).at(r.asOf), 0
		if !r.it.SeekGE(r.scratch) {
			return false
		}
	}
}

// seekBefore moves to the last key before target.
func (r *rows) seekBefore(target []byte) bool {
	for r.it.SeekLT(target) {
		// Going backwards meets a key's oldest row first.
		prefix, oldest := splitVersion(r.it.Key())
		r.scratch = append(r.scratch[:0], prefix...)
		if oldest <= r.asOf {
			return r.it.SeekGE(r.scratch.at(r.asOf))
		}
		target = bytes.Clone(r.scratch)
	}
	return false
}
