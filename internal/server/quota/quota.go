// Package quota divides a limit on load fairly among tokens.
//
// Nothing is set aside for a token that asks for nothing. Instead a token may
// hold at most seven times what is still free, so one alone gets seven eighths
// of the limit and always leaves room for the next. As leases end, tokens that
// all want more settle at equal shares. Leases that would last for ever can be
// made evictable, and then pass from the largest holder to smaller ones.
package quota

import (
	"container/list"
	"sync"

	"github.com/partledger/partledger/events"
)

const (
	// heldPerFree is how many times the free amount one holder may hold.
	heldPerFree = 7
	// One part in adminPart of each limit is kept for admins.
	adminPart = 32
)

// Holder is whoever has a share: a token, by its name. The zero Holder stands
// for all callers that have shown no token.
type Holder struct {
	Name string
	// Admin lets the holder use the part that is kept for admins.
	Admin bool
	// Sole is set on a ledger without tokens, whose one user may have the whole limit.
	Sole bool
}

// Quota is one limit. Its methods may be called at once from any goroutines.
type Quota struct {
	limit   int64
	refusal error

	mutex    sync.Mutex
	used     int64
	accounts map[Holder]*account
	// queue lists the accounts that have waiters, the one served longest ago first.
	queue list.List
}

// account is one holder's part. It exists only while the holder holds or awaits something.
type account struct {
	holder    Holder
	held      int64
	evictable list.List // of *Lease, oldest first
	waiters   list.List // of chan *Lease, oldest first
	queued    *list.Element
}

// New returns a limit on a number of things, such as 1000 "watchers".
func New(limit int64, things string) *Quota {
	return newQuota(limit, events.FormatCount(limit)+" "+things)
}

// NewBytes returns a limit on the size of some things.
func NewBytes(limit int64, things string) *Quota {
	return newQuota(limit, events.FormatBytes(limit)+" of "+things)
}

func newQuota(limit int64, described string) *Quota {
	return &Quota{
		limit: limit, accounts: map[Holder]*account{},
		refusal: events.Busy("this server is at its limit of %s, or this token at its share of it; try again shortly", described),
	}
}

// Available is the most that the holder could take now without an eviction.
func (q *Quota) Available(holder Holder) int64 {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.available(holder)
}

// Check fails with [events.ErrBusy] unless an amount is available to the holder.
func (q *Quota) Check(holder Holder, amount int64) error {
	if amount > q.Available(holder) {
		return q.refusal
	}
	return nil
}

func (q *Quota) available(holder Holder) int64 {
	free := q.limit - q.used
	if holder.Sole || q.used == 0 {
		return free
	}
	if !holder.Admin {
		free -= max(1, q.limit/adminPart)
	}
	held := q.held(holder)
	if held == 0 {
		return free
	}
	// This is the largest x for which held+x <= heldPerFree*(free-x).
	return (heldPerFree*free - held) / (heldPerFree + 1)
}

// Holds reports whether the holder has any lease.
func (q *Quota) Holds(holder Holder) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.held(holder) > 0
}

func (q *Quota) held(holder Holder) int64 {
	if a := q.accounts[holder]; a != nil {
		return a.held
	}
	return 0
}

// Take leases an amount, or fails with [events.ErrBusy]. Past the holder's
// share, it evicts a lease of a holder that would still have no less, if it can.
func (q *Quota) Take(holder Holder, amount int64) (*Lease, error) {
	return q.takeOrEvict(holder, amount, func() (bool, *Lease) {
		if amount <= q.available(holder) {
			return true, nil
		}
		victim := q.victim()
		if victim != nil && victim.amount >= amount && victim.account.held-victim.amount >= q.held(holder)+amount {
			return true, victim
		}
		return false, nil
	})
}

// Displace leases one unit to a newcomer whose token is not yet known. At the
// limit it evicts a lease of whoever has most to evict, and fails only if nobody has any.
func (q *Quota) Displace() (*Lease, error) {
	return q.takeOrEvict(Holder{}, 1, func() (bool, *Lease) {
		if q.used < q.limit {
			return true, nil
		}
		victim := q.victim()
		return victim != nil, victim
	})
}

// Charge leases an amount that is in use already, and so cannot be refused. What
// is past the holder's share is not counted, since it would come out of the others'.
func (q *Quota) Charge(holder Holder, amount int64) *Lease {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.lease(holder, max(1, min(amount, q.available(holder))))
}

func (q *Quota) takeOrEvict(holder Holder, amount int64, decide func() (granted bool, victim *Lease)) (*Lease, error) {
	q.mutex.Lock()
	granted, victim := decide()
	if !granted {
		q.mutex.Unlock()
		return nil, q.refusal
	}
	if victim != nil {
		defer victim.evict() // It runs after the unlock, as it may release leases.
		victim.end()
	}
	defer q.mutex.Unlock()
	return q.lease(holder, amount), nil
}

// victim is the oldest evictable lease of the holder that has most of them, or nil.
func (q *Quota) victim() (oldest *Lease) {
	most := 0
	for _, a := range q.accounts {
		if count := a.evictable.Len(); count > most {
			most, oldest = count, a.evictable.Front().Value.(*Lease)
		}
	}
	return oldest
}

func (q *Quota) account(holder Holder) *account {
	a := q.accounts[holder]
	if a == nil {
		a = &account{holder: holder}
		q.accounts[holder] = a
	}
	return a
}

func (q *Quota) forgetIfIdle(a *account) {
	if a.held == 0 && a.queued == nil {
		delete(q.accounts, a.holder)
	}
}
