package broker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	stdjson "encoding/json" // the server's own decoder, so that both read a body alike
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	handshakeTimeout = 10 * time.Second
	stallTimeout     = 30 * time.Second
	relayBuffer      = 16 << 10
	// maxInspectedBytes bounds what the gate holds of one message: its
	// headers, or a consumer's settings. The rest streams through.
	maxInspectedBytes = 64 << 10
)

// relay is one client's connection through the gate.
type relay struct {
	pass       *Pass
	fromClient *bufio.Reader
	toServer   *bufio.Writer
	fromServer *bufio.Reader
	// writing keeps a refusal from landing in the middle of a message.
	writing  sync.Mutex
	toClient *bufio.Writer
}

// impatient gives up on a client that has stopped reading.
type impatient struct{ conn net.Conn }

func (w impatient) Write(p []byte) (int, error) {
	if err := w.conn.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return w.conn.Write(p)
}

// relay serves one client, and returns why it stopped.
func (g *Gate) relay(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	inner, err := g.Broker.InProcessConn()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = inner.Close() })
	r := &relay{fromServer: bufio.NewReaderSize(inner, relayBuffer), toServer: bufio.NewWriterSize(inner, relayBuffer)}
	if err := g.greet(r, conn); err != nil {
		return err
	}
	defer context.AfterFunc(r.pass.Valid, cancel)()
	go func() {
		defer cancel()
		_ = r.deliver() // the client's side then fails too, and is reported
	}()
	// What came before a fault still counts, as it would without the gate.
	return errors.Join(r.forward(), r.toServer.Flush())
}

// greet sends the server's INFO as the gate's own, and judges the CONNECT that answers it.
func (g *Gate) greet(r *relay, conn net.Conn) error {
	if err := conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	if err := g.sendInfo(r, conn); err != nil {
		return err
	}
	if g.TLS != nil {
		conn = tls.Server(conn, g.TLS)
	}
	r.fromClient, r.toClient = bufio.NewReaderSize(conn, relayBuffer), bufio.NewWriterSize(impatient{conn}, relayBuffer)
	line, err := r.fromClient.ReadSlice('\n')
	if err != nil {
		return err
	}
	var options server.ClientOpts
	const verb = "CONNECT"
	if len(line) < len(verb) || !strings.EqualFold(string(line[:len(verb)]), verb) || stdjson.Unmarshal(line[len(verb):], &options) != nil {
		return r.dismiss("Authorization Violation")
	}
	r.pass, err = g.Admit(Client{Secret: cmp.Or(options.Token, options.Password), OfLedger: strings.HasPrefix(options.Name, dialedPrefix)})
	if err != nil {
		return errors.Join(r.dismiss("Authorization Violation"), err)
	}
	connect, err := stdjson.Marshal(server.ClientOpts{
		Echo: options.Echo || !bytes.Contains(line, []byte(`"echo"`)), Verbose: options.Verbose, Name: options.Name, Lang: options.Lang, Version: options.Version,
		Headers: options.Headers, NoResponders: options.NoResponders,
	})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(r.toServer, "CONNECT %s\r\n", connect); err != nil {
		return err
	}
	return conn.SetDeadline(time.Time{})
}

func (g *Gate) sendInfo(r *relay, conn net.Conn) error {
	line, err := r.fromServer.ReadSlice('\n')
	if err != nil {
		return err
	}
	var info server.Info
	if err := stdjson.Unmarshal(bytes.TrimPrefix(line, []byte("INFO")), &info); err != nil {
		return err
	}
	info.AuthRequired, info.TLSRequired = g.TokensRequired(), g.TLS != nil
	if address, ok := conn.LocalAddr().(*net.TCPAddr); ok {
		info.Host, info.Port = address.IP.String(), address.Port
	}
	text, err := stdjson.Marshal(info)
	if err == nil {
		_, err = fmt.Fprintf(conn, "INFO %s\r\n", text)
	}
	return err
}

