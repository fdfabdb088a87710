package repair

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/partledger/partledger/internal/nats/streamfile"
)

// The tokens are one message, which the log cannot give back. NATS would answer damage to it with
// the one before, in which a revoked token still stands, or with none, which lets everyone in.
// So a spare copy lies beside the stream, and every start holds the two against each other.

// KeepTokens makes the spare copy hold this message; one without a sequence says that there are no tokens.
func (f Folder) KeepTokens(newest streamfile.Message) error {
	stream := f.Companions[Tokens]
	if spare, whole, _ := readBlock(stream, streamfile.Spare); whole && !spare.Damaged {
		if kept := newestOf(spare.Messages); kept.Sequence == newest.Sequence && bytes.Equal(kept.Data, newest.Data) {
			return nil
		}
	}
	var messages []streamfile.Message
	if newest.Sequence > 0 {
		messages = append(messages, newest)
	}
	err := stream.Write(streamfile.Spare, messages, false)
	if err != nil {
		_ = os.Remove(stream.Path(streamfile.Spare)) // An outdated copy is worse than none.
	}
	return err
}

func newestOf(messages []streamfile.Message) (newest streamfile.Message) {
	for _, message := range messages {
		if !message.Removed() && message.Sequence > newest.Sequence {
			newest = message
		}
	}
	return newest
}

// storedTokens is what the stream and its spare copy hold together.
type storedTokens struct {
	newest streamfile.Message
	// certain says that the stream or the copy could be read whole, so no newer message is lost.
	certain bool
	// damage is what is wrong with the stream.
	damage error
}

func readTokens(stream streamfile.Stream) storedTokens {
	numbers, err := stream.Blocks()
	tokens := storedTokens{certain: err == nil, damage: err}
	for _, number := range numbers {
		stored, whole, err := readBlock(stream, number)
		tokens.newest, tokens.certain = newestOf(append(stored.Messages, tokens.newest)), tokens.certain && whole
		if stored.Damaged || err != nil {
			tokens.damage = fmt.Errorf("%s: %w", stream.Path(number), cmp.Or(err, errChecksum))
		}
	}
	spare, whole, _ := readBlock(stream, streamfile.Spare)
	if kept := newestOf(spare.Messages); kept.Sequence > tokens.newest.Sequence {
		tokens.newest, tokens.damage = kept, cmp.Or(tokens.damage, errors.New("it lacks the newest tokens"))
	}
	tokens.certain = tokens.certain || whole
	return tokens
}

// mendTokens leaves one block, which holds the newest tokens.
func mendTokens(stream streamfile.Stream) error {
	tokens := readTokens(stream)
	if !tokens.certain {
		return fmt.Errorf("%w, and the spare copy cannot be read either\nRemove the folder %s, start with --admin-token-file, and make the other tokens again",
			tokens.damage, filepath.Dir(stream.Folder()))
	}
	if tokens.damage == nil {
		return nil // The copy is written again once the server has read the tokens.
	}
	numbers, err := stream.Blocks()
	if tokens.newest.Sequence > 0 && err == nil {
		err = errors.Join(os.MkdirAll(stream.Folder(), 0o700), stream.Write(slices.Max(append(numbers, 0))+1, []streamfile.Message{tokens.newest}, false))
	}
	for _, number := range numbers {
		if err == nil {
			err = stream.Remove(number)
		}
	}
	return err
}
