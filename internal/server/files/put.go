package files

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
)

// chunkBytes spreads the cost of a sync, and stays under NATS's default message size.
const chunkBytes = 512 << 10

// Upload describes content that is to be stored.
type Upload struct {
	Digest string
	// Size is the content's length, if that is known beforehand.
	Size int64
	// Owner, if set, names a token that becomes one of the file's owners.
	Owner string
	// Restored marks a file of a backup, which may use the room that is kept for events.
	Restored bool
}

// Put stores content, which must have the digest, and returns once it is
// durable. A file that is there already only counts as uploaded anew.
func (s *Store) Put(ctx context.Context, upload Upload, content io.Reader) (events.File, error) {
	digest := upload.Digest
	content = events.CheckedReader(content, digest)
	stream, err := s.create(ctx)
	if err != nil {
		return events.File{}, s.natsFailure(err)
	}
	o, err := s.find(ctx, stream, digest)
	if err != nil {
		return events.File{}, s.natsFailure(err)
	}
	var written *jetstream.ObjectInfo
	if o.present() {
		_, err = io.Copy(io.Discard, content)
	} else {
		written, err = s.writeChunks(ctx, stream, upload, content)
	}
	if err != nil {
		return events.File{}, err
	}
	if o, err = s.settle(ctx, stream, upload, written); err != nil {
		return events.File{}, s.natsFailure(err)
	}
	if written != nil && written.NUID != o.NUID {
		s.dropChunks(ctx, written.NUID)
	}
	return o.file(), nil
}

// settle makes the file present as of now, from the chunks just written
// unless another upload was quicker.
func (s *Store) settle(ctx context.Context, stream jetstream.Stream, upload Upload, written *jetstream.ObjectInfo) (object, error) {
	for {
		o, err := s.find(ctx, stream, upload.Digest)
		switch {
		case err != nil:
			return o, err
		case !o.present() && written == nil:
			return o, errOvertaken
		case !o.present():
			o.ObjectInfo = *written
		}
		o.addOwner(upload.Owner)
		if err := s.describe(ctx, o); !errors.Is(err, errOvertaken) {
			return o, err
		}
	}
}

func (s *Store) writeChunks(ctx context.Context, stream jetstream.Stream, upload Upload, content io.Reader) (*jetstream.ObjectInfo, error) {
	sum, err := hex.DecodeString(strings.TrimPrefix(upload.Digest, "sha256:"))
	if err != nil {
		return nil, err
	}
	info := &jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: upload.Digest, Opts: &jetstream.ObjectMetaOptions{ChunkSize: chunkBytes}},
		Bucket:     s.bucket, NUID: events.NewID(), Digest: "SHA-256=" + base64.URLEncoding.EncodeToString(sum),
	}
	chunk := make([]byte, chunkBytes)
	for last := uint64(0); ; {
		// Other uploads go on meanwhile, so the room is checked for every chunk.
		if !upload.Restored {
			if err := s.checkRoom(ctx, max(upload.Size-int64(info.Size), 0)); err != nil {
				s.dropChunks(ctx, info.NUID)
				return nil, err
			}
		}
		n, err := fill(chunk, content)
		if n == 0 && err == io.EOF {
			return info, nil
		}
		if err == nil || err == io.EOF {
			last, err = s.writeChunk(ctx, info.NUID, last, chunk[:n])
		}
		if err != nil {
			s.dropChunks(ctx, info.NUID)
			return nil, err
		}
		info.Size, info.Chunks = info.Size+uint64(n), info.Chunks+1
	}
}

// fill is io.ReadFull, except that it tells the content's end from a broken upload.
func fill(chunk []byte, content io.Reader) (filled int, err error) {
	for filled < len(chunk) && err == nil {
		var n int
		n, err = content.Read(chunk[filled:])
		filled += n
	}
	return filled, err
}

// writeChunk names the chunk before, so that an upload whose start was reclaimed fails.
func (s *Store) writeChunk(ctx context.Context, id string, after uint64, chunk []byte) (sequence uint64, err error) {
	ack, err := s.js.Publish(ctx, s.chunkPrefix()+id, chunk, jetstream.WithExpectLastSequencePerSubject(after))
	if err != nil {
		return 0, s.natsFailure(err)
	}
	return ack.Sequence, nil
}
