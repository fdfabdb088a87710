package files

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/nats/streamscan"
)

// Reclaim says which files to remove.
type Reclaim struct {
	// Read returns a view with every acknowledged write.
	Read func(context.Context) (index.View, error)
	// UploadedBefore spares later uploads, whose publishes may be on their way.
	UploadedBefore time.Time
	DryRun         bool
}

// Reclaim removes the files that only deleted versions use, or none at all,
// and what interrupted uploads have left.
func (s *Store) Reclaim(ctx context.Context, r Reclaim) (result events.Reclaimed, err error) {
	stream, err := s.js.Stream(ctx, s.stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return result, nil
	}
	if err != nil {
		return result, s.natsFailure(err)
	}
	objects, err := s.list(ctx, stream)
	if err != nil {
		return result, s.natsFailure(err)
	}
	uses := uses{read: r.Read, versions: map[string]int{}}
	for _, o := range objects {
		used, err := uses.has(ctx, o.Name)
		switch {
		case err != nil:
			return result, err
		case used:
			continue
		case !o.ModTime.Before(r.UploadedBefore):
			result.Recent++
			continue
		case !r.DryRun:
			err = s.remove(ctx, stream, o)
		}
		if errors.Is(err, errOvertaken) {
			continue
		}
		if err != nil {
			return result, s.natsFailure(err)
		}
		result.Files, result.Bytes = result.Files+1, result.Bytes+int64(o.Size)
	}
	if r.DryRun {
		return result, nil
	}
	return result, s.sweep(ctx, stream, r.UploadedBefore)
}

func (s *Store) list(ctx context.Context, stream jetstream.Stream) (objects []object, err error) {
	err = streamscan.Scan(ctx, stream, s.metaPrefix()+">", func(msg *jetstream.RawStreamMsg) error {
		o, err := readObject(msg.Data, msg.Sequence, msg.Time)
		if o.present() {
			objects = append(objects, o)
		}
		return err
	})
	return objects, err
}

func (s *Store) remove(ctx context.Context, stream jetstream.Stream, o object) error {
	o.Deleted, o.Size, o.Chunks, o.Digest = true, 0, 0, ""
	err := s.describe(ctx, o)
	if err == nil {
		s.dropChunks(ctx, o.NUID)
	}
	return err
}

// sweep removes the chunks that no file has, of uploads that stopped before a time.
func (s *Store) sweep(ctx context.Context, stream jetstream.Stream, before time.Time) error {
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(s.chunkPrefix()+">"))
	if err != nil {
		return s.natsFailure(err)
	}
	objects, err := s.list(ctx, stream)
	if err != nil {
		return s.natsFailure(err)
	}
	// A description that is replaced during the listing is missing from it, so
	// only a listing of a store at rest proves that chunks have no file.
	switch after, err := stream.Info(ctx); {
	case err != nil:
		return s.natsFailure(err)
	case after.State.LastSeq != info.State.LastSeq:
		return nil
	}
	for _, o := range objects {
		delete(info.State.Subjects, s.chunkPrefix()+o.NUID)
	}
	for subject := range info.State.Subjects {
		if last, err := stream.GetLastMsgForSubject(ctx, subject); err == nil && last.Time.Before(before) {
			s.dropChunks(ctx, strings.TrimPrefix(subject, s.chunkPrefix()))
		}
	}
	return nil
}

// uses counts, for each stored file, the versions that name it and are not deleted.
type uses struct {
	read     func(context.Context) (index.View, error)
	position uint64
	versions map[string]int
}

// has catches up with the ledger before it calls a file unused.
func (u *uses) has(ctx context.Context, digest string) (bool, error) {
	if u.versions[digest] > 0 {
		return true, nil
	}
	view, err := u.read(ctx)
	if err != nil {
		return false, err
	}
	var failure error
	query := index.HistoryQuery{After: u.position, Types: []events.Kind{events.KindPublish, events.KindDelete}}
	err = view.History(query, func(entry *index.Entry) bool {
		for range events.CitedFiles(entry.Raw) {
			failure = u.count(entry)
			break
		}
		return failure == nil
	})
	u.position = max(u.position, view.Position())
	return u.versions[digest] > 0, errors.Join(err, failure)
}

func (u *uses) count(entry *index.Entry) error {
	event, err := entry.Event()
	if err != nil {
		return err
	}
	uri, change := event.URI, 1
	if event.Type == events.KindDelete {
		uri, change = event.Removed.URI, -1
	}
	if digest, stored := events.StoredDigest(uri); stored {
		u.versions[digest] += change
	}
	return nil
}
