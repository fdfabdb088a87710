package quota

import "container/list"

// Lease is a positive amount that a holder has taken. The methods of a nil
// lease, or of one that has been released or evicted, do nothing.
type Lease struct {
	quota   *Quota
	amount  int64
	account *account // nil once the lease has ended
	evict   func()
	listed  *list.Element // in the account's evictable leases
}

func (q *Quota) lease(holder Holder, amount int64) *Lease {
	l := &Lease{quota: q, amount: amount}
	l.begin(holder)
	return l
}

func (l *Lease) begin(holder Holder) {
	l.account = l.quota.account(holder)
	l.account.held += l.amount
	l.quota.used += l.amount
}

func (l *Lease) end() {
	l.unlist()
	l.account.held -= l.amount
	l.quota.used -= l.amount
	l.quota.forgetIfIdle(l.account)
	l.account = nil
}

func (l *Lease) unlist() {
	if l.listed != nil {
		l.account.evictable.Remove(l.listed)
		l.listed = nil
	}
}

func (l *Lease) update(change func()) {
	if l == nil {
		return
	}
	l.quota.mutex.Lock()
	defer l.quota.mutex.Unlock()
	if l.account != nil {
		change()
	}
}

// Release gives the amount back.
func (l *Lease) Release() {
	l.update(func() {
		l.end()
		l.quota.serveWaiters()
	})
}

// AllowEviction lets the lease be taken away, which evict is then told. It must not block.
func (l *Lease) AllowEviction(evict func()) {
	l.update(func() {
		l.unlist()
		l.evict, l.listed = evict, l.account.evictable.PushBack(l)
	})
}

// Assign passes the lease to a holder, and ends any [Lease.AllowEviction]. It returns all that the holder then has.
func (l *Lease) Assign(holder Holder) (held int64) {
	l.update(func() {
		if l.unlist(); l.account.holder != holder {
			l.end()
			l.begin(holder)
		}
		held = l.account.held
	})
	return held
}
