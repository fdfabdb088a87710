//go:build slow

package access_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

func TestAStoreWithAThousandUnownedConsumersStarts(t *testing.T) {
	s := startLocked(t)
	s.Post(publishing("a"))
	server := asServer(t, s)
	for i := range 1000 {
		must.Get(server.CreateConsumer(t.Context(), "LEDGER_EVENTS", jetstream.ConsumerConfig{Durable: fmt.Sprint("c", i)}))
	}
	server.Conn().Close()
	s = restart(t, s)
	expect(t, s, 200, "", "GET", "/v1/backup", "")
	readViews(t, connect(as(s, newToken(t, s, "reader", events.RoleRead))))
}
