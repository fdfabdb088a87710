package natsapi

import (
	"sync"

	"github.com/nats-io/nats.go/micro"

	"github.com/partledger/partledger/events"
)

// A message costs its bytes and this much besides, and the inbox holds maxWaitingBytes.
const (
	messageOverhead = 512
	maxWaitingBytes = 64 << 20
)

// message is one NATS message: a request, or a batch of them.
type message struct {
	micro.Request
	documents [][]byte
	batch     bool
}

// inbox queues messages by subject, so that a producer that does not wait for
// each reply still has its requests judged in order.
type inbox struct {
	mutex sync.Mutex
	// A subject is present, even with an empty queue, while someone drains it.
	queues map[string][]*message
	bytes  int
	closed bool
}

func newInbox() *inbox { return &inbox{queues: map[string][]*message{}} }

// add queues m if there is room, and calls startDraining if nobody drains its subject.
func (in *inbox) add(m *message, startDraining func()) bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.closed || in.bytes >= maxWaitingBytes {
		return false
	}
	in.bytes += len(m.Data()) + messageOverhead
	queue, draining := in.queues[m.Subject()]
	in.queues[m.Subject()] = append(queue, m)
	if !draining {
		startDraining()
	}
	return true
}

// take returns about a batch's worth of a subject's oldest messages. After nil
// the caller must stop draining.
func (in *inbox) take(subject string) []*message {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	queue := in.queues[subject]
	if len(queue) == 0 {
		delete(in.queues, subject)
		return nil
	}
	count, requests, bytes := 0, 0, 0
	for _, m := range queue {
		requests, bytes = requests+len(m.documents), bytes+len(m.Data())
		if count > 0 && (requests > events.MaxBatchRequests || bytes > events.MaxBatchBytes) {
			break
		}
		count++
		in.bytes -= len(m.Data()) + messageOverhead
	}
	in.queues[subject] = queue[count:]
	return queue[:count]
}

func (in *inbox) close() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.closed = true
}
