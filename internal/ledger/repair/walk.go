package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/streamfile"
)

// source is an index or a series of backups: somewhere to find commits that the log has lost.
type source interface {
	CommitsAfter(head events.Head, last uint64) ([]*events.Commit, error)
}

// block is one file of the log as it should be.
type block struct {
	number   int
	messages []streamfile.Message
	bytes    int
	// changed says that the file is not like that now, and last that no block follows.
	changed, last bool
}

// walk goes through the whole log, and fills its gaps from the sources. A sound
// message never leaves its block, so each block can be replaced by itself, and
// a crash between two replacements loses nothing.
type walk struct {
	log     *streamfile.Stream
	sources []source
	// applied is the number of a commit that the log is known to have held.
	applied uint64
	visit   func(block) error

	chain chain
	// open is the block that has yet to be visited.
	open block
	// unused is the files that hold no sound message.
	unused []int
	// taken counts the commits that came from the sources.
	taken int
}

// run visits the blocks in order. If it fails, the open block is incomplete, and has not been visited.
func (w *walk) run(ctx context.Context, numbers []int) error {
	if err := w.readBlocks(ctx, numbers); err != nil {
		return err
	}
	if err := w.fill(ctx, math.MaxUint64, math.MaxInt); err != nil {
		return err
	}
	w.open.last = true
	return w.close()
}

func (w *walk) readBlocks(ctx context.Context, numbers []int) error {
	for i, number := range numbers {
		content, err := readFromDisk(w.log.Path(number))
		if err != nil && !isBadSector(err) {
			return err
		}
		stored := w.log.Decode(number, content)
		stored.Correct()
		messages, changed := stored.Messages, stored.Damaged || err != nil
		if i == len(numbers)-1 && isTorn(stored, w.chain.commits, w.applied) {
			messages, changed = messages[:stored.Intact], false // NATS drops the rest by itself.
		}
		if len(messages) == 0 {
			w.unused, w.open.changed = append(w.unused, number), w.open.changed || changed
			continue
		}
		// What is missing before this block goes into the one before it, and into the free numbers between them.
		if number > 1 {
			if err := w.fill(ctx, messages[0].Sequence-1, number-1); err != nil {
				return err
			}
		}
		if err := cmp.Or(ctx.Err(), w.begin(number)); err != nil {
			return err
		}
		w.open.changed = changed
		for _, message := range messages {
			if err := w.fill(ctx, message.Sequence-1, number); err != nil {
				return err
			}
			if err := w.add(message); err != nil {
				return err
			}
		}
	}
	return nil
}

// isTorn reports whether the damage in the last block is a write that was never acknowledged.
func isTorn(last *streamfile.Block, commitsBefore, applied uint64) bool {
	if last.Intact > 0 {
		commitsBefore = last.Messages[last.Intact-1].Sequence
	}
	return last.Torn() && commitsBefore >= applied
}

// fill takes commits from the sources up to commit number last, or up to their
// end if last is the largest number. It begins no block past maxBlock.
func (w *walk) fill(ctx context.Context, last uint64, maxBlock int) error {
	for w.chain.commits < last {
		commits, cause := w.fetch(last)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case len(commits) > 0:
		case last != math.MaxUint64:
			return w.lost(last, cause)
		case w.chain.commits < w.applied:
			return w.lost(w.applied, cause)
		default:
			return nil
		}
		for _, commit := range commits {
			if w.open.number == 0 || w.open.bytes >= streamfile.BlockBytes && w.open.number < maxBlock {
				if err := w.begin(w.open.number + 1); err != nil {
					return err
				}
			}
			w.open.changed, w.taken = true, w.taken+1
			if err := w.add(streamfile.Message{Sequence: commit.Head.Commits, Time: commit.Head.Time.UnixNano(), Data: commit.Data}); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetch returns the next commits from the first source that has any, or else why none has.
func (w *walk) fetch(last uint64) ([]*events.Commit, error) {
	head, failures := w.chain.head()
	if failures != nil {
		return nil, failures
	}
	for _, source := range w.sources {
		commits, err := source.CommitsAfter(head, last)
		if len(commits) > 0 {
			return commits, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

func (w *walk) lost(last uint64, cause error) error {
	if cause == nil {
		cause = errors.New("it does not reach that far")
	}
	return fmt.Errorf("%w: it has lost commits %d to %d, and the index cannot supply them: %v", events.ErrChain, w.chain.commits+1, last, cause)
}

func (w *walk) add(message streamfile.Message) error {
	if err := w.chain.add(message); err != nil {
		return fmt.Errorf("%w: %v", events.ErrChain, err)
	}
	w.open.messages, w.open.bytes = append(w.open.messages, message), w.open.bytes+len(message.Data)
	return nil
}

func (w *walk) begin(number int) error {
	err := w.close()
	w.open = block{number: number}
	return err
}

func (w *walk) close() error {
	if len(w.open.messages) == 0 {
		return nil
	}
	return w.visit(w.open)
}
