package repair

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/internal/nats/streamfile"
)

var errChecksum = errors.New("a checksum fails")

func (p Part) isBucket() bool { return p == Latest || p == Schemas }

// repairCompanion mends a stream other than the log, if it is suspected or NATS would cut it short by starting.
func (f Folder) repairCompanion(ctx context.Context, part Part, stream streamfile.Stream) error {
	numbers, err := stream.Blocks()
	if err != nil {
		return err
	}
	suspect := string(part) + suspectSuffix
	if !f.hasNote(suspect) {
		cause := f.checkAtStart(ctx, part, stream, numbers)
		if cause == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if err := f.Suspect(part, cause); err != nil {
			return err
		}
		f.Logger.Warn("a stream is damaged", "stream", stream.Name, "cause", cause)
	}
	outcome := "nothing is lost"
	switch part {
	case Tokens:
		err = mendTokens(stream)
	case Feed:
		// The lost entries come from the log, which the same disk may have damaged too.
		if !f.hasNote(outsideNote) {
			err = f.mendLog(ctx)
		}
		if err == nil {
			err = f.mendFeed(ctx, stream, numbers)
		}
	default:
		var corrected bool
		// A bucket is also made again if it looks sound, since then NATS has cut the damage off.
		if corrected, err = dropDamage(ctx, stream, numbers); err == nil && !corrected {
			if outcome = "anything that could not be read is lost"; part.isBucket() {
				outcome, err = "it is being made again from the log", stream.Delete()
			}
		}
	}
	if err != nil {
		return err
	}
	f.Logger.Warn("the stream is mended; check the disk", "stream", stream.Name, "outcome", outcome)
	return errors.Join(f.writeNote(string(part)+mendedSuffix, outcome), f.removeNote(suspect))
}

// checkAtStart returns any damage in the blocks that NATS is about to read: all of them after
// a crash, and otherwise the newest. It leaves a write that a crash cut short to NATS.
func (f Folder) checkAtStart(ctx context.Context, part Part, stream streamfile.Stream, numbers []int) error {
	if part == Tokens {
		return readTokens(stream).damage
	}
	crashed := !stream.Summarized()
	// A damaged sequence can make NATS run out of memory as it loads a block, so a bucket may be
	// the cause of a crash even if it was idle. The leases show any crash, as they are never idle.
	if mayBeCause := part.isBucket() && !f.Companions[Leases].Summarized(); !crashed && !mayBeCause {
		numbers = numbers[max(len(numbers)-2, 0):] // The very last may be empty.
	}
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for i, number := range numbers {
		checks.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			content, err := os.ReadFile(stream.Path(number))
			stored := stream.Decode(number, content)
			stored.Correct()
			if torn := crashed && i == len(numbers)-1 && stored.Torn(); stored.Damaged && !torn || isBadSector(err) {
				return fmt.Errorf("%s: %w", stream.Path(number), errChecksum)
			}
			return nil // NATS reports a file that cannot be opened.
		})
	}
	return checks.Wait()
}

// readBlock returns all that can be read or corrected of a block, and whether that is the whole of it.
func readBlock(stream streamfile.Stream, number int) (stored *streamfile.Block, whole bool, err error) {
	content, err := readFromDisk(stream.Path(number))
	stored = stream.Decode(number, content)
	whole = stored.Correct() && err == nil
	if isBadSector(err) {
		stored.Damaged, err = true, nil
	}
	return stored, whole, err
}

// dropDamage rewrites each damaged block with its sound and corrected messages,
// where NATS would keep only those before the damage. It reports whether it
// found damage and corrected all of it.
func dropDamage(ctx context.Context, stream streamfile.Stream, numbers []int) (corrected bool, err error) {
	found, lost := false, false
	for _, number := range numbers {
		stored, whole, err := readBlock(stream, number)
		if err == nil && stored.Damaged {
			found, lost = true, lost || !whole
			err = stream.Write(number, stored.Messages, false)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return false, err
		}
	}
	return found && !lost, nil
}
