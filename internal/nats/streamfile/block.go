package streamfile

import "bytes"

const (
	// sectorBytes is the least that a disk writes at once.
	sectorBytes = 512
	// The search for a flipped bit grows as the square of a record's length, and takes about a second at this one.
	maxCorrectedBytes = 32 << 10
	maxCorrections    = 4
)

// Message is one stored message.
type Message struct {
	Sequence uint64
	// Time is in nanoseconds since 1970.
	Time int64
	// Subject may be left out in a stream that has only one.
	Subject, Headers, Data []byte
}

// Removed reports whether the record only marks a deletion. Its Sequence then carries a flag.
func (m Message) Removed() bool { return m.Sequence&(tombstone|erased) != 0 }

// Block is what can be read of one file.
type Block struct {
	// Messages holds every message that passes its checksum, in order.
	Messages []Message
	// Damaged says that the file holds something else as well, and Intact
	// counts the Messages that come before the first such thing.
	Damaged bool
	Intact  int

	compressed bool
	records    recordCodec
	gaps       []gap
}

// gap is bytes that make no record, and the number of messages before them.
type gap struct {
	content []byte
	after   int
}

// Decode reads the content of a block's file, passing over whatever is damaged.
// The messages may share memory with content.
func (s Stream) Decode(number int, content []byte) *Block {
	b := &Block{records: s.records(number), compressed: IsCompressed(content)}
	sound := true
	if b.compressed {
		content, sound = decompress(content)
	}
	for len(content) > 0 {
		message, length := b.records.decode(content)
		if length > 0 && b.records.belongs(message) {
			b.Messages, content = append(b.Messages, message), content[length:]
			continue
		}
		length = max(length, b.records.next(content))
		b.gaps, content = append(b.gaps, gap{content[:length], len(b.Messages)}), content[length:]
	}
	b.Damaged, b.Intact = !sound || b.gaps != nil, len(b.Messages)
	switch {
	case !sound:
		b.Intact = 0
	case b.gaps != nil:
		b.Intact = b.gaps[0].after
	}
	return b
}

// Correct adds to Messages the short records that are one flipped bit away
// from their checksums, and reports whether the block is then whole.
func (b *Block) Correct() (whole bool) {
	if b.compressed || len(b.gaps) > maxCorrections {
		return !b.Damaged
	}
	whole = true
	// Going backwards leaves the places of the earlier gaps unchanged.
	for i := len(b.gaps) - 1; i >= 0; i-- {
		if message, ok := b.records.correct(b.gaps[i].content); ok {
			at := b.gaps[i].after
			b.Messages = append(b.Messages[:at:at], append([]Message{message}, b.Messages[at:]...)...)
		} else {
			whole = false
		}
	}
	return whole
}

// Unfinished reports whether all that is wrong is a last record that lacks its end, as while NATS writes it.
func (b *Block) Unfinished() bool {
	if b.compressed || len(b.gaps) != 1 || b.Intact < len(b.Messages) {
		return false
	}
	tail := b.gaps[0].content
	return len(tail) < prefixBytes || len(tail) < int(little.Uint32(tail)&^hasHeaders)
}

// Torn reports whether the damage looks like a write that a crash cut short:
// no message follows it, or it holds a sector that was never written.
func (b *Block) Torn() bool {
	if b.compressed || b.gaps == nil {
		return false
	}
	if _, length := b.records.decode(b.gaps[0].content); length > 0 {
		return false // It is a tombstone, which NATS would obey.
	}
	return b.Intact == len(b.Messages) || bytes.Contains(b.gaps[0].content, make([]byte, sectorBytes))
}

func (s Stream) encode(number int, messages []Message, compressed bool) (content []byte, err error) {
	records := s.records(number)
	for _, message := range messages {
		content = records.append(content, message)
	}
	if compressed {
		return compress(content)
	}
	return content, nil
}