// forward passes on what the client may say. Each line is written anew from
// its words, so the server cannot read it otherwise than the gate did.
func (r *relay) forward() error {
	for {
		if r.fromClient.Buffered() == 0 {
			if err := r.toServer.Flush(); err != nil {
				return err
			}
		}
		line, err := readOperation(r.fromClient)
		if errors.Is(err, bufio.ErrBufferFull) {
			return r.dismiss("maximum control line exceeded")
		}
		if err != nil {
			return err
		}
		switch line.verb {
		case "PUB", "HPUB":
			err = r.publish(line)
		case "SUB":
			if len(line.words) > 0 && !r.pass.Subscribe(line.words[0]) {
				err = r.refuse("Permissions Violation for Subscription to %q", line.words[0])
			} else {
				err = line.writeTo(r.toServer)
			}
		case "UNSUB", "PING", "PONG":
			err = line.writeTo(r.toServer)
		default:
			return r.dismiss("Unknown Protocol Operation")
		}
		if err != nil {
			return err
		}
	}
}

func (r *relay) publish(line operation) error {
	m, ok := line.publication()
	if !ok {
		return r.dismiss("Unknown Protocol Operation")
	}
	held, createsConsumer := m.headerBytes, isConsumerCreation(m.subject)
	if createsConsumer {
		held = m.totalBytes
	}
	if m.totalBytes > server.MAX_PAYLOAD_SIZE || held > maxInspectedBytes {
		return r.dismiss("Maximum Payload Violation")
	}
	start := make([]byte, held)
	if _, err := io.ReadFull(r.fromClient, start); err != nil {
		return err
	}
	var err error
	rest := io.Discard
	switch {
	// A traced message makes the server report to a subject that the header names.
	case !r.pass.Publish(m.subject), m.headerBytes > 0 && bytes.Contains(bytes.ToLower(start[:m.headerBytes]), []byte("nats-trace-dest")):
		err = r.refuse("Permissions Violation for Publish to %q", m.subject)
	case m.reply != "" && !r.pass.DeliverTo(m.reply):
		err = r.refuse("Permissions Violation for Publish with Reply of %q", m.reply)
	case createsConsumer && !r.mayCreate(start[m.headerBytes:]):
		err = r.refuse("Permissions Violation for Publish to %q", m.subject)
	default:
		if rest, err = r.toServer, line.writeTo(r.toServer); err == nil {
			_, err = r.toServer.Write(start)
		}
	}
	if err != nil {
		return err
	}
	return pipe(rest, r.fromClient, m.totalBytes-held+len(lineEnd))
}

func isConsumerCreation(subject string) bool {
	return strings.HasPrefix(subject, "$JS.API.CONSUMER.CREATE.") || strings.HasPrefix(subject, "$JS.API.CONSUMER.DURABLE.CREATE.")
}

func (r *relay) mayCreate(body []byte) bool {
	var request server.CreateConsumerRequest
	return stdjson.Unmarshal(body, &request) == nil && (request.Config.DeliverSubject == "" || r.pass.DeliverTo(request.Config.DeliverSubject))
}

// deliver passes on all that the server says, a whole message at a time. The
// server drops a client that is too slow to take it.
func (r *relay) deliver() error {
	for {
		line, err := r.fromServer.ReadSlice('\n')
		if err != nil {
			return err
		}
		if err := r.deliverOne(line); err != nil {
			return err
		}
	}
}

func (r *relay) deliverOne(line []byte) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	size, isMessage := deliveredBytes(line)
	_, err := r.toClient.Write(line)
	if err == nil && isMessage {
		err = pipe(r.toClient, r.fromServer, size+len(lineEnd))
	}
	if err == nil && r.fromServer.Buffered() == 0 {
		err = r.toClient.Flush()
	}
	return err
}

// refuse tells the client in the server's own words, which client libraries know.
func (r *relay) refuse(format string, args ...any) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if _, err := fmt.Fprintf(r.toClient, "-ERR '"+format+"'\r\n", args...); err != nil {
		return err
	}
	return r.toClient.Flush()
}

// dismiss is a refusal that ends the connection.
func (r *relay) dismiss(reason string) error {
	return errors.Join(errors.New(reason), r.refuse("%s", reason))
}
