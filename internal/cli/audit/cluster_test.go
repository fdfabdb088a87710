//go:build slow

package audit_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestRestoreThroughAFollowerOfACluster(t *testing.T) {
	original := start(t, daemon.Config{})
	original.tellStory()
	cluster := brokertest.StartCluster(t).Connect()
	config := daemon.Config{NATS: broker.Outside{URL: cluster.ConnectedUrl()}}
	writer := start(t, config)
	ledgertest.Eventually(t, "a writer", func() bool { return writer.Ledger.Writer() != nil })
	follower := start(t, config)
	follower.run("restore", original.backup())
	for _, s := range []server{writer, follower} {
		if !s.head().Equal(original.head()) || s.run("get", "model", "--download", "-") != storedContent {
			t.Errorf("a server is at %+v", s.head())
		}
	}
	follower.publish("raw", "04", "new")
	follower.run("audit", "verify")
	if files := must.Get(must.Get(jetstream.New(cluster)).Stream(t.Context(), "OBJ_LEDGER_FILES")); files.CachedInfo().Config.Replicas != 3 {
		t.Errorf("files have %d replicas", files.CachedInfo().Config.Replicas)
	}
}
