package writer

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
)

type logFunc func([]*events.Commit) error

func (f logFunc) Append(_ context.Context, _ events.Head, commits []*events.Commit) error {
	return f(commits)
}

func startWriter(t *testing.T, config Config) *Writer {
	config.Index = must.Get(index.Open("", slog.Default()))
	if config.Held == nil {
		config.Held = func() bool { return true }
	}
	w := New(config)
	ctx, stop := context.WithCancel(context.Background())
	go func() { _ = w.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		<-w.stopped
		must.Do(config.Index.Close())
	})
	return w
}

func publishing(version string) Submission {
	return Submission{Actor: "http:anonymous", Requests: []events.Request{&events.Publish{Artifact: "a", Version: version}}}
}

func TestAFailedAppendLeavesNothing(t *testing.T) {
	w := startWriter(t, Config{Log: logFunc(func([]*events.Commit) error { return errors.New("fenced") })})
	if _, err := w.Submit(t.Context(), publishing("v1")); !errors.Is(err, ErrDeposed) {
		t.Fatalf("got %v, want ErrDeposed", err)
	}
	if ix := w.config.Index; ix.Head().Position != 0 || ix.At(1, time.Now()).FindArtifact("a") != nil {
		t.Error("the index shows an event that was never stored")
	}
}

func TestNoAnswerAfterTheLeaseLapses(t *testing.T) {
	var lapsed atomic.Bool
	w := startWriter(t, Config{
		Log:  logFunc(func([]*events.Commit) error { lapsed.Store(true); return nil }),
		Held: func() bool { return !lapsed.Load() },
	})
	if _, err := w.Submit(t.Context(), publishing("v1")); !errors.Is(err, ErrDeposed) {
		t.Fatalf("got %v, want ErrDeposed", err)
	}
	if position := w.config.Index.Head().Position; position != 1 {
		t.Errorf("the index is at %d, but the log holds one event", position)
	}
}

func TestADryRunOnlyJudges(t *testing.T) {
	w := startWriter(t, Config{Log: logFunc(func([]*events.Commit) error { return nil })})
	for i, dryRun := range []bool{true, true, false} {
		verdict := must.Get(DryRun(t.Context(), w.config.Index, SystemClock(), publishing("v1"), nil))[0]
		if !dryRun {
			verdict = must.Get(w.Submit(t.Context(), publishing("v1")))[0]
		}
		if verdict.Status != events.Landed || verdict.Position != uint64(i/2) {
			t.Errorf("submission %d: got %+v", i, verdict)
		}
	}
}

func TestTimeNeverGoesBackwards(t *testing.T) {
	clock := time.Now()
	w := startWriter(t, Config{
		Log:   logFunc(func([]*events.Commit) error { return nil }),
		Clock: func() Instant { clock = clock.Add(-time.Hour); return Instant{Time: clock} },
	})
	first := must.Get(w.Submit(t.Context(), publishing("v1")))[0]
	if second := must.Get(w.Submit(t.Context(), publishing("v2")))[0]; second.Time.Before(first.Time) {
		t.Errorf("%v came after %v", second.Time, first.Time)
	}
}
