package files

import (
	"context"
	"errors"
	"maps"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/server/access"
)

// ownerPrefix opens the name of each owner in a file's metadata.
const ownerPrefix = "owner:"

func (o *object) addOwner(token string) {
	if token != "" {
		owners := map[string]string{ownerPrefix + token: ""}
		maps.Copy(owners, o.Metadata)
		o.Metadata = owners
	}
}

// Reach refuses a confined caller a file, whether or not it is stored, unless
// a version within the caller's prefixes names it or the caller has uploaded it.
// The store may be nil, as it is where a backup is replayed.
func (s *Store) Reach(ctx context.Context, view index.View, caller *access.Caller, digest string) error {
	if !caller.Confined() {
		return nil
	}
	for _, prefix := range caller.Prefixes {
		if named, err := view.NamesFile(prefix, digest); named || err != nil {
			return err
		}
	}
	if s != nil {
		o, _, err := s.lookUp(ctx, digest)
		if _, owns := o.Metadata[ownerPrefix+caller.Name]; owns || err != nil {
			return err
		}
	}
	return caller.Outside("the file " + digest + ", which it has not uploaded and none of its versions names")
}

// Permit refuses a publish that names a stored file out of the caller's reach.
// Without this, naming a digest would be enough to read the file.
func (s *Store) Permit(ctx context.Context, read func(context.Context) (index.View, error), caller *access.Caller, request events.Request) error {
	publish, isPublish := request.(*events.Publish)
	if !isPublish || !caller.Confined() {
		return nil
	}
	digest, stored := events.StoredDigest(publish.URI)
	if !stored {
		return nil
	}
	view, err := read(ctx)
	if err != nil {
		return err
	}
	return s.Reach(ctx, view, caller, digest)
}

// lookUp returns the zero object for a file that is not stored.
func (s *Store) lookUp(ctx context.Context, digest string) (object, jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, s.stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return object{}, nil, nil
	}
	var o object
	if err == nil {
		o, err = s.find(ctx, stream, digest)
	}
	if err != nil {
		return object{}, nil, s.natsFailure(err)
	}
	if !o.present() {
		o = object{}
	}
	return o, stream, nil
}
