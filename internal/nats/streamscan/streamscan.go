// Package streamscan reads a JetStream stream in order and in bounded memory,
// however many consumers others have made on it.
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
	// scanAheadBytes holds the largest message. Dozens of scans may share a
	// connection, which NATS closes once 64 MiB wait to be sent on it.
	scanAheadBytes = 1280 << 10
	// maxSilence is how long a reader may deliver nothing before another is opened.
	// In a cluster, a new consumer can miss its first request for good.
	maxSilence = time.Second
	// stallTimeout is how long a scan may get no further before it fails.
	stallTimeout = time.Minute
)

// Visit receives one message.
type Visit func(*jetstream.RawStreamMsg) error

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
		case time.Since(progressed) > stallTimeout:
			return fmt.Errorf("NATS has delivered nothing for %v: %w", stallTimeout, interruption)
		}
		if err := retry.Sleep(ctx, maxSilence/10); err != nil {
			return err
		}
	}
}

type scan struct {
	stream       jetstream.Stream
	filter       string
	visit        Visit
	reached, end uint64
	// failure is the error that visit returned.
	failure error
}

// read goes on with a new reader, and returns nil once the scan is over.
func (s *scan) read(ctx context.Context) error {
	reader, err := open(ctx, s.stream, s.filter, s.reached+1, scanAheadBytes)
	if err != nil {
		return err
	}
	defer reader.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silent := time.AfterFunc(maxSilence, cancel)
	for s.reached < s.end && s.failure == nil {
		silent.Reset(maxSilence)
		msg, err := reader.Next(ctx)
		if silent.Stop(); err != nil {
			return err
		}
		if s.reached = msg.Sequence; s.reached <= s.end {
			s.failure = s.visit(msg)
		}
	}
	return nil
}
