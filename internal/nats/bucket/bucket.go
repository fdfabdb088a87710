// Package bucket reads a whole KV view for an audit: from NATS, or as a server relays it.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/streamscan"
)

// View names one of the ledger's KV buckets.
type View string

// The views.
const (
	Latest  View = "latest"
	Schemas View = "schemas"
)

// Views lists both.
var Views = []View{Latest, Schemas}

// Bucket is a view, open for one scan.
type Bucket struct {
	Name string `json:"bucket"`
	// Position is the view's checkpoint from before the scan.
	Position uint64 `json:"position"`
	// Scan visits each key once. While the projector works, it may miss a key
	// that has changed since Position. An entry is valid only during the visit.
	Scan func(ctx context.Context, visit func(Entry) error) error `json:"-"`
}

// Entry is one key of a view.
type Entry struct {
	Key string
	// Value is nil for a deleted key.
	Value []byte
	// Late is set for an entry written after the checkpoint.
	Late bool
}

// Open reads a view's checkpoint from NATS.
func Open(ctx context.Context, nc *nats.Conn, namespace events.Namespace, view View) (*Bucket, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	b := &Bucket{Name: namespace.Store(strings.ToUpper(string(view)))}
	stream, err := js.Stream(ctx, "KV_"+b.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, events.Unknown("the KV bucket %s does not exist; a running projector makes it", b.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", b.Name, err)
	}
	var checkpoint struct {
		Position uint64 `json:"position"`
	}
	var sequence uint64
	msg, err := stream.GetLastMsgForSubject(ctx, namespace.Subject("checkpoint."+string(view)))
	if err == nil {
		sequence, err = msg.Sequence, json.Unmarshal(msg.Data, &checkpoint)
	}
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, fmt.Errorf("read the checkpoint of %s: %w", b.Name, err)
	}
	b.Position = checkpoint.Position
	prefix := "$KV." + b.Name + "."
	b.Scan = func(ctx context.Context, visit func(Entry) error) error {
		// Without a filter, the server need not match every subject.
		return streamscan.Scan(ctx, stream, ">", func(msg *jetstream.RawStreamMsg) error {
			key, isKey := strings.CutPrefix(msg.Subject, prefix)
			if !isKey {
				return nil
			}
			return visit(Entry{Key: key, Value: valueOf(msg), Late: msg.Sequence > sequence})
		})
	}
	return b, nil
}

// valueOf is what a KV client would get.
func valueOf(msg *jetstream.RawStreamMsg) []byte {
	switch operation := msg.Header.Get("KV-Operation"); {
	case operation == "DEL", operation == "PURGE", msg.Header.Get(jetstream.MarkerReasonHeader) != "":
		return nil
	case msg.Data == nil:
		return []byte{}
	}
	return msg.Data
}
