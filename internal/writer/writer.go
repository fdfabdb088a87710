package writer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// ErrDeposed means that this writer's term ended before it could answer. The
// work may have been committed: take it, with the same ids, to the next writer.
var ErrDeposed = errors.New("this server is no longer the writer")

// ErrIndex marks a failure to apply what the log holds. The process must restart.
var ErrIndex = errors.New("the index has failed")

// MaxWaitingJobs bounds the requests and batches that wait for the writer.
const MaxWaitingJobs = 4096

const (
	// A group closes once it is this large, so that it usually fits one commit.
	groupBytes = 400 << 10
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
	// Clock defaults to [time.Now].
	Clock func() time.Time
}

// Writer decides and commits for one term of the lease. Whatever waits while
// one group is being stored goes into the next, and shares its fsync.
type Writer struct {
	config       Config
	jobs         chan *job
	stopped      chan struct{}
	acknowledged atomic.Uint64
	cursor       atomic.Uint64
	// queue belongs to Run. It tells Tend through wake of a lease that ends sooner.
	queue *queue
	wake  chan struct{}

	// crowd is how many jobs were in or behind the last group when it was answered.
	crowd    int
	answered time.Time
}

type job struct {
	ctx    context.Context
	work   func(*Group) error
	dryRun bool
	// refusal is the work's own answer, held back until its group is stored.
	refusal error
	done    chan error
}

// New returns a writer that starts work when [Writer.Run] is called.
func New(config Config) *Writer {
	if config.Clock == nil {
		config.Clock = time.Now
	}
	w := &Writer{config: config, jobs: make(chan *job, MaxWaitingJobs), stopped: make(chan struct{}), wake: make(chan struct{}, 1)}
	w.cursor.Store(config.Index.Head().Cursor)
	w.acknowledged.Store(config.Index.Head().Position)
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

// Submission is validated requests from one actor: judged one by one, stored together.
type Submission struct {
	Actor    string
	Requests []events.Request
	DryRun   bool
}

// Submit returns a verdict for each request, once their events are durable.
func (w *Writer) Submit(ctx context.Context, s Submission) ([]events.Verdict, error) {
	verdicts := make([]events.Verdict, len(s.Requests))
	err := w.do(ctx, s.DryRun, func(g *Group) (err error) {
		g.Actor = s.Actor
		for i, request := range s.Requests {
			if verdicts[i], err = g.Judge(request); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return verdicts, nil
}

// Do runs work in the writer's turn, and returns once what it emitted is
// durable. Every write waits for it, so it must be short. An [events.Problem]
// from it is passed back; any other error ends the term.
func (w *Writer) Do(ctx context.Context, work func(*Group) error) error {
	return w.do(ctx, false, work)
}

func (w *Writer) do(ctx context.Context, dryRun bool, work func(*Group) error) error {
	j := &job{ctx: ctx, work: work, dryRun: dryRun, done: make(chan error, 1)}
	select {
	case w.jobs <- j:
	default:
		return events.Problemf(http.StatusTooManyRequests, "the writer is at its limit of 4,096 waiting writes; try again shortly")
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
	if err := w.loadQueue(); err != nil {
		return fmt.Errorf("%w: %w", ErrIndex, err)
	}
	var next *job
	for {
		if next == nil {
			select {
			case next = <-w.jobs:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		var err error
		if next, err = w.runGroup(ctx, next); err != nil {
			return err
		}
	}
}

// runGroup commits one group. A dry run has a group to itself, so one that
// comes up is returned for the next.
func (w *Writer) runGroup(ctx context.Context, first *job) (leftOver *job, err error) {
	g := NewGroup(w.config.Index, w.config.Clock())
	g.DryRun, g.queue = first.dryRun, w.queue
	var jobs []*job
	for j := first; j != nil; j = w.waiting(g, len(jobs)) {
		if j != first && j.dryRun {
			leftOver = j
			break
		}
		jobs = append(jobs, j)
		if err := j.run(g); err != nil {
			g.tx.Abort()
			j.done <- err
			return nil, err
		}
	}
	if g.DryRun {
		g.tx.Abort()
		return nil, w.answer(jobs)
	}
	commits, err := w.store(ctx, g)
	if err != nil {
		g.tx.Abort()
		return nil, err
	}
	// The events are durable, so their senders need not wait for the index.
	w.crowd, w.answered = len(jobs)+len(w.jobs), time.Now()
	err = w.answer(jobs)
	if failure := g.tx.Commit(commits); failure != nil {
		return nil, fmt.Errorf("%w: %w", ErrIndex, failure)
	}
	return leftOver, err
}

func (j *job) run(g *Group) error {
	if j.refusal = j.ctx.Err(); j.refusal != nil {
		return nil
	}
	err := j.work(g)
	if _, refused := errors.AsType[*events.Problem](err); refused {
		j.refusal, err = err, nil
	}
	return err
}

// waiting returns another job for the group, or nil once it should close.
func (w *Writer) waiting(g *Group, taken int) *job {
	if g.DryRun || g.size >= groupBytes || taken >= MaxWaitingJobs {
		return nil
	}
	if len(w.jobs) == 0 && w.crowd > 1 {
		// Joining this group costs a request less than an fsync of its own. So
		// those just answered get a moment to return, and those half read to finish.
		if left := regroupWait - time.Since(w.answered); left > 0 && taken < w.crowd {
			select {
			case j := <-w.jobs:
				return j
			case <-time.After(left):
				return nil
			}
		}
		runtime.Gosched()
	}
	select {
	case j := <-w.jobs:
		return j
	default:
		return nil
	}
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
