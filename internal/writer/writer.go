package writer

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/writer/queue"
	"github.com/partledger/partledger/internal/writer/timers"
)

// ErrDeposed means that this writer's term ended before it could answer. The
// work may have been committed: take it, with the same ids, to the next writer.
var ErrDeposed = errors.New("this server is no longer the writer")

// ErrIndex marks a failure to apply what the log holds. The process must restart.
var ErrIndex = errors.New("the index has failed")

const (
	// A group closes once it is this large, so that it usually fits one commit.
	groupBytes = 400 << 10
	// A group also closes once it has taken this long, since every other write waits for it.
	turnTime = 10 * time.Millisecond
	// regroupWait is about what a commit takes, so waiting can at most double it.
	regroupWait = 500 * time.Microsecond
)

// Log is where commits become durable.
type Log interface {
	// Append stores commits directly after a head, all or none.
	Append(ctx context.Context, after events.Head, commits []*events.Commit) error
}

// Config is what a writer works with.
type Config struct {
	// Index must have applied the whole log. Nothing else may apply to it while the writer runs.
	Index *index.Index
	Log   Log
	// Held reports whether no other writer can have begun. The writer answers only while it holds.
	Held func() bool
	// Committed, if set, hears of each append.
	Committed func(events, bytes int, took time.Duration)
	// Clock defaults to [SystemClock].
	Clock func() Instant
}

// Writer decides and commits for one term of the lease. Whatever waits while
// one group is being stored goes into the next, and shares its fsync.
type Writer struct {
	config       Config
	jobs         *jobQueue
	stopped      chan struct{}
	termStart    uint64
	acknowledged atomic.Uint64
	cursor       atomic.Uint64
	// searching has a slot for each hash of an actor.
	searching [16]*semaphore.Weighted
	seed      maphash.Seed

	// timers belong to [Writer.KeepTime], which a signal on timersChanged wakes.
	timers        *timers.Timers
	timersChanged chan struct{}

	// Only Run uses the rest.
	queue *queue.Queue
	// alarm is when [Writer.Tend] will next look, unless a signal on wake has it look sooner.
	alarm time.Duration
	wake  chan struct{}
	// crowd is how many jobs were in or behind the last group when it was answered.
	crowd    int
	answered time.Time
}

// New returns a writer that starts work when [Writer.Run] is called.
func New(config Config) *Writer {
	if config.Clock == nil {
		config.Clock = SystemClock
	}
	head := config.Index.Head()
	w := &Writer{
		config: config, jobs: newJobQueue(), stopped: make(chan struct{}), termStart: head.Position,
		seed: maphash.MakeSeed(), wake: make(chan struct{}, 1), timers: timers.New(), timersChanged: make(chan struct{}, 1),
	}
	for i := range w.searching {
		w.searching[i] = semaphore.NewWeighted(1)
	}
	w.cursor.Store(head.Cursor)
	w.acknowledged.Store(head.Position)
	return w
}

// Acknowledged is the highest position that anyone has been told of. The
// index reaches it moments later.
func (w *Writer) Acknowledged() uint64 { return w.acknowledged.Load() }

// SetCursor has the next commit record that triggers have made all their runs
// for the events up to position.
func (w *Writer) SetCursor(position uint64) { w.cursor.Store(position) }

// Cursor is the position up to which triggers have made their runs.
func (w *Writer) Cursor() uint64 { return w.cursor.Load() }

// Do runs the ledger's own work in the writer's turn, and returns once what it
// emitted is durable. Every write waits for the work, so it must be short. An
// [events.Problem] from it is passed back; any other error ends the term.
func (w *Writer) Do(ctx context.Context, work func(*Group) error) error {
	return w.do(&job{ctx: ctx, actor: ledgerActor, admitted: true, work: func(g *Group) error {
		g.Actor = ledgerActor
		return work(g)
	}})
}

func (w *Writer) do(j *job) error {
	j.done = make(chan error, 1)
	if err := w.jobs.push(j); err != nil {
		return err
	}
	select {
	case err := <-j.done:
		return err
	case <-w.stopped:
		select {
		case err := <-j.done:
			return err
		default:
			return ErrDeposed
		}
	}
}

