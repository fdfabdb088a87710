package daemon_test

import (
	"bytes"
	"log/slog"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

// cue calls then once the log has said something.
type cue struct {
	text string
	then func()
}

func (c cue) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(c.text)) {
		c.then()
	}
	return len(line), nil
}

// A stream without a leader answers no publish. Here one that listens on another subject stands in for it.
func TestAStartWaitsForAStreamThatTakesNoWritesYet(t *testing.T) {
	outside := brokertest.Outside(t, "")
	nc := must.Get(nats.Connect(outside.ClientURL()))
	defer nc.Close()
	js, settings := must.Get(jetstream.New(nc)), access.StreamSettings(events.DefaultNamespace, 1)
	deaf := settings
	deaf.Subjects = []string{"elsewhere"}
	must.Get(js.CreateStream(t.Context(), deaf))

	listen := sync.OnceFunc(func() { must.Get(js.UpdateStream(t.Context(), settings)) })
	s := ledgertest.StartWith(t, daemon.Config{
		NATS: broker.Outside{URL: outside.ClientURL()}, AdminToken: events.NewSecret(),
		Logger: slog.New(slog.NewTextHandler(cue{"waiting for NATS to store the admin token", listen}, nil)),
	})
	if status, body := s.Do("GET", "/v1/tokens", ""); status != 200 || !bytes.Contains([]byte(body), []byte(`"admin"`)) {
		t.Errorf("the admin's token was not stored: %d %s", status, body)
	}
}
