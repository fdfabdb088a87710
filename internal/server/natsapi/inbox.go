package natsapi

import (
	"sync"

	"github.com/nats-io/nats.go/micro"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/quota"
)

// MaxWaitingBytes bounds the messages that have been taken and not yet answered.
const MaxWaitingBytes = 64 << 20

// What is counted besides the weight of messages: for each one, and for each subject's goroutine.
const (
	messageOverhead = 256
	subjectOverhead = 8 << 10
)

// mergedRequests is how many requests of separate messages are judged together. Other writes wait for them all.
const mergedRequests = 250

var errStopping = events.Busy("this server is stopping; try again shortly")

// message is one NATS message: a request, or a batch of them.
type message struct {
	micro.Request
	documents [][]byte
	batch     bool
	room      *quota.Lease
	// replyTo is the reply subject, once it is known to be safe.
	replyTo string
	// malformed is a refusal that has to wait until the reply subject has been checked.
	malformed error
}

func (m *message) cost() int64 {
	return int64(events.Weight(len(m.Data()), len(m.documents)) + messageOverhead)
}

// inbox queues messages by subject, so that a producer that does not wait for
// each reply still has its requests judged in order.
type inbox struct {
	room  *quota.Quota
	mutex sync.Mutex
	// A subject is present, even with an empty queue, while a goroutine drains it.
	queues map[string]*queue
	closed bool
}

type queue struct {
	messages []*message
	room     *quota.Lease
}

func newInbox() *inbox {
	return &inbox{room: quota.NewBytes(MaxWaitingBytes, "NATS requests under way"), queues: map[string]*queue{}}
}

// checkRoom refuses a message of that size before any work is spent on it.
func (in *inbox) checkRoom(holder quota.Holder, size int) error {
	return in.room.Check(holder, int64(size+messageOverhead))
}

// add queues m within its holder's share, and calls startDraining if nobody drains its subject.
func (in *inbox) add(m *message, holder quota.Holder, startDraining func()) (err error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.closed {
		return errStopping
	}
	if m.room, err = in.room.Take(holder, m.cost()); err != nil {
		return err
	}
	q := in.queues[m.Subject()]
	if q == nil {
		q = &queue{room: in.room.Charge(holder, subjectOverhead)}
		in.queues[m.Subject()] = q
		startDraining()
	}
	q.messages = append(q.messages, m)
	return nil
}

// take forgets the messages that it returned last, and returns some
// of the subject's next. After nil the caller must stop draining.
func (in *inbox) take(subject string, answered int) []*message {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	q := in.queues[subject]
	for _, m := range q.messages[:answered] {
		m.room.Release()
	}
	clear(q.messages[:answered])
	if q.messages = q.messages[answered:]; len(q.messages) == 0 {
		q.room.Release()
		delete(in.queues, subject)
		return nil
	}
	count, requests, bytes := 0, 0, 0
	for _, m := range q.messages {
		requests, bytes = requests+len(m.documents), bytes+len(m.Data())
		if count > 0 && (requests > mergedRequests || bytes > events.MaxBatchBytes) {
			break
		}
		count++
	}
	return q.messages[:count]
}

func (in *inbox) close() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.closed = true
}
