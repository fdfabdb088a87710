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
	// These flags in a sequence mark the record of a deletion, and the place of a message that is gone.
	tombstone, erased = 1 << 62, 1 << 63
)

var little = binary.LittleEndian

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
	subject := m.Subject
	if len(c.subject) > 0 {
		subject = c.subject
	}
	start, length := len(dst), uint32(prefixBytes+len(subject)+len(m.Data)+checksumBytes)
	if len(m.Headers) > 0 {
		length = (length + 4 + uint32(len(m.Headers))) | hasHeaders
	}
	dst = little.AppendUint64(little.AppendUint64(little.AppendUint32(dst, length), m.Sequence), uint64(m.Time))
	dst = append(little.AppendUint16(dst, uint16(len(subject))), subject...)
	if len(m.Headers) > 0 {
		dst = append(little.AppendUint32(dst, uint32(len(m.Headers))), m.Headers...)
	}
	return little.AppendUint64(append(dst, m.Data...), c.checksum(dst[start+4:start+20], subject, m.Headers, m.Data))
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
	m.Subject, body = body[:subjectBytes], body[subjectBytes:]
	// No checksum covers the lengths of the subject and the headers, so what they mark off is checked.
	if isMark := m.Removed() && subjectBytes == 0 && (len(body) == 0 || m.Time == 0); !isMark && !c.takes(m.Subject) {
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
	if m.Data = body; c.checksum(content[4:20], m.Subject, m.Headers, m.Data) != little.Uint64(content[length-checksumBytes:]) {
		return m, 0
	}
	return m, length
}

// takes reports whether a message of the stream can have this subject.
func (c recordCodec) takes(subject []byte) bool {
	if len(c.subject) > 0 {
		return bytes.Equal(subject, c.subject)
	}
	for _, b := range subject {
		if b <= ' ' {
			return false
		}
	}
	return bytes.IndexByte(subject, '.') > 0
}

// belongs reports whether a sound record is at home in the stream. Nothing is deleted from
// the log, so there a tombstone is damage: NATS writes one for a message that it has lost.
func (c recordCodec) belongs(m Message) bool {
	return len(c.subject) == 0 || m.Sequence > 0 && !m.Removed()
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
		if message, length := c.decode(record); length > 0 && c.belongs(message) {
			return message, true
		}
		record[bit/8] ^= 1 << (bit % 8)
	}
	return Message{}, false
}