// Run commits groups until ctx ends or one fails. The writer is then spent.
func (w *Writer) Run(ctx context.Context) error {
	defer close(w.stopped)
	g := w.newGroup()
	err := g.loadQueue()
	g.tx.Abort()
	w.queue = g.queue
	for err == nil {
		first := w.nextJob(nil, ctx.Done(), nil)
		if err = ctx.Err(); err == nil {
			err = w.runGroup(ctx, first)
		}
	}
	return err
}

// nextJob waits for a job that may join the group of first, and returns nil once either channel yields.
func (w *Writer) nextJob(first *job, done <-chan struct{}, timeout <-chan time.Time) *job {
	for {
		if j := w.jobs.pop(first); j != nil {
			return j
		}
		select {
		case <-w.jobs.arrived:
		case <-done:
			return nil
		case <-timeout:
			return nil
		}
	}
}

func (w *Writer) newGroup() *Group {
	g := newGroup(w.config.Index.Begin(), w.config.Clock())
	g.queue, g.termStart = w.queue, w.termStart
	g.overdue = func() bool { return w.config.Clock().Elapsed-g.clock.Elapsed >= turnTime }
	return g
}

// runGroup commits one group. An atomic job has a group to itself.
func (w *Writer) runGroup(ctx context.Context, first *job) error {
	g, began := w.newGroup(), time.Now()
	g.tentative = first.atomic
	var jobs []*job
	defer func() {
		if slices.ContainsFunc(jobs, func(j *job) bool { return j.large }) {
			w.jobs.restAfter(time.Since(began))
		}
	}()
	for j := first; j != nil; j = w.waiting(g, first, len(jobs)) {
		size := g.size
		jobs = append(jobs, j)
		if err := j.run(g); err != nil {
			g.tx.Abort()
			j.done <- err
			return err
		}
		w.jobs.note(j, g.size-size)
	}
	if g.tentative && first.refusal != nil {
		g.tx.Abort()
		return w.answer(jobs)
	}
	for i := 0; g.tentative && i < len(g.events); i++ {
		w.queue.Apply(g.events[i], g.clock.Elapsed)
	}
	w.advanceAlarm()
	commits, err := w.store(ctx, g)
	if err != nil {
		g.tx.Abort()
		return err
	}
	// The events are durable, so their senders need not wait for the index.
	w.crowd, w.answered = len(jobs)+w.jobs.len(), time.Now()
	err = w.answer(jobs)
	if failure := g.tx.Commit(commits); failure != nil {
		return fmt.Errorf("%w: %w", ErrIndex, failure)
	}
	if w.timers.Observe(g.events) {
		signal(w.timersChanged)
	}
	return err
}

func (j *job) run(g *Group) error {
	if j.refusal = j.ctx.Err(); j.refusal != nil {
		return nil
	}
	err := j.work(g)
	if events.IsProblem(err) {
		j.refusal, err = err, nil
	}
	return err
}

// waiting returns another job for the group, or nil once it should close.
func (w *Writer) waiting(g *Group, first *job, taken int) *job {
	if g.tentative || g.size >= groupBytes || taken >= MaxWaitingJobs || g.overdue() {
		return nil
	}
	if w.jobs.len() == 0 && w.crowd > 1 {
		// Joining this group costs a request less than an fsync of its own. So
		// those just answered get a moment to return, and those half read to finish.
		if left := regroupWait - time.Since(w.answered); left > 0 && taken < w.crowd {
			return w.nextJob(first, nil, time.After(left))
		}
		runtime.Gosched()
	}
	return w.jobs.pop(first)
}

func (w *Writer) store(ctx context.Context, g *Group) ([]*events.Commit, error) {
	if len(g.events) == 0 {
		return nil, nil
	}
	head, started := w.config.Index.Head(), time.Now()
	commits := head.Seal(g.events, w.cursor.Load())
	if err := w.config.Log.Append(ctx, head, commits); err != nil {
		return nil, err
	}
	w.acknowledged.Store(head.Position + uint64(len(g.events)))
	if w.config.Committed != nil {
		w.config.Committed(len(g.events), g.size, time.Since(started))
	}
	return commits, nil
}

// answer stays silent once the lease has lapsed: a successor may be serving
// reads that do not show this group yet, or have made its verdicts untrue.
func (w *Writer) answer(jobs []*job) error {
	if !w.config.Held() {
		return ErrDeposed
	}
	for _, j := range jobs {
		j.done <- j.refusal
	}
	return nil
}
