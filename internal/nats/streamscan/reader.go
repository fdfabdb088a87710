package streamscan

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/pace"
	"github.com/partledger/partledger/internal/retry"
)

const (
	// ReadAheadBytes bounds the messages that a reader has fetched and not yet returned.
	ReadAheadBytes = 4 << 20

	createTimeout = 2 * time.Second
	heartbeat     = 500 * time.Millisecond
	// A reader without a consumer asks for the next message every pollInterval,
	// and fails after pollFor so that its successor can try for a consumer again.
	pollInterval = 50 * time.Millisecond
	pollFor      = time.Minute
)

var (
	errLost      = errors.New("a message was lost on its way")
	errPollEnded = errors.New("it is time to ask for a consumer again")
)

// Reader returns a stream's messages in order, from one replica. Unlike an
// ordered consumer it never mends itself, so its caller sees every hole and
// knows which replica has it. After an error, open another.
type Reader struct {
	// Replica names the server that is read. It is empty outside a cluster.
	Replica string
	// Polling is set if NATS allows the stream no more consumers. The reader
	// then gets each message with a request, which is slower.
	Polling bool

	stream jetstream.Stream
	filter string
	opened time.Time
	// next is the least sequence that has not been returned.
	next uint64

	consumer  string
	messages  jetstream.MessagesContext
	delivered uint64
}

// Open begins to read the subjects of filter at the sequence start.
func Open(ctx context.Context, stream jetstream.Stream, filter string, start uint64) (*Reader, error) {
	return open(ctx, stream, filter, start, ReadAheadBytes)
}

func open(ctx context.Context, stream jetstream.Stream, filter string, start uint64, readAheadBytes int) (*Reader, error) {
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	r := &Reader{stream: stream, filter: filter, opened: time.Now(), next: start}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: start,
		AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
	})
	if r.Polling = errors.Is(err, jetstream.ErrMaximumConsumersLimit); r.Polling {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	info := consumer.CachedInfo()
	if r.consumer = info.Name; info.Cluster != nil {
		r.Replica = info.Cluster.Leader
	}
	r.messages, err = consumer.Messages(jetstream.PullMaxBytes(readAheadBytes), jetstream.PullHeartbeat(heartbeat))
	return r, err
}

// Next waits for the next message.
func (r *Reader) Next(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	if err := pace.Pause(ctx); err != nil {
		return nil, err
	}
	if r.Polling {
		return r.poll(ctx)
	}
	msg, err := r.messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return nil, err
	}
	meta, err := msg.Metadata()
	if r.delivered++; err != nil || meta.Sequence.Consumer != r.delivered {
		return nil, errLost
	}
	return &jetstream.RawStreamMsg{Subject: msg.Subject(), Sequence: meta.Sequence.Stream, Header: msg.Headers(), Data: msg.Data(), Time: meta.Timestamp}, nil
}

func (r *Reader) poll(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	for time.Since(r.opened) < pollFor {
		msg, err := r.stream.GetMsg(ctx, r.next, jetstream.WithGetMsgSubject(r.filter))
		if err == nil {
			r.next = msg.Sequence + 1
		}
		if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return msg, err
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	return nil, errPollEnded
}

// Close does not wait for NATS, because a consumer that stays behind expires by itself.
func (r *Reader) Close() {
	if !r.Polling {
		r.messages.Stop()
		go func() { _ = r.stream.DeleteConsumer(context.Background(), r.consumer) }()
	}
}
