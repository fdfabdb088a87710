package quota

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/partledger/partledger/events"
)

func token(n int) Holder { return Holder{Name: fmt.Sprint("t", n)} }

// fill takes single units until the holder is refused.
func fill(t *testing.T, q *Quota, holder Holder, evict func()) (leases []*Lease) {
	for {
		lease, err := q.Take(holder, 1)
		if err != nil {
			if !errors.Is(err, events.ErrBusy) {
				t.Fatal(err)
			}
			return leases
		}
		if leases = append(leases, lease); evict != nil {
			lease.AllowEviction(evict)
		}
	}
}

func TestALoneHolderGetsMostAndLeavesRoom(t *testing.T) {
	if got := len(fill(t, New(1000, "things"), Holder{Sole: true}, nil)); got != 1000 {
		t.Errorf("without tokens, the user got %d of 1,000", got)
	}
	q := New(1000, "things")
	if first, second := len(fill(t, q, token(0), nil)), len(fill(t, q, token(1), nil)); first < 840 || second < 100 {
		t.Errorf("the first token got %d, and the second %d", first, second)
	}
	for n := range 100 {
		fill(t, q, token(n), nil)
	}
	if got := len(fill(t, q, Holder{Name: "ops", Admin: true}, nil)); got < 25 {
		t.Errorf("after a hundred greedy tokens, an admin got %d", got)
	}
}

func expectEqualShares(t *testing.T, q *Quota, holders int, slack int64) {
	t.Helper()
	var held []int64
	for n := range holders {
		held = append(held, q.held(token(n)))
	}
	if slices.Max(held)-slices.Min(held) > slack || q.used > q.limit || q.used < q.limit*8/10 {
		t.Errorf("%d holders hold %v of %d", holders, held, q.limit)
	}
}

func TestEvictionEvensOutShares(t *testing.T) {
	q, taken, evicted := New(1000, "things"), 0, 0
	for n := range 20 {
		taken += len(fill(t, q, token(n), func() { evicted++ }))
		expectEqualShares(t, q, n+1, 1)
	}
	if int64(taken-evicted) != q.used {
		t.Errorf("%d were taken and %d evicted, yet %d are in use", taken, evicted, q.used)
	}
}

func TestSharesEvenOutAsLeasesEnd(t *testing.T) {
	for seed := range uint64(10) {
		random, q, holders := rand.New(rand.NewPCG(seed, 0)), New(1000, "things"), 2+int(seed)
		leases := fill(t, q, token(0), nil)
		for range 10_000 {
			i := random.IntN(len(leases))
			leases[i].Release()
			leases[i].Release()
			leases = slices.Delete(leases, i, i+1)
			for _, n := range random.Perm(holders) {
				leases = append(leases, fill(t, q, token(n), nil)...)
			}
		}
		expectEqualShares(t, q, holders, 20)
		for _, lease := range leases {
			lease.Release()
		}
		if q.used != 0 || len(q.accounts) != 0 {
			t.Errorf("seed %d: %d units and %d accounts are left", seed, q.used, len(q.accounts))
		}
	}
}

func TestWaitersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(2, "things") // One of the two is kept for admins.
		current, _ := q.Take(token(0), 1)
		ctx, cancel := context.WithCancel(t.Context())
		granted := make(chan *Lease, 8)
		for _, n := range []int{0, 0, 0, 0, 1, 1, 2, 0} {
			go func() {
				if lease, err := q.Wait(ctx, token(n)); err == nil {
					granted <- lease
				}
			}()
			synctest.Wait()
		}
		order := ""
		for range 6 {
			current.Release()
			current = <-granted
			order += current.account.holder.Name
		}
		if order != "t0t1t2t0t1t0" {
			t.Errorf("they were served in the order %s", order)
		}
		cancel()
		synctest.Wait()
		if current.Release(); q.used != 0 || len(q.accounts) != 0 || q.queue.Len() != 0 {
			t.Error("waiters that gave up left something behind")
		}
	})
}

func TestNewcomersDisplaceTheLargestIdleHolder(t *testing.T) {
	q := New(10, "things")
	var evicted []int
	for n := range 15 {
		lease, err := q.Displace()
		if err != nil {
			t.Fatal(err)
		}
		if n < 3 {
			if held := lease.Assign(token(0)); held != int64(n+1) {
				t.Errorf("with its lease number %d, the holder has %d", n+1, held)
			}
		}
		if n > 0 {
			lease.AllowEviction(func() { evicted = append(evicted, n); lease.Release() })
		}
	}
	if !slices.Equal(evicted, []int{3, 4, 5, 6, 7}) || q.used != 10 {
		t.Errorf("evicted %v, with %d in use", evicted, q.used)
	}
}

func TestChargesUseUpOnlyTheHoldersShare(t *testing.T) {
	q := NewBytes(1<<20, "things")
	for range 100 {
		q.Charge(token(0), 100<<10)
	}
	if q.Check(token(0), 1) == nil || q.Check(token(1), 100<<10) != nil {
		t.Errorf("%d bytes are available to the charged token, and %d to another", q.Available(token(0)), q.Available(token(1)))
	}
}
