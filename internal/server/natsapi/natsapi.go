// Package natsapi takes requests from any NATS client, on
// ledger.events.<producer>.
package natsapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/files"
)

// stopGrace is how long the requests already taken may go on once the service stops.
const stopGrace = 2 * time.Second

// Config is what the service takes requests for.
type Config struct {
	Conn    *nats.Conn
	Ledger  *ledger.Ledger
	Keyring *access.Keyring
	Files   *files.Store
	Logger  *slog.Logger
}

// Service answers requests until it is stopped.
type Service struct {
	Config
	ctx     context.Context
	cancel  context.CancelFunc
	service micro.Service
	js      jetstream.JetStream
	inbox   *inbox
	working sync.WaitGroup
}

// Start subscribes in a queue group, so that one server takes each request.
func Start(ctx context.Context, config Config) (*Service, error) {
	s := &Service{Config: config, inbox: newInbox()}
	s.ctx, s.cancel = context.WithCancel(ctx)
	var err error
	if s.js, err = jetstream.New(config.Conn); err != nil {
		return nil, err
	}
	namespace := config.Ledger.Namespace
	s.service, err = micro.AddService(config.Conn, micro.Config{
		Name: string(namespace), Version: "1.0.0", Description: "partledger: publish, declare and delete",
		Endpoint: &micro.EndpointConfig{Subject: namespace.Subject("events.*"), Handler: micro.HandlerFunc(s.receive)},
	})
	if err != nil {
		return nil, err
	}
	return s, config.Conn.Flush()
}

// Stop takes no more requests, and answers those it has. It refuses the ones that it cannot judge in time.
func (s *Service) Stop() error {
	defer s.cancel()
	defer time.AfterFunc(stopGrace, s.cancel).Stop()
	err := s.service.Stop()
	s.inbox.close()
	s.working.Wait()
	return err
}

// receive runs for every producer in one goroutine, so it never waits.
func (s *Service) receive(request micro.Request) {
	m := &message{Request: request}
	if isInbox(request.Reply()) {
		m.replyTo = request.Reply()
	}
	if err := s.enqueue(m); err != nil {
		s.refuse(m, err)
	}
}

func (s *Service) enqueue(m *message) error {
	caller, err := s.Keyring.Producer(producerOf(m.Subject()))
	if err != nil {
		return err
	}
	// This comes before any parsing, so that refusing keeps up with a flood.
	if err := s.inbox.checkRoom(caller.Holder(), len(m.Data())); err != nil {
		return err
	}
	body := events.TrimByteOrderMark(m.Data())
	if m.batch = isBatch(body); !m.batch {
		m.documents = [][]byte{body}
	} else if m.documents, err = events.SplitBatch(body); err != nil && m.replyTo == m.Reply() {
		return err
	}
	m.malformed = err
	return s.inbox.add(m, caller.Holder(), func() { s.working.Go(func() { s.drain(m.Subject()) }) })
}

func producerOf(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

func isInbox(subject string) bool { return subject == "" || subject[0] == '_' }

// isBatch tells a JSON array, or JSON lines, from one request.
func isBatch(data []byte) bool {
	data = bytes.TrimSpace(data)
	if bytes.HasPrefix(data, []byte("[")) {
		return true
	}
	first, _, several := bytes.Cut(data, []byte("\n"))
	return several && jsontext.Value(first).IsValid()
}

// checkReplySubject keeps a producer from having this server, which may
// publish anywhere, write into a stream or call an API on its behalf.
func (s *Service) checkReplySubject(subject string) error {
	if isInbox(subject) {
		return nil
	}
	refusal := fmt.Errorf("the reply subject %q is not an inbox", subject)
	if subject[0] == '$' || strings.HasPrefix(subject, s.Ledger.Namespace.Subject("")) {
		return refusal
	}
	ctx, cancel := context.WithTimeout(s.ctx, time.Second)
	defer cancel()
	if _, err := s.js.StreamNameBySubject(ctx, subject); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return errors.Join(refusal, err)
	}
	return nil
}

