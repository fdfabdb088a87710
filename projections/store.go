package projections

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/eventlog"
)

// codeBatchTooLarge is how a server refuses more messages than its atomic batches hold.
const codeBatchTooLarge jetstream.ErrorCode = 10199

// store is the stream behind one view.
type store struct {
	nc        *nats.Conn
	js        jetstream.JetStream
	namespace events.Namespace
	view      View
	stopGrace time.Duration
	// saved is the last checkpoint read or written; its Sequence guards the next write.
	saved Checkpoint
	// skip counts entries that the feed has had although no checkpoint says so.
	skip uint64
}

// settings describes the view's stream. Buckets are made as streams, because
// the KV calls cannot allow atomic batches.
func (v View) settings(namespace events.Namespace, replicas int) jetstream.StreamConfig {
	settings := jetstream.StreamConfig{
		Name: v.Stream(namespace), Description: "A view of the ledger. Only its projector writes here.",
		Subjects: []string{v.Prefix(namespace) + ">"}, Storage: jetstream.FileStorage, Replicas: replicas,
		DenyDelete: true, AllowAtomicPublish: true, Duplicates: eventlog.LeastDuplicateWindow,
	}
	if v == Feed {
		// NATS can ruin a compressed block of a replica that restarts.
		if replicas == 1 {
			settings.Compression = jetstream.S2Compression
		}
		return settings
	}
	settings.Subjects = append(settings.Subjects, v.checkpointSubject(namespace))
	settings.MaxMsgsPerSubject, settings.Discard, settings.AllowRollup = 1, jetstream.DiscardNew, true
	// Any replica answers a direct get, so two in a row could go back in time.
	settings.AllowDirect = replicas == 1
	// No sequence of a deleted bucket comes again, so no old guard fits the new one.
	settings.FirstSeq = uint64(time.Now().UnixMicro())
	return settings
}

// openStore finds where a view stands, creating it if need be.
func (p *Projector) openStore(ctx context.Context, view View) (*store, error) {
	js, namespace, replicas := p.js, p.config.Namespace, p.config.Log.Replicas()
	stream, err := js.Stream(ctx, view.Stream(namespace))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = eventlog.CreateStream(ctx, js, view.settings(namespace, replicas))
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", view.Name(namespace), err)
	}
	info := stream.CachedInfo()
	if err := mendSettings(ctx, js, info.Config, view.settings(namespace, replicas)); err != nil {
		return nil, fmt.Errorf("restore the settings of %s: %w; run `projector rebuild %s`", view.Name(namespace), err, view)
	}
	s := &store{nc: js.Conn(), js: js, namespace: namespace, view: view, stopGrace: p.stopGrace}
	if s.saved, err = ReadCheckpoint(ctx, s.nc, namespace, view); err != nil {
		return nil, err
	}
	// The feed's nth entry is always the same one. So a feed whose entries have
	// expired or been purged, checkpoint and all, resumes by counting.
	if view == Feed && s.saved.Sequence < info.State.LastSeq {
		s.skip, s.saved.Sequence = info.State.LastSeq-s.saved.Sequence, info.State.LastSeq
	}
	return s, nil
}

// mendSettings undoes what a KV client's "create or update" does to a bucket,
// and drops what is safe only without replicas from a view that has gained some.
func mendSettings(ctx context.Context, js jetstream.JetStream, found, want jetstream.StreamConfig) error {
	unsafe := found.Replicas > 1 && (found.AllowDirect || found.Compression != jetstream.NoCompression)
	if found.AllowAtomicPublish && len(found.Subjects) == len(want.Subjects) && !unsafe {
		return nil
	}
	found.AllowAtomicPublish, found.Subjects = true, want.Subjects
	if unsafe {
		found.AllowDirect, found.Compression = false, jetstream.NoCompression
	}
	_, err := js.UpdateStream(ctx, found)
	return err
}

// verify fails if the view has been deleted, emptied, or written by another projector.
func (s *store) verify(ctx context.Context) error {
	guard, err := s.guard(ctx)
	if err == nil && guard != s.saved.Sequence {
		return fmt.Errorf("%s has been changed by someone else", s.view.Name(s.namespace))
	}
	return err
}

// guard reads the sequence that the next write must name.
func (s *store) guard(ctx context.Context) (uint64, error) {
	if s.view != Feed {
		checkpoint, err := ReadCheckpoint(ctx, s.nc, s.namespace, s.view)
		return checkpoint.Sequence, err
	}
	stream, err := s.js.Stream(ctx, s.view.Stream(s.namespace))
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", s.view.Name(s.namespace), err)
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// write stores changes and their checkpoint, all or none. After an error,
// only opening the store again tells which.
func (s *store) write(ctx context.Context, changes []Change, checkpoint Checkpoint) error {
	text, err := json.Marshal(checkpoint)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	guard := strconv.FormatUint(s.saved.Sequence, 10)
	first, last := nats.Header{}, &nats.Msg{Header: nats.Header{}}
	if s.view == Feed {
		entry := changes[len(changes)-1]
		changes = changes[:len(changes)-1]
		last.Subject, last.Data = s.view.Prefix(s.namespace)+entry.Key, entry.Value
		last.Header.Set(checkpointHeader, string(text))
		if len(changes) == 0 {
			first = last.Header
		}
		first.Set(jetstream.ExpectedLastSeqHeader, guard)
	} else {
		// Guarding the checkpoint's own subject lets no stray put stop the view.
		last.Subject, last.Data = s.view.checkpointSubject(s.namespace), text
		last.Header.Set(jetstream.ExpectedLastSubjSeqHeader, guard)
	}
	if len(changes) > 0 {
		err = s.stage(changes, first, last)
	}
	if err == nil {
		checkpoint.Sequence, err = s.commit(ctx, last, len(changes))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", s.view.Name(s.namespace), err)
	}
	s.saved = checkpoint
	return nil
}

// stage sends all of an atomic batch but its last message, and makes that one
// the commit. Headers are stored with every message, so they are kept short.
func (s *store) stage(changes []Change, first nats.Header, last *nats.Msg) error {
	prefix, id, number := s.view.Prefix(s.namespace), []string{rand.Text()[:8]}, []string{""}
	msg := &nats.Msg{Header: first}
	msg.Header[jetstreamext.BatchIDHeader], msg.Header[jetstreamext.BatchSeqHeader] = id, number
	for i, change := range changes {
		msg.Subject, msg.Data, number[0] = prefix+change.Key, change.Value, strconv.Itoa(i+1)
		if change.Value == nil {
			msg.Header.Set("KV-Operation", "DEL")
		}
		if err := s.nc.PublishMsg(msg); err != nil {
			return err
		}
		if len(msg.Header) > 2 {
			msg.Header = nats.Header{jetstreamext.BatchIDHeader: id, jetstreamext.BatchSeqHeader: number}
		}
	}
	last.Header[jetstreamext.BatchIDHeader] = id
	last.Header.Set(jetstreamext.BatchSeqHeader, strconv.Itoa(len(changes)+1))
	last.Header.Set(jetstreamext.BatchCommitHeader, "1")
	return nil
}

// commit sends a batch's last message and returns its sequence. When ctx ends it waits a little
// longer for the answer, because NATS goes on writing a batch to disk even after its own shutdown.
func (s *store) commit(ctx context.Context, last *nats.Msg, staged int) (uint64, error) {
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTimeout+time.Duration(staged)*2*time.Millisecond)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(s.stopGrace, cancel) })()
	return eventlog.PublishOnce(waiting, s.nc, last)
}
