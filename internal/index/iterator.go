package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// ErrRead marks a read that the index could not finish. It says nothing about
// the question, which may be asked again.
var ErrRead = errors.New("the index could not be read")

func readError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrRead, err)
}

// rowsPerStep is how many moves of an iterator cost about as much as opening one.
const rowsPerStep = 32

// WithSteps returns a view that calls step for every few microseconds of
// reading. The function may count the work, pause it, or end it with an error,
// which the read then returns wrapped in [ErrRead]. The view's own step function still applies.
func (v View) WithSteps(step func() error) View {
	if earlier := v.step; earlier != nil {
		v.step = func() error { return cmp.Or(earlier(), step()) }
	} else {
		v.step = step
	}
	return v
}

// WithContext returns a view whose reads stop when ctx ends.
func (v View) WithContext(ctx context.Context) View { return v.WithSteps(ctx.Err) }

// Step counts one step of work. A long loop that reads no rows calls it itself.
func (v View) Step() error {
	if v.step == nil {
		return nil
	}
	return readError(v.step())
}

// iterate lends use an iterator over [lower, upper).
func (v View) iterate(lower, upper key, use func(*iterator) error) error {
	it, err := v.open(lower, upper)
	if err != nil {
		return err
	}
	err = use(it)
	// Whatever use concluded from rows that ended early is void.
	return cmp.Or(it.close(), err)
}

func (v View) open(lower, upper key) (*iterator, error) {
	if err := v.Step(); err != nil {
		return nil, err
	}
	inner, err := v.reader.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return nil, readError(err)
	}
	return &iterator{Iterator: inner, step: v.step}, nil
}

// close returns why the rows ended early, if they did. A nil iterator was never opened.
func (it *iterator) close() error {
	if it == nil {
		return nil
	}
	return readError(errors.Join(it.stopped, it.Close()))
}

// iterator is a Pebble iterator that runs out of rows once its view's step
// function fails, or Pebble does.
type iterator struct {
	*pebble.Iterator
	step    func() error
	moves   uint
	stopped error
}

func (it *iterator) mayMove() bool {
	if it.moves++; it.step != nil && it.moves%rowsPerStep == 0 && it.stopped == nil {
		it.stopped = it.step()
	}
	return it.stopped == nil
}

// moved keeps Pebble's error, which its next seek would clear.
func (it *iterator) moved(valid bool) bool {
	if !valid {
		it.stopped = it.Error()
	}
	return valid
}

func (it *iterator) Valid() bool          { return it.stopped == nil && it.Iterator.Valid() }
func (it *iterator) First() bool          { return it.mayMove() && it.moved(it.Iterator.First()) }
func (it *iterator) Last() bool           { return it.mayMove() && it.moved(it.Iterator.Last()) }
func (it *iterator) Next() bool           { return it.mayMove() && it.moved(it.Iterator.Next()) }
func (it *iterator) Prev() bool           { return it.mayMove() && it.moved(it.Iterator.Prev()) }
func (it *iterator) NextPrefix() bool     { return it.mayMove() && it.moved(it.Iterator.NextPrefix()) }
func (it *iterator) SeekGE(k []byte) bool { return it.mayMove() && it.moved(it.Iterator.SeekGE(k)) }
func (it *iterator) SeekLT(k []byte) bool { return it.mayMove() && it.moved(it.Iterator.SeekLT(k)) }
func (it *iterator) SeekPrefixGE(k []byte) bool {
	return it.mayMove() && it.moved(it.Iterator.SeekPrefixGE(k))
}
