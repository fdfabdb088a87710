package eventlog

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
)

func TestSettingsThatCouldDiscardAreRefused(t *testing.T) {
	t.Parallel()
	ctx, nc := testContext(t), brokertest.Start(t)
	log := open(t, nc)
	for fault, edit := range map[string]func(*jetstream.StreamConfig){
		"max_age":              func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"max_bytes":            func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 1<<24, jetstream.DiscardOld },
		"max_msgs_per_subject": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 5 },
		"retention":            func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
		"subjects":             func(c *jetstream.StreamConfig) { c.Subjects = append(c.Subjects, "other") },
	} {
		settings := log.settings(1)
		edit(&settings)
		must.Get(log.js.UpdateStream(ctx, settings))
		wantError(t, log.Check(ctx), nil, fault)
		_, err := Open(ctx, nc, Config{})
		wantError(t, err, nil, fault)
	}
	must.Get(log.js.UpdateStream(ctx, log.settings(1)))
	if err := log.Check(ctx); err != nil {
		t.Error(err)
	}
}

func TestFullStoreRefusesWritesAndReadiness(t *testing.T) {
	t.Parallel()
	ctx, config := testContext(t), broker.Config{Dir: storedir.New(t), MaxStoreBytes: 1 << 20}
	server := brokertest.Serve(t, config)
	log := open(t, brokertest.Connect(t, server))
	var head events.Head
	for {
		commits := seal(head, 1, 60_000)
		if err := log.Append(ctx, head, commits); err != nil {
			wantError(t, err, ErrFull, "")
			break
		}
		head = commits[0].Head
	}
	wantError(t, log.Check(ctx), ErrFull, "")
	wantError(t, open(t, brokertest.Connect(t, server)).Check(ctx), ErrFull, "")
	wantReplay(t, log, events.Head{}, head)

	server.Close()
	config.MaxStoreBytes = 0
	log = open(t, brokertest.Connect(t, brokertest.Serve(t, config)))
	wantReplay(t, log, events.Head{}, grow(t, log, head, 1))
}

func TestNobodyWritesBehindWhatTheyHaveSeen(t *testing.T) {
	t.Parallel()
	ctx, log := testContext(t), open(t, brokertest.Start(t))
	seen := grow(t, log, events.Head{}, 3)
	refused := func(text string) {
		t.Helper()
		_, err := replay(t, log, seen)
		wantError(t, err, events.ErrChain, text)
	}
	if err := log.js.DeleteStream(ctx, log.name); err != nil {
		t.Fatal(err)
	}
	refused("deleted")
	wantError(t, log.Append(ctx, seen, seal(seen, 1, 0)), events.ErrChain, "deleted")

	open(t, log.nc)
	other := grow(t, log, events.Head{}, 2)
	refused("ends at commit 2")
	wantError(t, log.Append(ctx, seen, seal(seen, 1, 0)), events.ErrChain, "ends at commit 2")

	other = grow(t, log, other, 1)
	refused("holds ledger " + other.Ledger)
	seen.Ledger = other.Ledger
	refused("not the one")
}

func TestFollowerStopsAtWhatIsNoCommit(t *testing.T) {
	t.Parallel()
	for text, data := range map[string]string{"upgrade": `{"format":99}`, "not a commit": `hello`, "belongs to ledger": string(seal(events.Head{}, 1, 0)[0].Data)} {
		log := open(t, brokertest.Start(t))
		good := grow(t, log, events.Head{}, 2)
		must.Get(PublishOnce(testContext(t), log.nc, &nats.Msg{Subject: log.subject, Data: []byte(data)}))
		reached, err := replay(t, log, events.Head{})
		wantError(t, err, events.ErrChain, text)
		if reached.Hash != good.Hash {
			t.Errorf("stopped at commit %d, not after the good ones", reached.Commits)
		}
	}
}

