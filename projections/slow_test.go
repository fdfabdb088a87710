//go:build slow

package projections

import (
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestViewsMendWhileRunning(t *testing.T) {
	t.Parallel()
	l, random := newLedger(t, brokertest.Start(t)), rand.New(rand.NewPCG(3, 4))
	p := l.projector()
	l.run(p)
	l.append(must.Get(events.DecodeEvent([]byte(`{"type":"declare","artifact":"a","schema":{"keys":{},"declared":true}}`))))
	l.churn(random, 3, 20)
	l.await(p)
	for _, view := range Views { // Nothing is appended: the projector must notice by itself.
		l.check(l.js.DeleteStream(l.ctx, view.Stream(events.DefaultNamespace)))
		l.check(p.Await(l.ctx, view, l.head.Position))
	}
	l.audit()

	l.check(must.Get(l.js.Stream(l.ctx, "KV_LEDGER_LATEST")).Purge(l.ctx))
	must.Get(l.js.CreateOrUpdateKeyValue(l.ctx, jetstream.KeyValueConfig{Bucket: "LEDGER_LATEST"}))
	l.churn(random, 3, 20)
	l.await(p)
	l.audit()
}

func TestViewsOnAClusterOutlastTheirLeader(t *testing.T) {
	t.Parallel()
	cluster, random := brokertest.StartCluster(t), rand.New(rand.NewPCG(5, 6))
	l := newLedger(t, cluster.Connect())
	l.append(publishes(2500, func(i int) int { return i })...) // More than these servers take in a batch.
	p := l.projector()
	l.run(p)
	l.await(p)
	info := must.Get(l.js.Stream(l.ctx, "KV_LEDGER_LATEST")).CachedInfo()
	if info.Config.Replicas != 3 || info.Config.AllowDirect {
		t.Errorf("the bucket has %d replicas; followers answer gets: %v", info.Config.Replicas, info.Config.AllowDirect)
	}
	l.churn(random, 10, 50)
	cluster.Stop(info.Cluster.Leader)
	l.churn(random, 10, 50)
	l.await(p)
	cluster.Start(info.Cluster.Leader)
	l.eventually("every replica can be read", cluster.Current)
	l.audit()
}
