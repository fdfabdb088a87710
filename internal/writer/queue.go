package writer

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// queue says which open run is next, and whose lease ends first. It follows the
// events of one term, and is loaded from the index at its start. The index
// remains the truth about every run.
type queue struct {
	loadedAt uint64              // the position at which the term began
	runs     map[uint64]*openRun // by the position that created them
	triggers map[string]*triggerQueue
	lanes    map[index.Scope]*lane
	// leases holds the running runs, by deadline.
	leases runHeap
	// doomed lists the runs of removed triggers and cancelled backfills, to be cancelled in their turn.
	doomed []*openRun

	// alarm is when [Writer.Tend] will next look. To look sooner, it is sent a wake-up.
	alarm time.Time
	wake  chan struct{}
}

type openRun struct {
	created   uint64
	trigger   *triggerQueue
	share     *share
	lanes     []*lane
	ahead     int // in how many lanes it is not the first
	state     events.RunState
	lease     time.Duration
	notBefore time.Time
	doomedBy  string

	heap  *runHeap
	place int
	rank  int64
}

// triggerQueue is the open runs of one trigger.
type triggerQueue struct {
	running int
	// delayed holds the runs in their backoff, by its end.
	delayed runHeap
	// live has first claim; backfills follow, oldest first.
	live      share
	backfills []*share
}

// share is the runs of one backfill, or a trigger's live runs.
type share struct {
	backfill string
	members  map[uint64]*openRun
	running  int
	// ready holds those that may start, oldest first.
	ready runHeap
}

// lane is the open runs of one trigger and partition, in order. Only the first
// may start. Ended runs leave as they reach either end.
type lane struct {
	scope index.Scope
	runs  []*openRun
	live  int
}

