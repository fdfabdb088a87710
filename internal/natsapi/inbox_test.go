package natsapi

import (
	"testing"

	"github.com/nats-io/nats.go/micro"
)

type sized struct {
	micro.Request
	data []byte
}

func (s sized) Subject() string { return "ledger.events.p" }
func (s sized) Data() []byte    { return s.data }

func TestAFullInboxRefusesUntilItDrains(t *testing.T) {
	const size = 64 << 10
	in, m, taken := newInbox(), &message{Request: sized{data: make([]byte, size-messageOverhead)}}, 0
	for range 100 * maxWaitingBytes / size {
		if in.add(m, func() {}) {
			taken++
		}
	}
	if taken != maxWaitingBytes/size {
		t.Errorf("it took %d messages of %d bytes", taken, size)
	}
	if in.take(m.Subject()); !in.add(m, func() {}) {
		t.Error("draining made no room")
	}
}
