package files

import (
	"context"
	"io"
	"io/fs"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/streamscan"
)

// Read passes use a file's content, which ends in an error if the store has
// damaged it. A file that is not stored is an [fs.ErrNotExist].
func (s *Store) Read(ctx context.Context, digest string, use func(events.File, io.Reader) error) error {
	o, stream, err := s.lookUp(ctx, digest)
	if err != nil {
		return err
	}
	if !o.present() {
		return fs.ErrNotExist
	}
	content, chunks := io.Pipe()
	defer func() { _ = content.Close() }()
	go func() {
		chunks.CloseWithError(streamscan.Scan(ctx, stream, s.chunkPrefix()+o.NUID, func(msg *jetstream.RawStreamMsg) error {
			_, err := chunks.Write(msg.Data)
			return err
		}))
	}()
	return use(o.file(), events.CheckedReader(content, digest))
}
