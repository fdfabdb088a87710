//go:build slow && linux

package faults

import (
	"io"
	"net"
	"sync"
	"testing"
)

// link is a TCP proxy that can be cut. As on a real network, a cut closes
// nothing: the bytes just wait, and arrive late once it is mended.
type link struct {
	from, to string
	address  string

	mu     sync.Mutex
	mended *sync.Cond
	cuts   int
}

func newLink(t *testing.T, from, to, target string) *link {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	l := &link{from: from, to: to, address: listener.Addr().String()}
	l.mended = sync.NewCond(&l.mu)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(near, target)
		}
	}()
	return l
}

func (l *link) carry(near net.Conn, target string) {
	defer func() { _ = near.Close() }()
	// A server advertises its own address; closing that way leaves none round a cut.
	if l.from == l.to {
		_, _ = io.Copy(io.Discard, near)
		return
	}
	l.wait()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go l.copy(far, near)
	l.copy(near, far)
}

func (l *link) copy(to, from net.Conn) {
	_, _ = io.Copy(gate{l, to}, struct{ io.Reader }{from})
	l.wait()
	_ = to.Close()
}

type gate struct {
	link *link
	to   io.Writer
}

func (g gate) Write(data []byte) (int, error) {
	g.link.wait()
	return g.to.Write(data)
}

func (l *link) wait() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.cuts > 0 {
		l.mended.Wait()
	}
}

func (l *link) cut() (mend func()) {
	change := func(by int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.cuts += by
		l.mended.Broadcast()
	}
	change(1)
	return func() { change(-1) }
}
