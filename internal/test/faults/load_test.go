//go:build slow && linux

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

const (
	// cells is how many partitions the clients fight over. Landings in cell 0 make runs.
	cells = 8
	// think is each client's pause between calls.
	think = 20 * time.Millisecond
)

// call is a write of a version to a cell or, without one, a read of its latest.
type call struct {
	cell    int
	version string
}

// newWrite picks cell 0 half as often as the others, so that one worker keeps up with it.
func newWrite() call { return call{(rand.IntN(2*cells-1) + 1) / 2, events.NewID()} }

// load is clients at work, and all that they were told.
type load struct {
	d     *deployment
	began time.Time
	// executions is the file to which the worker's command adds each run's id.
	executions string
	stop       func()
	beatsSince time.Time

	mu      sync.Mutex
	history []porcupine.Operation
	// acknowledged has the position of each version, and acks the time of each single write's answer.
	acknowledged map[string]uint64
	acks         []time.Time
	// lastBegun is when the latest acknowledged write was first sent.
	lastBegun time.Time
	// revisions has, for each cell, the position seen at each revision of its KV key.
	revisions [cells]map[uint64]uint64
}

func cellValues(cell int) partition.Values { return partition.Values{"cell": {Text: fmt.Sprint(cell)}} }

func cellSelection(cell int) partition.Selection {
	return must(partition.ParseArgs([]string{fmt.Sprint("cell=", cell)}))
}

func startLoad(d *deployment) *load {
	l := &load{d: d, began: time.Now(), executions: filepath.Join(d.t.TempDir(), "executions"), acknowledged: map[string]uint64{}}
	admin := d.client(ledgerds...)
	eventually(d.t, "the trigger is set", func() error {
		_, err := admin.Send(d.t.Context(), &events.TriggerSet{Once: events.Once{ID: "setup"}, TriggerSpec: events.TriggerSpec{
			Name: "each", Inputs: []events.Input{{Artifact: "cells", Where: cellSelection(0)}},
			OnRepublish: events.RunEach, Attempts: 20, LeaseSeconds: 2, BackoffSeconds: 0.01,
		}})
		return err
	})
	d.processes["worker"] = d.ledgerctl("worker", "work", "each", "--", "sh", "-c", `echo "$LEDGER_RUN" >>"$0"`, l.executions)
	d.start("worker")
	l.beatsSince = l.declareBeats(admin)

	ctx, cancel := context.WithCancel(d.t.Context())
	var clients sync.WaitGroup
	repeat := func(pause time.Duration, step func()) {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				step()
			}
		})
	}
	for _, name := range ledgerds {
		c := d.client(name)
		for range 2 {
			repeat(think, func() { l.write(c) })
			repeat(think, func() { l.read(ctx, c) })
		}
	}
	producer := d.dial("producer")
	repeat(think, func() { l.request(producer) })
	repeat(10*think, func() { l.writeBatch(admin) })
	repeat(40*think, func() { l.writeBeat(admin) })
	js := must(jetstream.New(d.dial("reader"), jetstream.WithDefaultTimeout(time.Second)))
	var bucket jetstream.KeyValue
	eventually(d.t, "the bucket exists", func() (err error) {
		bucket, err = js.KeyValue(ctx, "LEDGER_LATEST")
		return err
	})
	repeat(think/4, func() { l.peek(ctx, bucket) })
	l.stop = func() { cancel(); clients.Wait() }
	d.t.Cleanup(l.stop)
	return l
}

// insist sends the same requests until they are answered, as a careful producer does.
func (l *load) insist(c *client.Client, requests ...events.Request) bool {
	for ctx := l.d.t.Context(); ctx.Err() == nil; time.Sleep(think) {
		verdicts, err := c.SendBatch(ctx, requests)
		if err != nil {
			if !passing(events.StatusOf(err)) {
				l.d.t.Errorf("a write was refused: %v", err)
				return false
			}
			continue
		}
		l.acknowledge(verdicts...)
		return true
	}
	return false
}

func (l *load) acknowledge(verdicts ...events.Verdict) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, verdict := range verdicts {
		if verdict.Status != events.Landed && verdict.Status != events.Unchanged {
			l.d.t.Errorf("a publish was answered %+v", verdict)
		}
		l.acknowledged[verdict.Version] = verdict.Position
	}
}

func (l *load) write(c *client.Client) {
	input, begun := newWrite(), time.Now()
	if l.insist(c, &events.Publish{Artifact: "cells", Partitions: cellValues(input.cell), Version: input.version}) {
		l.record(input, "", begun)
	}
}

// request is write for a NATS producer.
func (l *load) request(nc *nats.Conn) {
	input, begun := newWrite(), time.Now()
	body := must(events.EncodeRequest(&events.Publish{Artifact: "cells", Partitions: cellValues(input.cell), Version: input.version}))
	for ; l.d.t.Context().Err() == nil; time.Sleep(think) {
		var verdict events.Verdict
		if reply, err := nc.Request("ledger.events.producer", body, time.Second); err == nil && json.Unmarshal(reply.Data, &verdict) == nil && !passing(verdict.Code) {
			l.acknowledge(verdict)
			l.record(input, "", begun)
			return
		}
	}
}

func (l *load) writeBatch(c *client.Client) {
	batch := make([]events.Request, 20)
	for i := range batch {
		batch[i] = &events.Publish{Artifact: "bulk", Partitions: cellValues(rand.IntN(5000)), Version: events.NewID()}
	}
	l.insist(c, batch...)
}

// read records only an answer: a read that fails has told nobody anything.
func (l *load) read(ctx context.Context, c *client.Client) {
	input, begun := call{cell: rand.IntN(cells)}, time.Now()
	if version, err := c.Latest(ctx, "cells", client.Query{Where: cellSelection(input.cell)}); err == nil || client.IsNotFound(err) {
		l.record(input, version.ID, begun)
	}
}

func (l *load) record(input call, output string, begun time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.history = append(l.history, porcupine.Operation{Input: input, Output: output, Call: int64(begun.Sub(l.began)), Return: int64(now.Sub(l.began))})
	if input.version != "" {
		if l.acks = append(l.acks, now); begun.After(l.lastBegun) {
			l.lastBegun = begun
		}
	}
}

func (l *load) peek(ctx context.Context, bucket jetstream.KeyValue) {
	cell := rand.IntN(cells)
	entry, err := bucket.Get(ctx, fmt.Sprint("cells.", cell))
	if err != nil {
		return
	}
	if l.revisions[cell] == nil {
		l.revisions[cell] = map[uint64]uint64{}
	}
	l.revisions[cell][entry.Revision()] = must(events.DecodeVersion(entry.Value())).Position
}

// awaitWrite waits for the answer to a write that was begun after a moment.
func (l *load) awaitWrite(after time.Time) {
	l.d.t.Helper()
	eventually(l.d.t, "writes succeed", func() error {
		l.d.expectAlive()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.lastBegun.After(after) {
			return nil
		}
		return fmt.Errorf("the last was begun %v ago", time.Since(l.lastBegun))
	})
}

// longestSilence is the longest time without an acknowledged write since a moment.
func (l *load) longestSilence(since time.Time) (longest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, ack := range l.acks {
		if ack.After(since) {
			longest, since = max(longest, ack.Sub(since)), ack
		}
	}
	return longest
}

// passing reports whether a status asks for the request to be sent again.
func passing(status int) bool { return status >= 500 || status == http.StatusTooManyRequests }
