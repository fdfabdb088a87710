package gate

import (
	"context"
	"time"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/internal/server/consumers"
	"github.com/partledger/partledger/internal/server/quota"
)

const (
	// maxBursts is how many requests may have the server reading for them at once.
	maxBursts = 8
	// A burst's end is looked for every burstPoll, and assumed after maxBurstTime.
	burstPoll    = time.Millisecond
	maxBurstTime = 2 * time.Second
)

// pacer makes the requests that start a burst of messages take turns. NATS
// reads for all of them at once, into a queue without a limit that one
// goroutine empties. A pull that finds nothing to read holds its turn only briefly.
type pacer struct {
	broker *broker.Broker
	turns  *quota.Quota
}

func newPacer(b *broker.Broker) *pacer { return &pacer{b, quota.New(maxBursts, "bursts")} }

// inTurn calls start in the relay's turn, which lasts until the server has sent
// what it read for the consumer. For a direct get, the consumer has only its stream.
func (r *relay) inTurn(ctx context.Context, consumer consumers.ID, start func() error) error {
	if err := r.toServer.Flush(); err != nil {
		return err
	}
	turn, err := r.pacer.turns.Wait(ctx, r.pass.Holder)
	if err != nil {
		return err
	}
	if err = start(); err == nil {
		err = r.toServer.Flush()
	}
	go func() {
		defer turn.Release()
		ctx, cancel := context.WithTimeout(context.Background(), maxBurstTime)
		defer cancel()
		for retry.Sleep(ctx, burstPoll) == nil {
			if !r.consumers.IsFillingPull(ctx, consumer) && !r.pacer.broker.IsSending(consumer.Stream, r.id) {
				return
			}
		}
	}()
	return err
}
