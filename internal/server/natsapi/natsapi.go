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
	"net/http"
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
)

var errFull = events.Problemf(http.StatusTooManyRequests, "this server is at its limit of 64 MiB of NATS requests under way; try again shortly")

// Config is what the service takes requests for.
type Config struct {
	Conn    *nats.Conn
	Ledger  *ledger.Ledger
	Keyring *access.Keyring
	Logger  *slog.Logger
}

// Service answers requests until it is stopped.
type Service struct {
	Config
	ctx     context.Context
	service micro.Service
	js      jetstream.JetStream
	inbox   *inbox
	working sync.WaitGroup
}

// Start subscribes in a queue group, so that one server takes each request.
func Start(ctx context.Context, config Config) (*Service, error) {
	s := &Service{Config: config, ctx: ctx, inbox: newInbox()}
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

// Stop takes no more requests, and answers those it has.
func (s *Service) Stop() error {
	err := s.service.Stop()
	s.inbox.close()
	s.working.Wait()
	return err
}

func (s *Service) receive(request micro.Request) {
	if err := s.checkReplySubject(request.Reply()); err != nil {
		s.Logger.Warn("ignored a NATS request", "subject", request.Subject(), "cause", err)
		return
	}
	body := events.TrimByteOrderMark(request.Data())
	m := &message{Request: request, documents: [][]byte{body}}
	// Before any parsing, so that refusing keeps up with a flood.
	if !s.inbox.hasRoom() {
		s.refuse(m, errFull)
		return
	}
	if m.batch = isBatch(body); m.batch {
		var err error
		if m.documents, err = events.SplitBatch(body); err != nil {
			s.refuse(m, err)
			return
		}
	}
	accepted := s.inbox.add(m, func() { s.working.Go(func() { s.drain(request.Subject()) }) })
	if !accepted {
		s.refuse(m, events.Problemf(http.StatusTooManyRequests, "this server is stopping; try again shortly"))
	}
}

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
	if subject == "" || subject[0] == '_' {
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
	producer := subject[strings.LastIndexByte(subject, '.')+1:]
	for messages := s.inbox.take(subject, 0); messages != nil; messages = s.inbox.take(subject, len(messages)) {
		var documents [][]byte
		for _, m := range messages {
			documents = append(documents, m.documents...)
		}
		verdicts, err := s.submit(producer, documents)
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

func (s *Service) submit(producer string, documents [][]byte) ([]events.Verdict, error) {
	caller, err := s.Keyring.Producer(producer)
	if err != nil {
		return nil, err
	}
	triggers := s.Ledger.Triggers(s.ctx)
	permit := func(request events.Request) error {
		return cmp.Or(checkKind(request), caller.Permit(request, triggers))
	}
	return s.Ledger.SubmitJSON(s.ctx, ledger.Sender{Actor: "nats:" + producer, Permit: permit}, documents, false)
}

func checkKind(request events.Request) error {
	switch request.Kind() {
	case events.KindPublish, events.KindDeclare, events.KindDelete, events.KindKeysAdd, events.KindKeysRemove:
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
	if m.Reply() == "" {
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
	if err := s.Conn.Publish(m.Reply(), body); err != nil {
		s.Logger.Warn("could not answer a NATS request", "cause", err)
	}
}
