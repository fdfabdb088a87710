package files

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// NATS keeps in memory, for ten seconds, each block that a purge has touched and not emptied.
// So chunks that lie among those of other uploads go a stretch at a time, with a rest after each.
const (
	stretchMessages = (16 << 20) / chunkBytes
	stretchRest     = 500 * time.Millisecond
	// dropWait is how long a caller waits before it leaves the rest to go on by itself.
	dropWait = 5 * time.Second
)

// dropChunks may fail: a later reclaim removes the chunks that no file has. A purge
// occupies one of the few goroutines that answer NATS's API, so they go one at a time.
func (s *Store) dropChunks(ctx context.Context, id string) {
	select {
	case s.dropping <- struct{}{}:
	default:
		// A caller that has left adds nothing to a full queue.
		select {
		case s.dropping <- struct{}{}:
		case <-ctx.Done():
			return
		}
	}
	dropped := make(chan struct{})
	go func() {
		defer func() { <-s.dropping; close(dropped) }()
		s.purging.Lock()
		defer s.purging.Unlock()
		_ = s.purge(context.WithoutCancel(ctx), s.chunkPrefix()+id)
	}()
	select {
	case <-dropped:
	case <-ctx.Done():
	case <-time.After(dropWait):
	}
}

func (s *Store) purge(ctx context.Context, subject string) error {
	// A handle remembers its last answer, so it cannot be shared with the caller.
	stream, err := s.js.Stream(ctx, s.stream)
	if err != nil {
		return err
	}
	for had := uint64(0); ; {
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(subject))
		if err != nil || info.State.Subjects[subject] == 0 {
			return err
		}
		left := info.State.Subjects[subject]
		if had > 0 && had-left < stretchMessages {
			time.Sleep(stretchRest)
		}
		first, err := stream.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject))
		if err == nil {
			err = stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(first.Sequence+stretchMessages))
		}
		if had = left; err != nil {
			return err
		}
	}
}
