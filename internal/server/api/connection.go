package api

import (
	"context"
	"crypto/tls"
	"net"
	"runtime"
	"time"

	"github.com/partledger/partledger/internal/server/quota"
)

// An answer must move by this much within [StallTimeout].
const writeStep = 1 << 20

// Listener holds a listener to [MaxConnections]. A newcomer always gets in: at
// the limit, the server closes the longest idle connection of whoever has most
// idle ones. A connection counts as idle unless a caller who may use the ledger has
// a request under way on it. The [net/http.Server] must use [ConnContext].
func Listener(inner net.Listener) net.Listener {
	return &listener{inner, quota.New(MaxConnections, "connections")}
}

type listener struct {
	net.Listener
	connections *quota.Quota
}

func (l *listener) Accept() (net.Conn, error) {
	// A flood of newcomers waits in the kernel, and not in Go's queue ahead of the work under way.
	runtime.Gosched()
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		lease, err := l.connections.Displace()
		if err != nil { // MaxRequests keeps this from happening.
			_ = conn.Close()
			continue
		}
		c := &connection{Conn: conn, lease: lease, evict: func() { _ = conn.Close() }}
		c.idle()
		return c, nil
	}
}

// connection has a place among the server's connections, and fails a write to a peer that stops reading.
type connection struct {
	net.Conn
	lease *quota.Lease
	evict func()
}

type connectionKey struct{}

// ConnContext lets requests find the connection of a [Listener] that they came on.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

// connectionOf is nil for a request that came through no [Listener].
func connectionOf(ctx context.Context) *connection {
	c, _ := ctx.Value(connectionKey{}).(*connection)
	return c
}

// use returns how many connections the holder has, idle ones included.
func (c *connection) use(holder quota.Holder) int64 {
	if c == nil {
		return 0
	}
	return c.lease.Assign(holder)
}

func (c *connection) idle() {
	if c != nil {
		c.lease.AllowEviction(c.evict)
	}
}

func (c *connection) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(StallTimeout)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writeStep)])
			written += n
		}
	}
	return written, err
}

// CloseWrite lets net/http finish a refusal before it drops an unread body.
func (c *connection) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *connection) Close() error {
	c.lease.Release()
	return c.Conn.Close()
}
