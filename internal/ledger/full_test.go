package ledger_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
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
	expect("GET", "/v1/artifacts/rates/latest", "", http.StatusOK, "before")

	if err := js.DeleteStream(t.Context(), "ballast"); err != nil {
		t.Fatal(err)
	}
	expect("POST", "/v1/events", during, http.StatusCreated, "landed")
	expect("GET", "/readyz", "", http.StatusOK, "")
}
