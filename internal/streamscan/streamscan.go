// Package streamscan reads what a JetStream stream holds, once, in bounded memory.
package streamscan

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	readAheadBytes = 4 << 20
	// silence is how long a scan waits before asking whether the rest has been removed.
	silence = time.Second
)

// Scan visits, in order, the messages on the subjects of filter that the
// stream's leader holds at the time of the call, less any removed meanwhile.
func Scan(ctx context.Context, stream jetstream.Stream, filter string, visit func(jetstream.Msg, *jetstream.MsgMetadata) error) error {
	last, err := stream.GetLastMsgForSubject(ctx, filter)
	if err != nil {
		return unlessEmpty(err)
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{filter}, InactiveThreshold: 30 * time.Second, MaxResetAttempts: 10,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(4096, readAheadBytes), jetstream.PullHeartbeat(silence))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for reached := uint64(0); reached < last.Sequence; {
		msg, err := messages.Next(jetstream.NextMaxWait(silence))
		if errors.Is(err, nats.ErrTimeout) {
			// The replica being read may only be behind.
			if _, err := stream.GetMsg(ctx, reached+1, jetstream.WithGetMsgSubject(filter)); err != nil {
				return unlessEmpty(err)
			}
			continue
		}
		if err != nil {
			return errors.Join(ctx.Err(), err)
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if reached = meta.Sequence.Stream; reached <= last.Sequence {
			if err := visit(msg, meta); err != nil {
				return err
			}
		}
	}
	return nil
}

func unlessEmpty(err error) error {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	return err
}
