package projections

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
)

const (
	requestTimeout = 2 * time.Second
	// checkpointHeader carries the feed's checkpoint, on the last entry of each
	// batch. A message of its own would reach the feed's consumers.
	checkpointHeader = "Ledger-Checkpoint"
)

// Checkpoint says how much of the log a view holds.
type Checkpoint struct {
	// Position is that of the last event in the view.
	Position uint64 `json:"position"`
	// After is the last commit that the view holds whole. Position may lie in the next.
	After events.Head `json:"after"`
	// Sequence is the checkpoint's own in the view's stream. Everything up to
	// it shows the ledger as of Position.
	Sequence uint64 `json:"-"`
}

// checkpointSubject belongs to a bucket's stream but is no key, so KV clients never see it.
func (v View) checkpointSubject(namespace events.Namespace) string {
	return namespace.Subject("checkpoint." + string(v))
}

// ReadCheckpoint returns a view's checkpoint, which is zero while the view is
// empty. A view that does not exist is a [jetstream.ErrStreamNotFound].
func ReadCheckpoint(ctx context.Context, nc *nats.Conn, namespace events.Namespace, view View) (Checkpoint, error) {
	subject := view.checkpointSubject(namespace)
	if view == Feed {
		subject = view.Prefix(namespace) + ">"
	}
	var checkpoint Checkpoint
	last, err := lastMessage(ctx, nc, view.Stream(namespace), subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return checkpoint, nil
	}
	if err != nil {
		return checkpoint, fmt.Errorf("read the checkpoint of %s: %w", view.Name(namespace), err)
	}
	text := last.Data
	if view == Feed {
		if text = carriedCheckpoint(last.Header); len(text) == 0 {
			return checkpoint, nil
		}
	}
	if err := json.Unmarshal(text, &checkpoint); err != nil {
		return checkpoint, fmt.Errorf("the checkpoint of %s is damaged (%w); run `projector rebuild %s`", view.Name(namespace), err, view)
	}
	checkpoint.Sequence = last.Sequence
	return checkpoint, nil
}

func carriedCheckpoint(headers []byte) []byte {
	header, _ := nats.DecodeHeadersMsg(headers)
	return []byte(header.Get(checkpointHeader))
}

// FeedCheckpoint returns the checkpoint in the stored headers of an entry of the feed, if they hold one.
func FeedCheckpoint(sequence uint64, headers []byte) (checkpoint Checkpoint, ok bool) {
	if !bytes.Contains(headers, []byte(checkpointHeader)) {
		return checkpoint, false
	}
	err := json.Unmarshal(carriedCheckpoint(headers), &checkpoint)
	checkpoint.Sequence = sequence
	return checkpoint, err == nil
}

type storedMessage struct {
	Sequence uint64 `json:"seq"`
	Header   []byte `json:"hdrs"`
	Data     []byte `json:"data"`
}

// lastMessage asks the stream's leader. The client library would ask any
// replica of a stream that allows direct gets.
func lastMessage(ctx context.Context, nc *nats.Conn, stream, subject string) (*storedMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := nc.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+stream, fmt.Appendf(nil, `{"last_by_subj":%q}`, subject))
	if err != nil {
		return nil, err
	}
	var answer struct {
		Error   *jetstream.APIError `json:"error"`
		Message storedMessage       `json:"message"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil {
		return nil, answer.Error
	}
	return &answer.Message, nil
}
