package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func open(t testing.TB, nc *nats.Conn) *Log {
	t.Helper()
	log, err := Open(testContext(t), nc, Config{})
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// seal makes count publishes after head, each padded by the given number of bytes.
func seal(head events.Head, count, padding int) []*events.Commit {
	batch := make([]*events.Event, count)
	for i := range batch {
		event := &events.Event{Type: events.KindPublish, Version: events.Version{
			Artifact: "raw", ID: events.NewID(), URI: fmt.Sprintf("s3://lake/raw/%d.parquet", i), Description: strings.Repeat("x", padding),
			Position: head.Position + uint64(i) + 1, Time: time.Unix(1e9, 0).UTC(), Actor: "http:test",
		}}
		event.Raw, batch[i] = must.Get(event.AppendJSON(nil)), event
	}
	return head.Seal(batch, 0)
}

// grow appends commits of one event each, and returns the new head.
func grow(t testing.TB, log *Log, head events.Head, commits int) events.Head {
	t.Helper()
	ctx := testContext(t)
	for range commits {
		sealed := seal(head, 1, 0)
		if err := log.Append(ctx, head, sealed); err != nil {
			t.Fatal(err)
		}
		head = sealed[0].Head
	}
	return head
}

// replay catches up from head, and returns the head that it reached.
func replay(t testing.TB, log *Log, head events.Head) (events.Head, error) {
	err := log.CatchUp(testContext(t), head, func(commits []*events.Commit) error {
		for _, commit := range commits {
			if commit.Head.Commits != head.Commits+1 {
				t.Errorf("commit %d came after commit %d", commit.Head.Commits, head.Commits)
			}
			head = commit.Head
		}
		return nil
	})
	return head, err
}

func wantReplay(t testing.TB, log *Log, from, want events.Head) {
	t.Helper()
	if got, err := replay(t, log, from); err != nil || got.Hash != want.Hash {
		t.Fatalf("replay reached commit %d, want %d: %v", got.Commits, want.Commits, err)
	}
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %v saying %q", err, kind, text)
	}
}

func TestAppendedCommitsAreReadBack(t *testing.T) {
	ctx, log := testContext(t), open(t, brokertest.Start(t))
	wantReplay(t, log, events.Head{}, events.Head{})
	middle := grow(t, log, events.Head{}, 5)
	large := seal(middle, 200, 50_000)
	if err := log.Append(ctx, middle, large); err != nil || len(large) < 10 {
		t.Fatal(len(large), err)
	}
	end := large[len(large)-1].Head
	for _, from := range []events.Head{{}, middle, end} {
		wantReplay(t, log, from, end)
	}
	if err := log.Check(ctx); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyOneWriterFollowsAHead(t *testing.T) {
	ctx, log := testContext(t), open(t, brokertest.Start(t))
	head := grow(t, log, events.Head{}, 1)
	winner := seal(head, 40, 50_000)
	for range 2 { // The second time is a resend, as after a lost acknowledgement.
		if err := log.Append(ctx, head, winner); err != nil {
			t.Fatal(err)
		}
	}
	wantError(t, log.Append(ctx, head, seal(head, 1, 0)), ErrFenced, "")
	wantError(t, log.Append(ctx, head, seal(head, 100, 50_000)), ErrFenced, "")
	wantReplay(t, log, events.Head{}, winner[len(winner)-1].Head)
}
