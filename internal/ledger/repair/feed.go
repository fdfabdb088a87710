package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/projections"
)

// maxEntriesPerBlock is generous, since no entry of the feed is as short as 128 bytes.
const maxEntriesPerBlock = streamfile.BlockBytes / 128

// mendFeed fills the feed's holes from the log. Each entry gets its old sequence
// back, so the feed's consumers go on from where they were. The projector
// appends whatever is missing at the end.
func (f Folder) mendFeed(ctx context.Context, stream streamfile.Stream, numbers []int) error {
	var checkpoint projections.Checkpoint
	var last uint64
	// One reading of the log, begun at the first hole, serves them all.
	var remake func() (streamfile.Message, error, bool)
	for i, number := range numbers {
		stored, _, err := readBlock(stream, number)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		var mended []streamfile.Message
		for _, entry := range stored.Messages {
			if entry.Removed() {
				mended = append(mended, entry)
				continue
			}
			if last == 0 {
				// Earlier entries may have expired or been lost. To bring back some expired ones does no harm.
				last = entry.Sequence - min(entry.Sequence, maxEntriesPerBlock*uint64(i+1))
			}
			for last+1 < entry.Sequence {
				if remake == nil {
					var stop func()
					remake, stop = iter.Pull2(f.entriesAfter(ctx, checkpoint))
					defer stop()
				}
				made, err, _ := remake()
				if err != nil {
					return err
				}
				if made.Time = entry.Time; made.Sequence > last {
					mended, last = append(mended, made), made.Sequence
				}
			}
			if carried, ok := projections.FeedCheckpoint(entry.Sequence, entry.Headers); ok {
				checkpoint = carried
			}
			mended, last = append(mended, entry), entry.Sequence
		}
		if stored.Damaged || len(mended) > len(stored.Messages) {
			if err := stream.Write(number, mended, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// entriesAfter makes the feed's entries again, by counting on from a checkpoint.
func (f Folder) entriesAfter(ctx context.Context, from projections.Checkpoint) iter.Seq2[streamfile.Message, error] {
	return func(yield func(streamfile.Message, error) bool) {
		head, sequence, prefix := from.After, from.Sequence, projections.Feed.Prefix(f.Namespace)
		for data, err := range f.commitsAfter(head.Commits) {
			var commit *events.Commit
			if err = cmp.Or(err, ctx.Err()); err == nil {
				commit, err = head.Next(data)
			}
			if err != nil {
				yield(streamfile.Message{}, err)
				return
			}
			head = commit.Head
			for _, event := range commit.Events {
				if event.Position <= from.Position {
					continue
				}
				for _, change := range projections.Feed.Changes(nil, commit.Ledger, event) {
					if sequence++; !yield(streamfile.Message{Sequence: sequence, Subject: []byte(prefix + change.Key), Data: change.Value}, nil) {
						return
					}
				}
			}
		}
		yield(streamfile.Message{}, fmt.Errorf("the feed is longer than the %d entries that the log gives", sequence))
	}
}

// commitsAfter reads the log's files.
func (f Folder) commitsAfter(commits uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		numbers, err := f.Log.Blocks()
		for i := 0; i < len(numbers) && err == nil; i++ {
			var stored *streamfile.Block
			stored, _, err = readBlock(*f.Log, numbers[i])
			for _, message := range stored.Messages {
				if message.Sequence > commits && !yield(message.Data, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}
