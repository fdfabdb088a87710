package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/server/api"
)

// Limits of the HTTP listener.
const (
	MaxConnections = 4096
	MaxHeaderBytes = 64 << 10

	// An answer must move by this much within [api.StallTimeout].
	writeStep = 1 << 20
)

// listen takes an address early, so that a clash is reported before anything
// else starts. Nobody is served until the tokens have been read.
func (d *Daemon) listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; %s takes a free host:port: stop what is using it, or choose another", err, flag)
	}
	d.onClose(func() error { _ = listener.Close(); return nil }) // serving closes it too
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		d.wide = flag + " " + address
	}
	return listener, nil
}

func (d *Daemon) loadCertificate(context.Context) error {
	if d.config.TLSCert == "" && d.config.TLSKey == "" {
		return nil
	}
	if d.config.TLSCert == "" || d.config.TLSKey == "" {
		return errors.New("--tls-cert and --tls-key go together: give both or neither")
	}
	certificate, err := tls.LoadX509KeyPair(d.config.TLSCert, d.config.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	// HTTP/2 is not offered: one request a connection keeps the limits simple.
	d.tls = &tls.Config{Certificates: []tls.Certificate{certificate}}
	return nil
}

func (d *Daemon) url(plain, secure string, listener net.Listener) string {
	if d.tls != nil {
		return secure + "://" + listener.Addr().String()
	}
	return plain + "://" + listener.Addr().String()
}

func (d *Daemon) bound(listener net.Listener) net.Listener {
	listener = &boundedListener{Listener: listener, seats: make(chan struct{}, MaxConnections), plain: d.tls == nil}
	if d.tls != nil {
		return tls.NewListener(listener, d.tls)
	}
	return listener
}

// boundedListener holds a limited number of connections, and drops those that stop reading.
type boundedListener struct {
	net.Listener
	seats chan struct{}
	// plain is set where a refusal can be written without a TLS handshake.
	plain bool
}

const (
	fullProblem = `{"title":"Service Unavailable","status":503,"detail":"this server is at its limit of 4,096 connections; try again shortly"}`
	fullAnswer  = "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Type: application/problem+json\r\n\r\n" + fullProblem
)

func (l *boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.seats <- struct{}{}:
			return &boundedConn{Conn: conn, leave: sync.OnceFunc(func() { <-l.seats })}, nil
		default:
			if l.plain {
				_, _ = conn.Write([]byte(fullAnswer)) // it fits an empty socket, so this does not wait
			}
			_ = conn.Close()
		}
	}
}

type boundedConn struct {
	net.Conn
	leave func()
}

func (c *boundedConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(api.StallTimeout)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writeStep)])
			written += n
		}
	}
	return written, err
}

// CloseWrite lets net/http finish a refusal before it drops an unread body.
func (c *boundedConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *boundedConn) Close() error {
	c.leave()
	return c.Conn.Close()
}
