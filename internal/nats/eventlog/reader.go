package eventlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/partledger/partledger/events"
)

// readAheadBytes bounds both the commits fetched but not decoded, and those
// decoded but not taken.
const readAheadBytes = 4 << 20

// arrival is a stored message, decoded but not yet placed in the chain.
type arrival struct {
	sequence uint64
	size     int64
	commit   *events.Commit
	err      error
}

// reader decodes one replica's messages ahead of its follower. It never mends
// itself, as an ordered consumer would: a hole must be seen, and the replica
// that has it known.
type reader struct {
	replica string
	arrived chan arrival
	failed  chan error
	room    *semaphore.Weighted
	close   func()
}

func (l *Log) openReader(ctx context.Context, start uint64) (*reader, error) {
	createCtx, cancelCreate := context.WithTimeout(ctx, attemptTimeout)
	defer cancelCreate()
	consumer, err := l.js.CreateConsumer(createCtx, l.name, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: start, AckPolicy: jetstream.AckNonePolicy,
		Replicas: 1, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	r := &reader{arrived: make(chan arrival, 1024), failed: make(chan error, 1), room: semaphore.NewWeighted(readAheadBytes)}
	if cluster := consumer.CachedInfo().Cluster; cluster != nil {
		r.replica = cluster.Leader
	}
	ctx, cancel := context.WithCancel(ctx)
	fail := func(err error) {
		cancel()
		select {
		case r.failed <- err:
		default:
		}
	}
	var delivered uint64
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		meta, err := msg.Metadata()
		if delivered++; err != nil || meta.Sequence.Consumer != delivered {
			fail(errors.New("a message was lost on its way"))
			return
		}
		r.decode(ctx, meta.Sequence.Stream, msg.Data())
	},
		jetstream.PullMaxBytes(readAheadBytes), jetstream.PullHeartbeat(500*time.Millisecond),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }))
	if err != nil {
		cancel()
		return nil, err
	}
	r.close = func() {
		cancel()
		consuming.Stop()
		// Not waited for: a consumer that stays behind expires by itself.
		go func() { _ = l.js.DeleteConsumer(context.Background(), l.name, consumer.CachedInfo().Name) }()
	}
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