// drain submits one producer's messages in the order that they came, as many
// together as have queued up.
func (s *Service) drain(subject string) {
	for taken := s.inbox.take(subject, 0); taken != nil; taken = s.inbox.take(subject, len(taken)) {
		var documents [][]byte
		messages := make([]*message, 0, len(taken))
		for _, m := range taken {
			if s.screen(m) {
				messages, documents = append(messages, m), append(documents, m.documents...)
			}
		}
		verdicts, err := s.submit(producerOf(subject), documents)
		for _, m := range messages {
			if err != nil {
				s.refuse(m, err)
				continue
			}
			s.answer(m, verdicts[:len(m.documents)])
			verdicts = verdicts[len(m.documents):]
		}
	}
}

// screen reports whether a queued message is to be judged, and otherwise deals with it.
func (s *Service) screen(m *message) bool {
	if s.ctx.Err() != nil {
		s.refuse(m, errStopping)
		return false
	}
	if err := s.checkReplySubject(m.Reply()); err != nil {
		s.Logger.Warn("ignored a NATS request", "subject", m.Subject(), "cause", err)
		return false
	}
	if m.replyTo = m.Reply(); m.malformed != nil {
		s.refuse(m, m.malformed)
	}
	return m.malformed == nil
}

func (s *Service) submit(producer string, documents [][]byte) ([]events.Verdict, error) {
	caller, err := s.Keyring.Producer(producer)
	if err != nil {
		return nil, err
	}
	triggers := s.Ledger.Triggers(s.ctx)
	permit := func(request events.Request) error {
		if err := cmp.Or(checkKind(request), caller.Permit(request, triggers)); err != nil {
			return err
		}
		return s.Files.Permit(s.ctx, s.Ledger.Read, caller, request)
	}
	verdicts, err := s.Ledger.SubmitJSON(s.ctx, ledger.Sender{Actor: "nats:" + producer, Permit: permit}, documents, ledger.Options{})
	if errors.Is(err, context.Canceled) {
		err = events.Unavailable("this server is stopping; try again, with the same version or id")
	}
	return verdicts, err
}

func checkKind(request events.Request) error {
	switch request.Kind() {
	case events.KindPublish, events.KindDeclare, events.KindDelete, events.KindKeysAdd, events.KindKeysRemove:
		return nil
	case events.KindRunHeartbeat, events.KindRunHandover, events.KindRunRelease, events.KindRunFinish:
		return nil
	default:
		return events.Malformed("type: %s is taken over HTTP only", request.Kind())
	}
}

func (s *Service) refuse(m *message, err error) {
	m.batch = false
	s.answer(m, []events.Verdict{events.Reject(err)})
}

// answer replies with the verdict and, in the same object, the members that a
// JetStream client's publish reads as an acknowledgement or an error.
func (s *Service) answer(m *message, verdicts []events.Verdict) {
	if m.replyTo == "" {
		return
	}
	var body []byte
	var position uint64
	for i := range verdicts {
		position = max(position, verdicts[i].Position)
	}
	if m.batch {
		body = events.AppendVerdictsWithin(nil, verdicts, int(s.Conn.MaxPayload())-256)
	} else {
		body = verdicts[0].AppendJSON(make([]byte, 0, 320))
	}
	body = body[:len(body)-1]
	if !m.batch && verdicts[0].Status == events.Rejected {
		failure, _ := json.Marshal(map[string]any{"code": verdicts[0].Code, "description": verdicts[0].Reason}, jsontext.AllowInvalidUTF8(true))
		body = fmt.Appendf(body, `,"error":%s}`, failure)
	} else {
		body = fmt.Appendf(body, `,"stream":"%s","seq":%d,"duplicate":%t}`,
			s.Ledger.Namespace.Store("EVENTS"), position, !m.batch && verdicts[0].Status == events.Unchanged)
	}
	if err := s.Conn.Publish(m.replyTo, body); err != nil {
		s.Logger.Warn("could not answer a NATS request", "cause", err)
	}
}