func loadQueue(tx *index.Tx, now time.Time, wake chan struct{}) (*queue, error) {
	q := &queue{runs: map[uint64]*openRun{}, triggers: map[string]*triggerQueue{}, lanes: map[index.Scope]*lane{}, wake: wake}
	view, cancelled := tx.View(), map[string]bool{"": false}
	q.loadedAt = view.Position()
	// A retried run may be older than the one that is running in its lane, so those go in first.
	for _, state := range []events.RunState{events.Running, events.Waiting} {
		err := tx.OpenRuns(func(run index.QueuedRun) error {
			if run.State != state {
				return nil
			}
			if _, known := cancelled[run.Backfill]; !known {
				backfill, err := view.Backfill(run.Backfill)
				if err != nil {
					return err
				}
				cancelled[run.Backfill] = backfill.State == events.BackfillCancelled
			}
			switch r := q.update(run, now); {
			case orphaned(view, run.Trigger, run.Position):
				q.doom(r, triggerRemoved)
			case cancelled[run.Backfill]:
				q.doom(r, backfillCancelled)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return q, nil
}

// orphaned reports whether a trigger has been removed since a position.
func orphaned(view index.View, name string, position uint64) bool {
	trigger := view.FindTrigger(name)
	return trigger == nil || trigger.Created > position
}

// apply follows one event.
func (q *queue) apply(event *events.Event) {
	t := q.triggers[event.Trigger]
	switch {
	case event.State != nil:
		q.update(index.QueuedRunOf(event.State), event.Time)
	case t != nil && event.Type == events.KindTriggerRemove:
		for _, s := range append([]*share{&t.live}, t.backfills...) {
			q.doomAll(s, triggerRemoved)
		}
	case t != nil && event.Type == events.KindBackfillCancel:
		if s := t.find(event.Backfill.ID); s != nil {
			q.doomAll(s, backfillCancelled)
		}
	}
}

// update gives a run its new state. A running one gets a whole lease from now.
func (q *queue) update(run index.QueuedRun, now time.Time) *openRun {
	r := q.runs[run.Created]
	if r == nil && !run.State.Open() {
		return nil
	}
	if r == nil {
		r = q.add(run)
	}
	if r.state == events.Running {
		r.trigger.running--
		r.share.running--
	}
	r.state, r.lease, r.notBefore = run.State, run.Lease, run.NotBefore
	switch run.State {
	case events.Running:
		r.trigger.running++
		r.share.running++
		q.renew(r, now)
	case events.Waiting:
		r.file()
	default:
		q.remove(r)
	}
	return r
}

func (q *queue) add(run index.QueuedRun) *openRun {
	t := q.triggers[run.Trigger]
	if t == nil {
		t = &triggerQueue{live: share{members: map[uint64]*openRun{}}}
		q.triggers[run.Trigger] = t
	}
	s := t.find(run.Backfill)
	if s == nil {
		s = &share{backfill: run.Backfill, members: map[uint64]*openRun{}}
		t.backfills = append(t.backfills, s)
	}
	r := &openRun{created: run.Created, trigger: t, share: s, lanes: make([]*lane, len(run.Lanes))}
	q.runs[r.created], s.members[r.created] = r, r
	for i, scope := range run.Lanes {
		l := q.lanes[scope]
		if l == nil {
			l = &lane{scope: scope}
			q.lanes[scope] = l
		}
		if len(l.runs) > 0 {
			r.ahead++
		}
		l.runs, r.lanes[i] = append(l.runs, r), l
		if run.Backfill == "" {
			l.live++
			l.runs[0].file()
		}
	}
	return r
}

func (q *queue) remove(r *openRun) {
	r.moveTo(nil, 0)
	delete(q.runs, r.created)
	delete(r.share.members, r.created)
	if len(r.share.members) == 0 {
		r.trigger.backfills = slices.DeleteFunc(r.trigger.backfills, func(s *share) bool { return s == r.share })
	}
	for _, l := range r.lanes {
		if r.share.backfill == "" {
			l.live--
		}
		wasFirst := l.runs[0] == r
		for len(l.runs) > 0 && !l.runs[0].state.Open() {
			l.runs[0], l.runs = nil, l.runs[1:]
		}
		if len(l.runs) == 0 {
			delete(q.lanes, l.scope)
			continue
		}
		for !l.runs[len(l.runs)-1].state.Open() {
			l.runs = l.runs[:len(l.runs)-1]
		}
		if wasFirst {
			l.runs[0].ahead--
		}
		if wasFirst || r.share.backfill == "" {
			l.runs[0].file()
		}
	}
	r.lanes = nil
}

// file puts a waiting run where a claim will find it, if it may start.
func (r *openRun) file() {
	switch {
	case r.state != events.Waiting:
	case r.ahead > 0 || r.doomedBy != "":
		r.moveTo(nil, 0)
	case !r.notBefore.IsZero():
		r.moveTo(&r.trigger.delayed, r.notBefore.UnixMicro())
	case slices.ContainsFunc(r.lanes, func(l *lane) bool { return l.live > 0 }):
		// A backfill's run that holds up a live one is as urgent as that one.
		r.moveTo(&r.trigger.live.ready, int64(r.created))
	default:
		r.moveTo(&r.share.ready, int64(r.created))
	}
}

func (t *triggerQueue) find(backfill string) *share {
	if backfill == "" {
		return &t.live
	}
	if i := slices.IndexFunc(t.backfills, func(s *share) bool { return s.backfill == backfill }); i >= 0 {
		return t.backfills[i]
	}
	return nil
}

// endBackoffs makes ready the runs whose backoff is over, and returns when the next one's is.
func (t *triggerQueue) endBackoffs(now time.Time) time.Time {
	for r := t.delayed.first(); r != nil; r = t.delayed.first() {
		if r.notBefore.After(now) {
			return r.notBefore
		}
		r.notBefore = time.Time{}
		r.file()
	}
	return time.Time{}
}

func (q *queue) renew(r *openRun, now time.Time) {
	deadline := now.Add(r.lease)
	r.moveTo(&q.leases, deadline.UnixMicro())
	q.wakeBy(deadline)
}

func (q *queue) doomAll(s *share, reason string) {
	for _, r := range s.members {
		q.doom(r, reason)
	}
}

func (q *queue) doom(r *openRun, reason string) {
	if r.doomedBy == "" {
		r.doomedBy, q.doomed = reason, append(q.doomed, r)
		r.file()
		q.wakeBy(time.Time{})
	}
}

func (q *queue) wakeBy(deadline time.Time) {
	if !deadline.Before(q.alarm) {
		return
	}
	q.alarm = deadline
	select {
	case q.wake <- struct{}{}:
	default:
	}
}
