package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
)

// startTimeout leaves a cluster time to start and elect its leaders.
const startTimeout = time.Minute

var errNoLeader = errors.New("no leader is in touch with most of its replicas; their servers are down, cut off or full")

// Outlast repeats a step of a program's start for as long as it fails in a way
// that passes. In a cluster that is starting too, any request may go unanswered.
func (l *Log) Outlast(ctx context.Context, what string, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := step(ctx)
		if !passes(err) {
			return err
		}
		l.warnOfDelay(ctx, "waiting for NATS to "+what, err)
		if l.pause(ctx, 250*time.Millisecond) != nil {
			return fmt.Errorf("%w; check that JetStream is on and most NATS servers are up", errors.Join(err, context.Cause(ctx)))
		}
	}
}

func passes(err error) bool {
	for _, passing := range []error{
		context.DeadlineExceeded, errNoLeader, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected, nats.ErrConnectionReconnecting,
		nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse, jetstream.ErrJetStreamNotEnabled, events.ErrUnavailable,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	// Two servers that start together may both make a stream, and the loser finds it at its next try.
	return hasCode(err, codeUnavailable, codeOffline, codeNoPeers, jetstream.JSErrCodeStreamNameInUse, jetstream.JSErrCodeStreamNotFound)
}