func TestDamagedBlockIsNeverPassedOver(t *testing.T) {
	t.Parallel()
	for _, position := range []string{`"position":3,`, `"position":5,`} {
		config := broker.Config{Dir: storedir.New(t)}
		server := brokertest.Serve(t, config)
		head := grow(t, open(t, brokertest.Connect(t, server)), events.Head{}, 5)
		server.Close()
		if !brokertest.Damage(t, config.Dir, "LEDGER_EVENTS", position) {
			t.Fatal("found nothing to damage")
		}
		log := open(t, brokertest.Connect(t, brokertest.Serve(t, config)))
		reached, err := replay(t, log, events.Head{})
		if err == nil { // The log was cut short, which only a head from before can show.
			_, err = replay(t, log, head)
		}
		wantError(t, err, events.ErrChain, "")
		if reached.Commits >= 5 {
			t.Errorf("read past the damage at %s", position)
		}
	}
}

func TestAppendWithoutAnAnswerIsUnknown(t *testing.T) {
	t.Parallel()
	server := brokertest.Serve(t, broker.Config{})
	log := open(t, brokertest.Connect(t, server))
	server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	wantError(t, log.Append(ctx, events.Head{}, seal(events.Head{}, 1, 0)), ErrUnknown, "")
}

func TestAppendToAFailedDiskDoesNotWaitForAnAnswer(t *testing.T) {
	t.Parallel()
	ctx, nc := testContext(t), brokertest.Start(t)
	var failed atomic.Bool
	log := must.Get(Open(ctx, nc, Config{WriteFault: func(...string) error {
		if failed.Load() {
			return syscall.ENOSPC
		}
		return nil
	}}))
	// Like NATS on a full disk, this subscriber takes the commit and never answers.
	log.subject = "silent"
	sent := must.Get(nc.Subscribe(log.subject, func(*nats.Msg) { failed.Store(true) }))
	wantError(t, log.Append(ctx, events.Head{}, seal(events.Head{}, 1, 0)), ErrFull, syscall.ENOSPC.Error())
	wantError(t, log.Refusal(), ErrFull, "")
	before := must.Get(sent.Delivered())
	wantError(t, log.Append(ctx, events.Head{}, seal(events.Head{}, 1, 0)), ErrFull, "")
	if must.Do(nc.Flush()); must.Get(sent.Delivered()) != before {
		t.Error("a commit was sent to a disk that is known to have failed")
	}
}

func TestBetweenSaysWhenNothingComes(t *testing.T) {
	t.Parallel()
	server := brokertest.Serve(t, broker.Config{})
	log := open(t, brokertest.Connect(t, server))
	head := grow(t, log, events.Head{}, 1)
	server.Close()
	wantError(t, log.Between(testContext(t), events.Head{}, head, time.Millisecond, nil), nil, "has delivered nothing")
}

// follow follows from the start, and returns a function that waits for a head.
func follow(t *testing.T, log *Log) (await func(events.Head)) {
	ctx, cancel := context.WithCancel(testContext(t))
	heads, done := make(chan events.Head), make(chan struct{})
	go func() {
		defer close(done)
		err := log.Follow(ctx, events.Head{}, func(commits []*events.Commit) error {
			for _, commit := range commits {
				select {
				case heads <- commit.Head:
				case <-ctx.Done():
				}
			}
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { cancel(); <-done })
	var last events.Head
	return func(want events.Head) {
		t.Helper()
		for last.Hash != want.Hash {
			select {
			case head := <-heads:
				if head.Commits != last.Commits+1 {
					t.Fatalf("commit %d came after commit %d", head.Commits, last.Commits)
				}
				last = head
			case <-done:
				t.FailNow()
			}
		}
	}
}

func TestFollowerSeesEachCommitOnceWhoeverAppendsIt(t *testing.T) {
	t.Parallel()
	ctx, nc := testContext(t), brokertest.Start(t)
	log, elsewhere := open(t, nc), open(t, nc)
	await := follow(t, log)
	var head events.Head
	for _, writer := range []*Log{log, elsewhere, log, log, elsewhere, log} {
		for range 3 * localStreak {
			head = grow(t, writer, head, 1)
			await(head)
		}
	}
	// The follower is not let on until the queue in memory has overflowed.
	for range 2 * localBytes >> 20 {
		commits := seal(head, 20, 50_000)
		if err := log.Append(ctx, head, commits); err != nil {
			t.Fatal(err)
		}
		head = commits[len(commits)-1].Head
	}
	await(head)
	if end := must.Get(log.End(ctx)); end != head {
		t.Errorf("the log ends at %+v, want %+v", end, head)
	}
}
