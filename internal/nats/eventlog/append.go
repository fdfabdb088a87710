package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/partledger/partledger/events"
)

var (
	// ErrFenced means that another writer appended first, and these commits
	// never will land. Catch up before deciding anything else.
	ErrFenced = errors.New("another writer has appended to the log")
	// ErrUnknown means that the context ended before the log said whether the
	// commits landed. They still may; the next append's fence settles it.
	ErrUnknown = errors.New("the log did not confirm the write")
	// ErrFull means that NATS has no room for the commits, or has failed to write
	// them. After a failed sync they may yet turn out to have landed.
	ErrFull = errors.New("the NATS store is full or failing; free disk space or raise its limit")
)

// Append stores commits directly after the given head, all or none, and
// returns once they are on disk. It tries until it knows the outcome or ctx
// ends. Besides this package's errors it returns an [events.ErrChain] for a
// log that has lost the head. Nobody may change the commits afterwards.
func (l *Log) Append(ctx context.Context, after events.Head, commits []*events.Commit) error {
	if len(commits) == 0 {
		return nil
	}
	err := l.append(ctx, after, commits)
	if err == nil {
		l.announce(commits)
	}
	if err == nil || errors.Is(err, ErrFenced) {
		l.failing.Store(nil)
	} else if !errors.Is(err, context.Canceled) {
		l.failing.Store(&failure{err, time.Now()})
	}
	return err
}

func (l *Log) append(ctx context.Context, after events.Head, commits []*events.Commit) error {
	for attempt := 0; ; attempt++ {
		if fault := l.diskFault.Load(); fault != nil {
			return *fault
		}
		// Sending again is safe: under one fence, only one copy can land.
		err := l.send(ctx, after.Commits, commits)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, nats.ErrMaxPayload):
			return fmt.Errorf("append to %s: %w", l.name, err)
		case isFull(err):
			if attempt > 0 && l.outcome(ctx, after, commits) == nil {
				return nil
			}
			return l.noteFull(err)
		case IsConflict(err), errors.Is(err, nats.ErrNoResponders):
			if outcome := l.outcome(ctx, after, commits); !errors.Is(outcome, ErrUnknown) {
				return outcome
			}
		}
		l.warnOfDelay(ctx, "waiting for NATS to store a commit", err)
		if stop := l.pause(ctx, retryPause); stop != nil {
			return fmt.Errorf("%w: %w (%v)", ErrUnknown, stop, err)
		}
	}
}

// send makes one attempt to store commits after the given stream sequence.
func (l *Log) send(ctx context.Context, fence uint64, commits []*events.Commit) error {
	ctx, cancel := l.writeContext(ctx, attemptTimeout+time.Duration(len(commits)-1)*100*time.Millisecond)
	defer cancel()
	first := &nats.Msg{Subject: l.subject, Data: commits[0].Data, Header: nats.Header{
		jetstream.ExpectedLastSeqHeader: {strconv.FormatUint(fence, 10)},
	}}
	if len(commits) == 1 {
		_, err := PublishOnce(ctx, l.nc, first)
		return err
	}
	batch := []*nats.Msg{first}
	for _, commit := range commits[1:] {
		batch = append(batch, &nats.Msg{Subject: l.subject, Data: commit.Data})
	}
	_, err := jetstreamext.PublishMsgBatch(ctx, l.js, batch)
	return err
}

// PublishOnce stores one message in a stream and returns its sequence. Unlike
// the client library's publish, it never retries by itself.
func PublishOnce(ctx context.Context, nc *nats.Conn, msg *nats.Msg) (uint64, error) {
	reply, err := nc.RequestMsgWithContext(ctx, msg)
	if err != nil {
		return 0, err
	}
	var ack struct {
		Error    *jetstream.APIError `json:"error"`
		Sequence uint64              `json:"seq"`
	}
	switch err := json.Unmarshal(reply.Data, &ack); {
	case ack.Error != nil:
		return 0, ack.Error
	case err != nil || ack.Sequence == 0:
		return 0, jetstream.ErrInvalidJSAck
	}
	return ack.Sequence, nil
}

// outcome asks the log what follows after: these commits (nil), another
// writer's (ErrFenced), or nothing yet (ErrUnknown).
func (l *Log) outcome(ctx context.Context, after events.Head, commits []*events.Commit) error {
	end, err := l.reach(ctx, after)
	if errors.Is(err, events.ErrChain) {
		return err
	}
	if err != nil || end == after.Commits {
		return ErrUnknown
	}
	// A commit's hash covers those before it, so the last one speaks for all.
	count := min(uint64(len(commits)), end-after.Commits)
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stored, err := l.stream.GetMsg(ctx, after.Commits+count)
	switch {
	case err == nil && !bytes.Equal(stored.Data, commits[count-1].Data):
		return ErrFenced
	case err == nil && count == uint64(len(commits)):
		return nil
	}
	return ErrUnknown
}

// probe sends the middle of a batch that never began. A store with room
// refuses it for that; a full one, which still reports good health, for being full.
func (l *Log) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := PublishOnce(ctx, l.nc, &nats.Msg{Subject: l.subject, Header: nats.Header{
		jetstreamext.BatchIDHeader: {"probe"}, jetstreamext.BatchSeqHeader: {"2"},
	}})
	switch {
	case hasCode(err, codeBatchIncomplete):
		return nil
	case isFull(err):
		return fmt.Errorf("%w: %v", ErrFull, err)
	}
	return fmt.Errorf("stream %s takes no writes: %w", l.name, err)
}
