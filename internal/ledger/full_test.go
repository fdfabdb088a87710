package ledger_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestFullStoreStopsWritesButNotReads(t *testing.T) {
	t.Parallel()
	server := brokertest.Serve(t, broker.Config{MaxStoreBytes: 1 << 20})
	s := ledgertest.StartWith(t, daemon.Config{NATS: broker.Outside{URL: server.URL()}})
	s.Post(`{"type":"publish","artifact":"rates","version":"before"}`)
	expect := func(method, path, body string, status int, text string) {
		t.Helper()
		ledgertest.Eventually(t, fmt.Sprint(path, " answers ", status, " ", text), func() bool {
			got, answer := s.Do(method, path, body)
			return got == status && strings.Contains(answer, text)
		})
	}

	js, err := jetstream.New(brokertest.Connect(t, server))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ballast"}); err != nil {
		t.Fatal(err)
	}
	for err == nil {
		_, err = js.Publish(t.Context(), "ballast", make([]byte, 600<<10))
	}
	const during = `{"type":"publish","artifact":"rates","version":"during"}`
	expect("GET", "/readyz", "", http.StatusServiceUnavailable, "full")
	expect("POST", "/v1/events", during, http.StatusServiceUnavailable, "full")
	// The refusal comes at once: without a single try to find a writer.
	watcher := brokertest.Connect(t, server)
	forwarded := must.Get(watcher.SubscribeSync("ledger.writer.submit"))
	ledgertest.Eventually(t, "a write is refused without waiting for a writer", func() bool {
		must.Do(watcher.Flush())
		before, _, _ := forwarded.Pending()
		status, _ := s.Do("POST", "/v1/events", during)
		must.Do(errors.Join(s.Ledger.Conn.Flush(), watcher.Flush()))
		after, _, _ := forwarded.Pending()
		return status == http.StatusServiceUnavailable && after == before && s.Ledger.Writer() == nil
	})
	must.Do(forwarded.Unsubscribe())
	expect("GET", "/v1/artifacts/rates/latest", "", http.StatusOK, "before")

	if err := js.DeleteStream(t.Context(), "ballast"); err != nil {
		t.Fatal(err)
	}
	expect("POST", "/v1/events", during, http.StatusCreated, "landed")
	expect("GET", "/readyz", "", http.StatusOK, "")
}
