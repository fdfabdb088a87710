package quota

import (
	"container/list"
	"context"
)

// Wait leases one unit as soon as the holder's share has room, or fails with
// the cause of ctx. A freed unit goes to the waiting holder that holds least,
// and holders that hold the same take turns.
func (q *Quota) Wait(ctx context.Context, holder Holder) (*Lease, error) {
	granted := make(chan *Lease, 1)
	q.mutex.Lock()
	a := q.account(holder)
	waiter := a.waiters.PushBack(granted)
	if a.queued == nil {
		a.queued = q.queue.PushBack(a)
	}
	q.serveWaiters()
	q.mutex.Unlock()

	select {
	case lease := <-granted:
		return lease, nil
	case <-ctx.Done():
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if len(granted) > 0 {
		return <-granted, nil
	}
	q.dequeue(a, waiter)
	q.forgetIfIdle(a)
	return nil, context.Cause(ctx)
}

func (q *Quota) serveWaiters() {
	for {
		var next *account
		for e := q.queue.Front(); e != nil; e = e.Next() {
			if a := e.Value.(*account); (next == nil || a.held < next.held) && q.available(a.holder) > 0 {
				next = a
			}
		}
		if next == nil {
			return
		}
		q.queue.MoveToBack(next.queued)
		q.dequeue(next, next.waiters.Front()) <- q.lease(next.holder, 1)
	}
}

func (q *Quota) dequeue(a *account, waiter *list.Element) chan<- *Lease {
	granted := a.waiters.Remove(waiter).(chan *Lease)
	if a.waiters.Len() == 0 {
		q.queue.Remove(a.queued)
		a.queued = nil
	}
	return granted
}
