package streamfile

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
)

// A compressed block is this mark, the original size as a varint, an S2 stream
// of all but the last checksum, and that checksum.
const compressedMark = "cmp\x01"

// MarkBytes is how much of a file's start [IsCompressed] needs.
const MarkBytes = len(compressedMark)

// IsCompressed reports whether a file that starts this way is compressed.
func IsCompressed(start []byte) bool { return bytes.HasPrefix(start, []byte(compressedMark)) }

func compress(content []byte) ([]byte, error) {
	info := server.CompressionInfo{Algorithm: server.S2Compression, OriginalSize: uint64(len(content))}
	compressed, err := info.Algorithm.Compress(content)
	return append(info.MarshalMetadata(), compressed...), err
}

// decompress returns as much of a block as it can, and whether nothing was wrong.
func decompress(file []byte) (content []byte, sound bool) {
	size, width := binary.Uvarint(file[MarkBytes:])
	end := len(file) - checksumBytes
	if width <= 0 || MarkBytes+width > end {
		return nil, false
	}
	stream := file[MarkBytes+width : end]
	out := bytes.NewBuffer(make([]byte, 0, min(size, 2*BlockBytes)+bytes.MinRead))
	_, err := out.ReadFrom(s2.NewReader(bytes.NewReader(stream)))
	if err != nil {
		out.Reset()
		salvageChunks(out, stream)
	}
	content = append(out.Bytes(), file[end:]...)
	return content, err == nil && uint64(len(content)) == size
}

// salvageChunks decodes the chunks of an S2 stream one by one, so that damage
// costs at most the megabyte around it. The records' own checksums judge the result.
func salvageChunks(out io.Writer, stream []byte) {
	reader := s2.NewReader(nil, s2.ReaderIgnoreStreamIdentifier(), s2.ReaderIgnoreCRC())
	for len(stream) >= 4 {
		// A chunk opens with its type, and its length in three bytes.
		length := min(4+int(little.Uint32(stream)>>8), len(stream))
		reader.Reset(bytes.NewReader(stream[:length]))
		_, _ = io.Copy(out, reader) // What cannot be decoded is the damage.
		stream = stream[length:]
	}
}
