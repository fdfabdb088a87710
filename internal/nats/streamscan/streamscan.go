// Package streamscan reads what a JetStream stream holds, once, in bounded memory.
package streamscan

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/retry"
)

const (
	readAheadBytes = 4 << 20
	// silence is how long a consumer may deliver nothing before another is made.
	// In a cluster, a new one can miss its first request for good.
	silence = time.Second
	// patience is how long a scan may get no further.
	patience = time.Minute
)

// Visit receives one message.
type Visit func(jetstream.Msg, *jetstream.MsgMetadata) error

// Scan visits, in order, the messages on the subjects of filter that the
// stream's leader holds at the time of the call, less any removed meanwhile.
func Scan(ctx context.Context, stream jetstream.Stream, filter string, visit Visit) error {
	last, err := stream.GetLastMsgForSubject(ctx, filter)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	s := &scan{stream: stream, filter: filter, visit: visit, end: last.Sequence}
	for progressed := time.Now(); ; {
		before := s.reached
		interruption := s.read(ctx)
		if interruption == nil {
			return s.failure
		}
		// Only the leader can tell a replica that is behind from messages that are gone.
		switch _, err := stream.GetMsg(ctx, s.reached+1, jetstream.WithGetMsgSubject(filter)); {
		case errors.Is(err, jetstream.ErrMsgNotFound):
			return nil
		case errors.Is(err, jetstream.ErrStreamNotFound):
			return err
		case s.reached > before:
			progressed = time.Now()
		case time.Since(progressed) > patience:
			return fmt.Errorf("NATS has delivered nothing for %v: %w", patience, interruption)
		}
		if err := retry.Sleep(ctx, silence/10); err != nil {
			return err
		}
	}
}

type scan struct {
	stream       jetstream.Stream
	filter       string
	visit        Visit
	reached, end uint64
	// failure is the visitor's.
	failure error
}

// read goes on with a new consumer, and returns nil once the scan is over.
func (s *scan) read(ctx context.Context) error {
	creating, cancel := context.WithTimeout(ctx, 5*silence)
	defer cancel()
	consumer, err := s.stream.CreateConsumer(creating, jetstream.ConsumerConfig{
		FilterSubject: s.filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.reached + 1,
		AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return err
	}
	// Not waited for: a consumer that stays behind expires by itself.
	defer func() { go func() { _ = s.stream.DeleteConsumer(context.Background(), consumer.CachedInfo().Name) }() }()
	messages, err := consumer.Messages(jetstream.PullMaxBytes(readAheadBytes))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for delivered := uint64(1); s.reached < s.end && s.failure == nil; delivered++ {
		msg, err := messages.Next(jetstream.NextMaxWait(silence))
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil || meta.Sequence.Consumer != delivered {
			return errors.New("a message was lost on its way")
		}
		if s.reached = meta.Sequence.Stream; s.reached <= s.end {
			s.failure = s.visit(msg, meta)
		}
	}
	return nil
}
