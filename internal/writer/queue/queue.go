// Package queue says which open run may start next, and whose lease ends first.
//
// A queue is loaded from the index at the start of a writer's term, and then
// follows that term's events. The index remains the truth about every run.
// Times here are elapsed time on the writer's machine, so that no change of the
// clock stretches a lease or a backoff.
package queue

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// Queue holds the open runs, which it names by the position that created them.
type Queue struct {
	runs       map[uint64]*openRun
	triggers   map[string]*triggerRuns
	partitions map[index.Scope]*partitionRuns
	// leases holds the running runs, by deadline.
	leases runHeap
	// cancelled lists the pools whose runs have yet to be cancelled one by one.
	cancelled []*pool
	landings
}

type openRun struct {
	created    uint64
	pool       *pool
	poolIndex  int
	partitions []*partitionRuns
	// readyRank is its rank among the runs that may start.
	readyRank int64
	// step is set in a chain's backfill.
	step *step
	// missed is set for a window that was missed in an outage.
	missed bool
	// blocked counts the partitions in which an earlier run is still open.
	blocked int
	state   events.RunState
	lease   time.Duration
	// notBefore is when the run's backoff ends, or 0.
	notBefore time.Duration
	// handedOver is when the attempt was handed over, if it was. Its lease is then its time-out, which no heartbeat extends.
	handedOver time.Time
	// untilLanded is set while landings would end the run, and awaits holds those that have yet to come.
	untilLanded bool
	awaits      map[string]struct{}

	heap      *runHeap
	heapIndex int
	rank      int64
}

// triggerRuns is the open runs of one trigger.
type triggerRuns struct {
	running int
	// delayed holds the runs in their backoff, by its end.
	delayed runHeap
	// The live runs are claimed first, and then each backfill's, oldest first.
	live      *pool
	backfills []*pool
}

// pool is the open runs of one backfill, or a trigger's live runs.
type pool struct {
	trigger  *triggerRuns
	backfill string
	members  []*openRun
	running  int
	// ready holds the runs that may start.
	ready runHeap
	// steps holds, in order, the steps of a chain that have an open run.
	steps []*step
	// cancelled, if set, says why none of these runs may start any more.
	cancelled string
}

// partitionRuns is the open runs of one trigger and partition, in order. Only
// the first may start. A run that has ended leaves when it reaches either end.
type partitionRuns struct {
	scope index.Scope
	runs  []*openRun
	// live counts the open runs that belong to no backfill.
	live int
}

// New returns a queue without runs.
func New() *Queue {
	q := &Queue{runs: map[uint64]*openRun{}, triggers: map[string]*triggerRuns{}, partitions: map[index.Scope]*partitionRuns{}}
	q.awaited = map[string][]*openRun{}
	return q
}

