package files

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// RemoveIncomplete removes the files that have lost a chunk to damage, and returns their
// digests. They then no longer break backups, and an upload stores them afresh.
func (s *Store) RemoveIncomplete(ctx context.Context) (digests []string, err error) {
	stream, err := s.js.Stream(ctx, s.stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	objects, err := s.list(ctx, stream)
	if err != nil {
		return nil, err
	}
	// A file is described after its last chunk, so a later count misses none of a sound one.
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(s.chunkPrefix()+">"))
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if info.State.Subjects[s.chunkPrefix()+o.NUID] >= uint64(o.Chunks) {
			continue
		}
		if err := s.remove(ctx, stream, o); err == nil {
			digests = append(digests, o.Name)
		} else if !errors.Is(err, errOvertaken) {
			return digests, err
		}
	}
	return digests, nil
}
