// Package files keeps files under their digests in a JetStream object store.
//
// Any NATS client can read the store. This package writes its messages itself,
// because the client library's Put holds up to half a gigabyte in flight and
// offers no guard, which a reclaim needs against an upload of the same file.
package files

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
)

// requestTimeout is how long NATS may take over one message.
const requestTimeout = 30 * time.Second

// Store is one ledger's files. Its bucket is made by the first upload.
type Store struct {
	// Usage, if set, measures the embedded NATS's store.
	Usage Usage

	js       jetstream.JetStream
	bucket   string
	stream   string
	replicas int
	// dropping bounds the purges that wait for purging.
	dropping chan struct{}
	purging  sync.Mutex
}

// New returns a ledger's store. It does not contact NATS.
func New(nc *nats.Conn, namespace events.Namespace, replicas int) (*Store, error) {
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	return &Store{js: js, bucket: namespace.Store("FILES"), stream: Stream(namespace), replicas: max(replicas, 1), dropping: make(chan struct{}, 64)}, err
}

// Stream names the stream that holds a ledger's files.
func Stream(namespace events.Namespace) string { return "OBJ_" + namespace.Store("FILES") }

func (s *Store) chunkPrefix() string { return "$O." + s.bucket + ".C." }

func (s *Store) metaPrefix() string { return "$O." + s.bucket + ".M." }

func (s *Store) metaSubject(digest string) string {
	return s.metaPrefix() + base64.URLEncoding.EncodeToString([]byte(digest))
}

// Create makes the bucket ahead of the first upload.
func (s *Store) Create(ctx context.Context) error {
	_, err := s.create(ctx)
	return err
}

// create makes the bucket as a stream, without direct gets: a replica that
// answered one could deny a file that has just been stored.
func (s *Store) create(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, s.stream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	return s.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: s.stream, Description: "The ledger's stored files. Only ledgerd writes here.",
		Subjects: []string{s.chunkPrefix() + ">", s.metaPrefix() + ">"},
		Storage:  jetstream.FileStorage, Replicas: s.replicas, Discard: jetstream.DiscardNew, AllowRollup: true,
	})
}

// object is a file's description, as the message at sequence has it.
type object struct {
	jetstream.ObjectInfo
	sequence uint64
}

func (o object) present() bool { return o.sequence > 0 && !o.Deleted }

func (o object) file() events.File { return events.File{Digest: o.Name, Size: int64(o.Size)} }

func readObject(data []byte, sequence uint64, stored time.Time) (object, error) {
	o := object{sequence: sequence}
	err := json.Unmarshal(data, &o.ObjectInfo)
	o.ModTime = stored
	return o, err
}

// find returns the zero object for a file that was never stored.
func (s *Store) find(ctx context.Context, stream jetstream.Stream, digest string) (object, error) {
	msg, err := stream.GetLastMsgForSubject(ctx, s.metaSubject(digest))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return object{}, nil
	}
	if err != nil {
		return object{}, err
	}
	return readObject(msg.Data, msg.Sequence, msg.Time)
}

// errOvertaken means that a file's description has changed since it was read.
var errOvertaken = errors.New("the file was uploaded or reclaimed meanwhile")

// describe replaces the description at o.sequence, which also renews its time.
func (s *Store) describe(ctx context.Context, o object) error {
	o.ModTime = time.Time{}
	data, err := json.Marshal(o.ObjectInfo)
	if err != nil {
		return err
	}
	msg := &nats.Msg{Subject: s.metaSubject(o.Name), Data: data, Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}}
	_, err = s.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequencePerSubject(o.sequence))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && strings.Contains(refusal.Description, "wrong last sequence") {
		return errOvertaken
	}
	return err
}

// natsFailure words a failure of NATS for whoever is waiting on a file.
func (s *Store) natsFailure(err error) error {
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		return fmt.Errorf("object store %s: %w; check that NATS has disk space", s.bucket, err)
	}
	return events.Unavailable("object store %s: %v; try again", s.bucket, err)
}
