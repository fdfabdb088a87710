package gate

import (
	"bufio"
	"bytes"
	"context"
	stdjson "encoding/json" // The server uses this decoder, so both read a body alike.
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/partledger/partledger/internal/server/consumers"
)

const (
	relayBuffer = 16 << 10
	// maxInspectedBytes bounds what the gate holds of one message: its
	// headers, or a request to JetStream. The rest streams through.
	maxInspectedBytes = 64 << 10
)

// relay is one client's connection through the gate.
type relay struct {
	// id is the server's number for the connection.
	id            uint64
	pass          *Pass
	pacer         *pacer
	consumers     *consumers.Registry
	subscriptions *subscriptions
	// echoes is set unless the client asked not to be sent its own messages.
	echoes bool
	// limitsBytes is set once the client has itself given a pull max_bytes.
	limitsBytes atomic.Bool

	fromClient *bufio.Reader
	toServer   *bufio.Writer
	fromServer *bufio.Reader
	// writing keeps a refusal from landing in the middle of a message.
	writing  sync.Mutex
	toClient *outbox
}

func newRelay(inner net.Conn, registry *consumers.Registry, pacer *pacer) *relay {
	return &relay{consumers: registry, pacer: pacer, fromServer: bufio.NewReaderSize(inner, relayBuffer), toServer: bufio.NewWriterSize(inner, relayBuffer)}
}

// forward passes on what the client may say. Each line is written anew from
// its words, so the server cannot read it otherwise than the gate did.
func (r *relay) forward(ctx context.Context) error {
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
			err = r.publish(ctx, line)
		case "SUB":
			err = r.subscribe(line)
		case "UNSUB":
			err = r.unsubscribe(line)
		case "PING", "PONG":
			err = line.writeTo(r.toServer)
		default:
			return r.dismiss(unknownOperation)
		}
		if err != nil {
			return err
		}
	}
}

func (r *relay) publish(ctx context.Context, line operation) error {
	m, ok := line.publication()
	if !ok {
		return r.dismiss(unknownOperation)
	}
	action, consumer := consumers.ParseSubject(m.subject)
	held, inspectsBody := m.headerBytes, !r.pass.Trusted && (action != consumers.None || strings.HasPrefix(m.subject, directGetPrefix))
	if inspectsBody {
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
	case m.reply != "" && (!r.pass.DeliverTo(m.reply) || !r.mayUseInbox(m.reply)):
		err = r.refuse("Permissions Violation for Publish with Reply of %q", m.reply)
	case inspectsBody:
		err = r.requestOfJetStream(ctx, m, action, consumer, start[:m.headerBytes], start[m.headerBytes:])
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

func (r *relay) mayUseInbox(subject string) bool {
	return r.pass.Trusted || r.consumers.PermitInbox(r.pass.Holder, subject) == nil
}

// requestOfJetStream passes on a request that concerns a consumer, or that could make the server send much.
func (r *relay) requestOfJetStream(ctx context.Context, m publication, action consumers.Action, consumer consumers.ID, header, body []byte) error {
	send := func() error { return writeMessage(r.toServer, m.subject, m.reply, header, body) }
	switch {
	case action == consumers.None:
		var several bool
		if body, several = limitDirectGet(body); several {
			stream, _, _ := strings.Cut(strings.TrimPrefix(m.subject, directGetPrefix), ".")
			return r.inTurn(ctx, consumers.ID{Stream: stream}, send)
		}
		return send()
	// Without tokens, users may keep streams of their own.
	case !r.consumers.Covers(consumer.Stream):
		var request server.CreateConsumerRequest
		if action == consumers.Create && (stdjson.Unmarshal(body, &request) != nil || request.Config.DeliverSubject != "" && !r.pass.DeliverTo(request.Config.DeliverSubject)) {
			return r.refuse("Permissions Violation for Publish to %q", m.subject)
		}
		return send()
	case action == consumers.Create, action == consumers.Delete:
		// A new push consumer begins to deliver at once.
		return r.inTurn(ctx, consumer, func() error {
			return r.answer(m.reply, r.consumers.Answer(ctx, consumers.User{Holder: r.pass.Holder, MayDeliverTo: r.pass.DeliverTo}, m.subject, body))
		})
	}
	if err := r.consumers.Permit(ctx, r.pass.Holder, consumer); err != nil {
		return r.refuse("Permissions Violation for Publish to %q: %v", m.subject, err)
	}
	switch pull, ackAndPull := bytes.CutPrefix(body, server.AckNext); {
	case action == consumers.Pull:
		body = r.limitPull(body)
	case action == consumers.Acknowledge && ackAndPull:
		body = append(bytes.Clone(server.AckNext), r.limitPull(pull)...)
	case action == consumers.Acknowledge:
		return send()
	}
	return r.inTurn(ctx, consumer, send)
}

// answer replies in the server's place. It goes by way of the client's own
// connection where it can, so that it follows the client's subscription to reply.
func (r *relay) answer(reply string, body []byte) error {
	switch {
	case reply == "":
		return nil
	case r.echoes:
		return writeMessage(r.toServer, reply, "", nil, body)
	}
	return r.consumers.Conn().Publish(reply, body)
}

// deliver queues all that the server says for the client, a whole message at a
// time. It never waits for the client, so the server holds no backlog of its own.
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
	if sid, size, isMessage := parseDelivery(line); isMessage {
		r.subscriptions.countDelivery(sid)
		if err := r.deliverMessage(line, size); err != nil {
			return err
		}
	} else if _, err := r.toClient.Write(line); err != nil {
		return err
	}
	if r.fromServer.Buffered() == 0 {
		r.toClient.flush()
	}
	return nil
}

func (r *relay) deliverMessage(line []byte, size int) error {
	var to io.Writer = r.toClient
	if line[0] == 'H' && size >= len(batchCompleted) && size < maxStatusBytes && !r.limitsBytes.Load() {
		line = bytes.Clone(line) // Peek may move what the reader holds.
		if start, _ := r.fromServer.Peek(len(batchCompleted)); string(start) == batchCompleted {
			to = io.Discard
		}
	}
	if _, err := to.Write(line); err != nil {
		return err
	}
	return pipe(to, r.fromServer, size+len(lineEnd))
}

// refuse tells the client in the server's own words, which client libraries know.
func (r *relay) refuse(format string, args ...any) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	defer r.toClient.flush()
	_, err := r.toClient.Write(errorLine(fmt.Sprintf(format, args...)))
	return err
}

// dismiss is a refusal that ends the connection.
func (r *relay) dismiss(reason string) error {
	return errors.Join(errors.New(reason), r.refuse("%s", reason))
}
