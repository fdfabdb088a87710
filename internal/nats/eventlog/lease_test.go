package eventlog

import (
	"testing"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

func acquire(t *testing.T, log *Log, holder string) *Lease {
	t.Helper()
	lease := must.Get(log.Lease(testContext(t), "writer", holder))
	if err := lease.Acquire(testContext(t)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(lease.Release)
	return lease
}

func TestRivalWaitsUntilASilentHolderHasLetGo(t *testing.T) {
	t.Parallel()
	server := brokertest.Serve(t, broker.Config{})
	nc := brokertest.Connect(t, server)
	first := acquire(t, open(t, nc), "first")
	first.endTerm() // As a frozen process: no renewals, and no word of it.
	if err := first.claim(testContext(t), must.Get(first.stream.Info(testContext(t))).State.LastSeq); err != nil {
		t.Fatal(err)
	}
	acquire(t, open(t, brokertest.Connect(t, server)), "second")
	if first.Held() {
		t.Error("two processes hold the lease")
	}
}

func TestReleasedLeasePassesOnAndComesBack(t *testing.T) {
	t.Parallel()
	ctx, log := testContext(t), open(t, brokertest.Start(t))
	first := acquire(t, log, "first")
	first.Release()
	<-first.Lost()
	if record, _, err := first.read(ctx); err != nil || record.Holder != "" || first.Held() {
		t.Fatalf("after a release: %+v, held %v, %v", record, first.Held(), err)
	}
	acquire(t, log, "second").Release()
	if err := first.Acquire(ctx); err != nil || !first.Held() {
		t.Fatal(err)
	}
}

func TestRestartedHolderDeposesItsPredecessor(t *testing.T) {
	t.Parallel()
	log := open(t, brokertest.Start(t))
	old := acquire(t, log, "same")
	acquire(t, log, "same")
	<-old.Lost()
	if old.Held() {
		t.Error("the predecessor still holds the lease")
	}
}

func TestLeaseOutlivesItsStream(t *testing.T) {
	t.Parallel()
	ctx, log := testContext(t), open(t, brokertest.Start(t))
	first, second := acquire(t, log, "first"), must.Get(log.Lease(ctx, "writer", "second"))
	if err := log.js.DeleteStream(ctx, "LEDGER_LEASES"); err != nil {
		t.Fatal(err)
	}
	if err := second.Acquire(ctx); err != nil || first.Held() {
		t.Errorf("acquired with %v; the first still holds: %v", err, first.Held())
	}
	second.Release()
}
