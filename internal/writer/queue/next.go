package queue

import (
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// Next returns the run of a trigger that may start now. With none, it returns 0,
// and how long it is until a backoff ends, or 0. concurrency gives a backfill's own limit.
func (q *Queue) Next(trigger *events.Trigger, elapsed time.Duration, concurrency func(backfill string) (int, error)) (run uint64, wait time.Duration, err error) {
	t := q.triggers[trigger.Name]
	if t == nil || trigger.Paused || t.running >= trigger.Concurrency {
		return 0, 0, nil
	}
	for r := t.delayed.first(); r != nil; r = t.delayed.first() {
		if wait = r.notBefore - elapsed; wait > 0 {
			break
		}
		r.notBefore, wait = 0, 0
		r.place()
	}
	for r := t.live.ready.first(); r != nil; r = t.live.ready.first() {
		if r.pool.cancelled == "" {
			return r.created, 0, nil
		}
		r.place()
	}
	for _, p := range t.backfills {
		if len(p.ready) == 0 || p.cancelled != "" {
			continue
		}
		if limit, err := concurrency(p.backfill); err != nil {
			return 0, 0, err
		} else if p.running < limit {
			return p.ready.first().created, 0, nil
		}
	}
	return 0, wait, nil
}

// Renew gives a running run a whole lease from elapsed, unless it has been handed over.
func (q *Queue) Renew(run uint64, elapsed time.Duration) {
	if r := q.runs[run]; r != nil && r.state == events.Running && r.handedOver.IsZero() {
		r.moveTo(&q.leases, int64(elapsed+r.lease))
	}
}

// Expired returns a run whose lease has ended, or 0.
func (q *Queue) Expired(elapsed time.Duration) uint64 {
	if r := q.leases.first(); r != nil && r.rank <= int64(elapsed) {
		return r.created
	}
	return 0
}

// Cancelled returns an open run of a removed trigger or a cancelled backfill, and why, or 0.
func (q *Queue) Cancelled() (run uint64, reason string) {
	for ; len(q.cancelled) > 0; q.cancelled[0], q.cancelled = nil, q.cancelled[1:] {
		if p := q.cancelled[0]; len(p.members) > 0 {
			return p.members[len(p.members)-1].created, p.cancelled
		}
	}
	return 0, ""
}

// Due is when [Queue.Expired], [Queue.Cancelled] or [Queue.MayHaveLanded] will next have a run, if any will.
func (q *Queue) Due() (elapsed time.Duration, ever bool) {
	if run, _ := q.Cancelled(); run > 0 || q.MayHaveLanded() > 0 {
		return 0, true
	}
	if r := q.leases.first(); r != nil {
		return time.Duration(r.rank), true
	}
	return 0, false
}

// Supersedable returns, oldest first, the waiting runs that have one partition
// and no other, except a chain's backfill's. It looks only among that partition's newest runs.
func (q *Queue) Supersedable(partition index.Scope, newest int) (runs []uint64) {
	if line := q.partitions[partition]; line != nil {
		for _, r := range line.runs[max(0, len(line.runs)-newest):] {
			if r.state == events.Waiting && len(r.partitions) == 1 && r.step == nil {
				runs = append(runs, r.created)
			}
		}
	}
	return runs
}
