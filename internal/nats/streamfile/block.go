package streamfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"

	"github.com/minio/highwayhash"
)

// A block is a series of records, with little-endian numbers:
//
//	length (4)  sequence (8)  time (8)  subject's length (2)  subject
//	[headers' length (4)  headers]  data  checksum (8)
//
// The checksum covers everything but the three lengths.
const (
	prefixBytes   = 22
	checksumBytes = 8
	// hasHeaders is a flag in a record's length.
	hasHeaders = 1 << 31
	// removed holds the flags in the sequence of a tombstone or an erased message.
	removed = 3 << 62

	// sectorBytes is the least that a disk writes at once.
	sectorBytes = 512
	// The search for a flipped bit grows as the square of a record's length, and takes about a second at this one.
	maxCorrectedBytes = 32 << 10
	maxCorrections    = 4
)

var little = binary.LittleEndian

// Message is one stored message.
type Message struct {
	Sequence uint64
	// Time is in nanoseconds since 1970.
	Time          int64
	Headers, Data []byte
}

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
		if length > 0 && message.Sequence > 0 && message.Sequence&removed == 0 {
			b.Messages, content = append(b.Messages, message), content[length:]
			continue
		}
		// A tombstone counts as damage too: NATS writes one for a message that it has lost.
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

// Correct adds to Messages the short records that are one flipped bit away from their checksums.
func (b *Block) Correct() {
	if b.compressed || len(b.gaps) > maxCorrections {
		return
	}
	// Going backwards leaves the places of the earlier gaps unchanged.
	for i := len(b.gaps) - 1; i >= 0; i-- {
		if message, ok := b.records.correct(b.gaps[i].content); ok {
			at := b.gaps[i].after
			b.Messages = append(b.Messages[:at:at], append([]Message{message}, b.Messages[at:]...)...)
		}
	}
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

// recordCodec reads and writes the records of one block, whose number is part of the checksums' key.
type recordCodec struct {
	subject []byte
	hash    hash.Hash64
}

func (s Stream) records(number int) recordCodec {
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", s.Name, number))
	digest, _ := highwayhash.New64(key[:]) // It fails only for a key of another length.
	return recordCodec{[]byte(s.Subject), digest}
}

func (c recordCodec) checksum(parts ...[]byte) uint64 {
	c.hash.Reset()
	for _, part := range parts {
		_, _ = c.hash.Write(part)
	}
	return c.hash.Sum64()
}

func (c recordCodec) append(dst []byte, m Message) []byte {
	start, length := len(dst), uint32(prefixBytes+len(c.subject)+len(m.Data)+checksumBytes)
	if len(m.Headers) > 0 {
		length = (length + 4 + uint32(len(m.Headers))) | hasHeaders
	}
	dst = little.AppendUint64(little.AppendUint64(little.AppendUint32(dst, length), m.Sequence), uint64(m.Time))
	dst = append(little.AppendUint16(dst, uint16(len(c.subject))), c.subject...)
	if len(m.Headers) > 0 {
		dst = append(little.AppendUint32(dst, uint32(len(m.Headers))), m.Headers...)
	}
	return little.AppendUint64(append(dst, m.Data...), c.checksum(dst[start+4:start+20], c.subject, m.Headers, m.Data))
}

// decode reads the record that opens content, and returns its length, or 0 if no sound one does.
func (c recordCodec) decode(content []byte) (m Message, length int) {
	if len(content) < prefixBytes {
		return m, 0
	}
	flagged, subjectBytes := little.Uint32(content), int(little.Uint16(content[20:]))
	length, m.Sequence, m.Time = int(flagged&^hasHeaders), little.Uint64(content[4:]), int64(little.Uint64(content[12:]))
	if length > len(content) || length < prefixBytes+subjectBytes+checksumBytes {
		return m, 0
	}
	body := content[prefixBytes : length-checksumBytes]
	subject, body := body[:subjectBytes], body[subjectBytes:]
	// No checksum covers the lengths of the subject and the headers, so what they mark off is checked.
	if isTombstone := m.Sequence&removed != 0 && len(body) == 0; !isTombstone && !bytes.Equal(subject, c.subject) {
		return m, 0
	}
	if flagged&hasHeaders != 0 {
		if len(body) < 4 || int(little.Uint32(body)) > len(body)-4 {
			return m, 0
		}
		end := 4 + int(little.Uint32(body))
		if m.Headers, body = body[4:end], body[end:]; !bytes.HasSuffix(m.Headers, []byte("\r\n\r\n")) {
			return m, 0
		}
	}
	if m.Data = body; c.checksum(content[4:20], subject, m.Headers, m.Data) != little.Uint64(content[length-checksumBytes:]) {
		return m, 0
	}
	return m, length
}

// next returns the offset of the first sound record after the start of content, or the length of content.
func (c recordCodec) next(content []byte) int {
	for offset := 1; offset < len(content); offset++ {
		if _, length := c.decode(content[offset:]); length > 0 {
			return offset
		}
	}
	return len(content)
}

func (c recordCodec) correct(record []byte) (Message, bool) {
	if len(record) > maxCorrectedBytes {
		return Message{}, false
	}
	record = bytes.Clone(record)
	for bit := range 8 * len(record) {
		record[bit/8] ^= 1 << (bit % 8)
		if message, length := c.decode(record); length > 0 && message.Sequence&removed == 0 {
			return message, true
		}
		record[bit/8] ^= 1 << (bit % 8)
	}
	return Message{}, false
}
