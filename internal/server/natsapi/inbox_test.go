package natsapi

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/micro"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/quota"
)

type request struct {
	micro.Request
	subject string
	data    []byte
}

func (r request) Subject() string { return r.subject }
func (r request) Data() []byte    { return r.data }

func TestAFloodLeavesRoomForOtherProducers(t *testing.T) {
	in, batch := newInbox(), make([]byte, events.MaxBatchBytes)
	fill := func(producer string) (taken int) {
		for ; ; taken++ {
			m := &message{Request: request{subject: producer, data: batch}, documents: [][]byte{batch}}
			if err := in.add(m, quota.Holder{Name: producer}, func() {}); errors.Is(err, events.ErrBusy) {
				return taken
			}
		}
	}
	if flood, other := fill("flood"), fill("other"); flood < 100 || other < 10 {
		t.Errorf("the first producer queued %d batches, and the second %d", flood, other)
	}
	for _, producer := range []string{"flood", "other"} {
		for taken := in.take(producer, 0); taken != nil; {
			taken = in.take(producer, len(taken))
		}
	}
	if free := in.room.Available(quota.Holder{Sole: true}); free != MaxWaitingBytes {
		t.Errorf("with all answered, only %d bytes are free", free)
	}
}
