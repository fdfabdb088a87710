package eventlog

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/partledger/partledger/events"
)

// A follower in the writer's own process takes commits straight from Append
// while they keep coming, which spares fetching, hashing and decoding them.
const (
	// localStreak is how many appends, each within localGap of the last,
	// make it worth leaving the stream.
	localStreak = 8
	localGap    = 250 * time.Millisecond
	// localBytes is how far a follower may fall behind before it must return to the stream.
	localBytes = 12 << 20
)

// errLocal ends a read of the stream, because the next commits are at hand.
var errLocal = errors.New("the commits come from this process")

// localQueue holds, for one follower, consecutive commits that this process has appended.
type localQueue struct {
	ready chan struct{}

	mu      sync.Mutex
	commits []*events.Commit
	bytes   int
	streak  int
	pushed  time.Time
}

// listen queues every later append until the returned function is called.
func (l *Log) listen() (*localQueue, func()) {
	queue := &localQueue{ready: make(chan struct{}, 1)}
	l.listeners.Store(queue, nil)
	return queue, func() { l.listeners.Delete(queue) }
}

func (l *Log) announce(commits []*events.Commit) {
	for queue := range l.listeners.Range {
		queue.(*localQueue).push(commits)
	}
}

func (q *localQueue) push(commits []*events.Commit) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	if now.Sub(q.pushed) > localGap {
		q.streak = 0
	}
	q.streak, q.pushed = q.streak+1, now
	if q.bytes > localBytes {
		q.commits, q.bytes = nil, 0
	}
	for _, commit := range commits {
		q.commits, q.bytes = append(q.commits, commit), q.bytes+len(commit.Data)
	}
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// continues reports whether the queue has, or is about to have, the commit after head.
func (q *localQueue) continues(head events.Head) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.forget(head)
	if len(q.commits) > 0 && q.commits[0].Prev != head.Hash {
		return false
	}
	return q.streak >= localStreak && time.Since(q.pushed) < localGap
}

// take removes a batch of the commits that follow head. It reports false if
// the queue has skipped some.
func (q *localQueue) take(head events.Head) (batch []*events.Commit, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.forget(head)
	size := 0
	for _, commit := range q.commits {
		if commit.Prev != head.Hash || size >= batchBytes {
			break
		}
		batch, head, size = append(batch, commit), commit.Head, size+len(commit.Data)
	}
	q.forget(head)
	return batch, len(batch) > 0 || len(q.commits) == 0
}

func (q *localQueue) forget(head events.Head) {
	for len(q.commits) > 0 && q.commits[0].Head.Commits <= head.Commits {
		q.bytes -= len(q.commits[0].Data)
		q.commits[0], q.commits = nil, q.commits[1:]
	}
}

// readLocal follows this process's appends until they pause or outrun it.
func (f *follower) readLocal(ctx context.Context) error {
	idle := time.NewTimer(localGap)
	defer idle.Stop()
	for ctx.Err() == nil {
		commits, ok := f.local.take(f.head)
		if !ok {
			return nil
		}
		if len(commits) > 0 {
			if err := f.apply(commits); err != nil {
				return err
			}
			f.head = commits[len(commits)-1].Head
			continue
		}
		idle.Reset(localGap)
		select {
		case <-f.local.ready:
		case <-idle.C:
			return nil
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
