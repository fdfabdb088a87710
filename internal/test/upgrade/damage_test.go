package upgrade

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

// The released server let NATS cut a damaged block short, so only its index, in the old layout, has the rest.
func TestAReleasedFoldersLogIsMendedFromItsIndex(t *testing.T) {
	dir := unpackFolder(t)
	log := streamfile.Stream{Store: filepath.Join(dir, "nats"), Name: "LEDGER_EVENTS", Subject: "ledger.log"}
	want := log.Decode(1, must.Get(os.ReadFile(log.Path(1)))).Messages
	brokertest.FlipBit(t, log.Path(1), 0.3)
	brokertest.FlipBit(t, log.Path(1), 0.99999)
	brokertest.Serve(t, broker.Config{Dir: log.Store}).Close()
	if left := log.Decode(1, must.Get(os.ReadFile(log.Path(1)))).Messages; len(left) > len(want)/2 {
		t.Fatalf("NATS has left %d of %d commits", len(left), len(want))
	}

	_, got := open(t, dir).Do(http.MethodGet, "/v1/audit/log", "")
	for _, commit := range want {
		if !strings.Contains(got, "\n"+string(commit.Data)+"\n") {
			t.Fatalf("commit %d is lost", commit.Sequence)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "index", "ledger", "v1")); err == nil {
		t.Error("the old index is still there")
	}
}
