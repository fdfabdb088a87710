package eventlog

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/streamscan"
)

// readAheadBytes bounds the commits that a reader has decoded and its follower has not taken.
const readAheadBytes = streamscan.ReadAheadBytes

// arrival is a stored message, decoded but not yet placed in the chain.
type arrival struct {
	sequence uint64
	size     int64
	commit   *events.Commit
	err      error
}

// reader decodes one replica's messages ahead of its follower.
type reader struct {
	replica string
	arrived chan arrival
	failed  chan error
	room    *semaphore.Weighted
	close   func()
}

func (l *Log) openReader(ctx context.Context, start uint64) (*reader, error) {
	source, err := streamscan.Open(ctx, l.stream, l.subject, start)
	if err != nil {
		l.warnOfDelay(ctx, "waiting to read the log", err)
		return nil, err
	}
	if source.Polling {
		l.warnOfDelay(ctx, "reading the log slowly, until some of its consumers are deleted", jetstream.ErrMaximumConsumersLimit)
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &reader{
		replica: source.Replica, arrived: make(chan arrival, 1024), failed: make(chan error, 1),
		room: semaphore.NewWeighted(readAheadBytes), close: cancel,
	}
	go func() {
		defer source.Close()
		for ctx.Err() == nil {
			msg, err := source.Next(ctx)
			if err != nil {
				r.failed <- err
				return
			}
			r.decode(ctx, msg.Sequence, msg.Data)
		}
	}()
	return r, nil
}

func (r *reader) decode(ctx context.Context, sequence uint64, data []byte) {
	a := arrival{sequence: sequence, size: min(int64(len(data)), readAheadBytes)}
	if r.room.Acquire(ctx, a.size) != nil {
		return
	}
	a.commit, a.err = events.DecodeCommit(data)
	select {
	case r.arrived <- a:
	case <-ctx.Done():
	}
}

// drain returns first and what has arrived behind it, up to a batch.
func (r *reader) drain(first arrival) []arrival {
	batch, size := []arrival{first}, first.size
	for size < batchBytes && len(r.arrived) > 0 {
		a := <-r.arrived
		batch, size = append(batch, a), size+a.size
	}
	r.room.Release(size)
	return batch
}

// lacks reports whether the stream's leader says that it has no such message.
func (l *Log) lacks(ctx context.Context, sequence uint64) bool {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := l.stream.GetMsg(ctx, sequence)
	return errors.Is(err, jetstream.ErrMsgNotFound)
}
