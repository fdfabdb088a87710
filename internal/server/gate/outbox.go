package gate

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/server/quota"
)

const (
	chunkBytes = 32 << 10
	// stallTimeout is how long a client may take over one chunk.
	stallTimeout = 30 * time.Second
)

var chunkPool = sync.Pool{New: func() any { return &chunk{data: make([]byte, 0, chunkBytes)} }}

type chunk struct {
	data []byte
	// lease is nil for the first chunk of a backlog, so a client that keeps up never needs its share.
	lease *quota.Lease
}

// buffers is the memory for what clients have not read yet. When it runs out,
// the connection with the longest backlog goes, among those of the token that has most.
type buffers struct {
	quota *quota.Quota

	mutex    sync.Mutex
	outboxes map[*outbox]bool
}

func newBuffers() *buffers {
	return &buffers{quota: quota.NewBytes(MaxBufferedBytes, "unread messages"), outboxes: map[*outbox]bool{}}
}

// open returns a connection's outbox. If the connection must go to make room, drop is called.
func (b *buffers) open(holder quota.Holder, drop func()) *outbox {
	o := &outbox{buffers: b, holder: holder, drop: drop, ready: make(chan struct{}, 1)}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.outboxes[o] = true
	return o
}

// slowest returns nil if no connection has a backlog.
func (b *buffers) slowest() (slowest *outbox) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	backlogs, totals := map[*outbox]int{}, map[quota.Holder]int{}
	for o := range b.outboxes {
		if backlog := o.backlog(); backlog > 0 {
			backlogs[o], totals[o.holder] = backlog, totals[o.holder]+backlog
		}
	}
	for o, backlog := range backlogs {
		if slowest == nil || totals[o.holder] > totals[slowest.holder] || o.holder == slowest.holder && backlog > backlogs[slowest] {
			slowest = o
		}
	}
	return slowest
}

// outbox queues bytes for one client. One goroutine at a time may write to it.
type outbox struct {
	buffers *buffers
	holder  quota.Holder
	drop    func()
	ready   chan struct{}

	mutex  sync.Mutex
	chunks []*chunk
	// closed is set once nothing more will be queued.
	closed bool
}

func (o *outbox) backlog() int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return len(o.chunks)
}

func (o *outbox) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n, err := o.put(rest)
		if err == net.ErrClosed {
			return 0, err
		}
		if rest = rest[n:]; err != nil {
			if slowest := o.buffers.slowest(); slowest != nil && slowest.discard() {
				slowest.drop()
			}
		}
	}
	return len(p), nil
}

// put queues as much of p as one chunk takes. It fails if the holder's share has no room.
func (o *outbox) put(p []byte) (n int, err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.closed {
		return 0, net.ErrClosed
	}
	if len(o.chunks) == 0 || len(o.chunks[len(o.chunks)-1].data) == chunkBytes {
		var lease *quota.Lease
		if len(o.chunks) > 0 {
			o.flush()
			if lease, err = o.buffers.quota.Take(o.holder, chunkBytes); err != nil {
				return 0, err
			}
		}
		next := chunkPool.Get().(*chunk)
		next.data, next.lease = next.data[:0], lease
		o.chunks = append(o.chunks, next)
	}
	last := o.chunks[len(o.chunks)-1]
	n = min(len(p), chunkBytes-len(last.data))
	last.data = append(last.data, p[:n]...)
	return n, nil
}

// flush has what is queued sent.
func (o *outbox) flush() {
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

// finish ends the connection once what is queued has been sent.
func (o *outbox) finish() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.closed = true
	o.flush()
}

// discard gives up what is queued, and reports whether this was its first call.
func (o *outbox) discard() bool {
	o.mutex.Lock()
	for _, c := range o.chunks {
		c.lease.Release()
		chunkPool.Put(c)
	}
	o.chunks, o.closed = nil, true
	o.mutex.Unlock()
	o.buffers.mutex.Lock()
	defer o.buffers.mutex.Unlock()
	first := o.buffers.outboxes[o]
	delete(o.buffers.outboxes, o)
	return first
}

// take removes the oldest chunk, if there is one.
func (o *outbox) take() (c *chunk, closed bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.chunks) > 0 {
		c, o.chunks[0], o.chunks = o.chunks[0], nil, o.chunks[1:]
		c.lease.Release()
	}
	return c, o.closed
}

// sendTo writes the queue to the client until the outbox is closed and empty.
func (o *outbox) sendTo(ctx context.Context, client net.Conn) error {
	for {
		c, closed := o.take()
		if c != nil {
			_ = client.SetWriteDeadline(time.Now().Add(stallTimeout)) // If this fails, so does the write.
			_, err := client.Write(c.data)
			if chunkPool.Put(c); err != nil {
				return err
			}
			continue
		}
		if closed {
			return nil
		}
		select {
		case <-o.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