// Load reads the open runs. Every running attempt gets a whole lease from elapsed, which
// is the time now. One that was handed over gets what is left of its time-out.
func Load(tx *index.Tx, now time.Time, elapsed time.Duration) (*Queue, error) {
	q := New()
	view, removed := tx.View(), newTriggerRuns()
	// A retried run may be older than the one that is running in its partition, so running ones go in first.
	for _, state := range []events.RunState{events.Running, events.Waiting} {
		err := tx.OpenRuns(func(run index.QueuedRun) error {
			switch {
			case run.State != state:
				return nil
			case triggers.Removed(view, run.Trigger, run.Position):
				q.add(run, removed.live)
			default:
				q.add(run, q.poolOf(run))
			}
			q.update(run, now, elapsed)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	q.cancel(removed.live, triggers.TriggerRemoved)
	for _, t := range q.triggers {
		for _, p := range t.backfills {
			backfill, err := view.Backfill(p.backfill)
			if err != nil {
				return nil, err
			}
			if backfill.State == events.BackfillCancelled {
				q.cancel(p, triggers.BackfillCancelled)
			}
		}
	}
	return q, nil
}

func newTriggerRuns() *triggerRuns {
	t := new(triggerRuns)
	t.live = &pool{trigger: t}
	return t
}

// Len is the number of open runs.
func (q *Queue) Len() int { return len(q.runs) }

// Apply follows one event, which happened at elapsed.
func (q *Queue) Apply(event *events.Event, elapsed time.Duration) {
	t := q.triggers[event.Trigger]
	switch {
	case event.Landed():
		q.landed(&event.Version)
	case event.State != nil:
		run := index.QueuedRunOf(event.State)
		if q.runs[run.Created] == nil && run.State.Open() {
			q.add(run, q.poolOf(run))
		}
		q.update(run, event.Time, elapsed)
	case t != nil && event.Type == events.KindTriggerRemove:
		delete(q.triggers, event.Trigger)
		for _, p := range append([]*pool{t.live}, t.backfills...) {
			q.cancel(p, triggers.TriggerRemoved)
		}
	case t != nil && event.Type == events.KindBackfillCancel:
		if p := t.find(event.Backfill.ID); p != nil {
			q.cancel(p, triggers.BackfillCancelled)
		}
	}
}

func (q *Queue) cancel(p *pool, reason string) {
	if p.cancelled == "" && len(p.members) > 0 {
		p.cancelled, q.cancelled = reason, append(q.cancelled, p)
	}
}

func (q *Queue) poolOf(run index.QueuedRun) *pool {
	t := q.triggers[run.Trigger]
	if t == nil {
		t = newTriggerRuns()
		q.triggers[run.Trigger] = t
	}
	p := t.find(run.Backfill)
	if p == nil {
		p = &pool{trigger: t, backfill: run.Backfill}
		t.backfills = append(t.backfills, p)
	}
	return p
}

func (t *triggerRuns) find(backfill string) *pool {
	if backfill == "" {
		return t.live
	}
	if i := slices.IndexFunc(t.backfills, func(p *pool) bool { return p.backfill == backfill }); i >= 0 {
		return t.backfills[i]
	}
	return nil
}

func (q *Queue) add(run index.QueuedRun, p *pool) {
	r := &openRun{created: run.Created, readyRank: run.Rank, missed: run.Missed, pool: p, poolIndex: len(p.members), partitions: make([]*partitionRuns, len(run.Partitions))}
	q.runs[r.created], p.members = r, append(p.members, r)
	if run.ChainStep > 0 {
		r.joinStep(run.ChainStep)
	}
	for i, scope := range run.Partitions {
		line := q.partitions[scope]
		if line == nil {
			line = &partitionRuns{scope: scope}
			q.partitions[scope] = line
		}
		if len(line.runs) > 0 {
			r.blocked++
		}
		line.runs, r.partitions[i] = append(line.runs, r), line
		if p.backfill == "" {
			line.live++
			line.runs[0].place()
		}
	}
}

// update gives a run its new state at a time. A running one gets a whole lease.
func (q *Queue) update(run index.QueuedRun, now time.Time, elapsed time.Duration) {
	r := q.runs[run.Created]
	if r == nil {
		return
	}
	if r.state == events.Running {
		r.pool.trigger.running--
		r.pool.running--
	}
	deadline := elapsed + run.Lease
	switch {
	case run.HandedOver.IsZero():
	case run.HandedOver.Equal(r.handedOver):
		deadline = time.Duration(r.rank) - r.lease + run.Lease
	default:
		deadline -= max(now.Sub(run.HandedOver), 0)
	}
	r.state, r.lease, r.notBefore, r.handedOver = run.State, run.Lease, 0, run.HandedOver
	q.follow(r, run.UntilLanded)
	switch run.State {
	case events.Running:
		r.pool.trigger.running++
		r.pool.running++
		r.moveTo(&q.leases, int64(deadline))
	case events.Waiting:
		if run.NotBefore.After(now) {
			r.notBefore = elapsed + run.NotBefore.Sub(now)
		}
		r.place()
	default:
		q.remove(r)
	}
}

func (q *Queue) remove(r *openRun) {
	r.moveTo(nil, 0)
	delete(q.runs, r.created)
	if r.step != nil {
		r.leaveStep()
	}
	p := r.pool
	last := len(p.members) - 1
	p.members[r.poolIndex], p.members[last].poolIndex = p.members[last], r.poolIndex
	if p.members[last], p.members = nil, p.members[:last]; last == 0 {
		p.trigger.backfills = slices.DeleteFunc(p.trigger.backfills, func(other *pool) bool { return other == p })
	}
	for _, line := range r.partitions {
		if p.backfill == "" {
			line.live--
		}
		wasFirst := line.runs[0] == r
		for len(line.runs) > 0 && !line.runs[0].state.Open() {
			line.runs[0], line.runs = nil, line.runs[1:]
		}
		if len(line.runs) == 0 {
			delete(q.partitions, line.scope)
			continue
		}
		for !line.runs[len(line.runs)-1].state.Open() {
			line.runs = line.runs[:len(line.runs)-1]
		}
		if wasFirst {
			line.runs[0].blocked--
		}
		if wasFirst || p.backfill == "" {
			line.runs[0].place()
		}
	}
	r.partitions = nil
}

// place puts a waiting run where a claim will find it, if it may start.
func (r *openRun) place() {
	switch t := r.pool.trigger; {
	case r.state != events.Waiting:
	case r.blocked > 0 || r.waitsForEarlierStep() || r.pool.cancelled != "":
		r.moveTo(nil, 0)
	case r.notBefore > 0:
		r.moveTo(&t.delayed, int64(r.notBefore))
	case r.missed:
		const behindAll = 1 << 56 // No position is as large.
		r.moveTo(&t.live.ready, behindAll+int64(r.created))
	case slices.ContainsFunc(r.partitions, func(line *partitionRuns) bool { return line.live > 0 }):
		// A backfill's run that holds up a live one is as urgent as that one.
		r.moveTo(&t.live.ready, r.readyRank)
	default:
		r.moveTo(&r.pool.ready, r.readyRank)
	}
}
