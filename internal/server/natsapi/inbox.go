package natsapi

import (
	"sync"

	"github.com/nats-io/nats.go/micro"

	"github.com/partledger/partledger/events"
)

// MaxWaitingBytes bounds the messages that have been taken and not yet answered.
const MaxWaitingBytes = 64 << 20

// What is counted besides their weight: for each message, and for each subject's goroutine.
const (
	messageOverhead = 256
	subjectOverhead = 8 << 10
)

// message is one NATS message: a request, or a batch of them.
type message struct {
	micro.Request
	documents [][]byte
	batch     bool
}

func (m *message) cost() int { return events.Weight(len(m.Data()), len(m.documents)) + messageOverhead }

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

func (in *inbox) hasRoom() bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return in.bytes < MaxWaitingBytes
}

// add queues m unless the inbox is closed, and calls startDraining if nobody drains its subject.
func (in *inbox) add(m *message, startDraining func()) bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.closed {
		return false
	}
	in.bytes += m.cost()
	queue, draining := in.queues[m.Subject()]
	in.queues[m.Subject()] = append(queue, m)
	if !draining {
		in.bytes += subjectOverhead
		startDraining()
	}
	return true
}

// take forgets the messages that it returned last, and returns about a batch's
// worth of the subject's next. After nil the caller must stop draining.
func (in *inbox) take(subject string, answered int) []*message {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	queue := in.queues[subject]
	for i, m := range queue[:answered] {
		in.bytes, queue[i] = in.bytes-m.cost(), nil
	}
	if queue = queue[answered:]; len(queue) == 0 {
		in.bytes -= subjectOverhead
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
	}
	in.queues[subject] = queue
	return queue[:count]
}

func (in *inbox) close() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.closed = true
}
