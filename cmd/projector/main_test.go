package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
)

// record makes a ledger with one version, and then an event that no view shows.
func record(t *testing.T, server *broker.Broker) jetstream.JetStream {
	nc := brokertest.Connect(t, server)
	log := must.Get(eventlog.Open(t.Context(), nc, eventlog.Config{Namespace: "team"}))
	commits := events.Head{}.Seal([]*events.Event{
		must.Get(events.DecodeEvent([]byte(`{"type":"publish","artifact":"rates","version":"v1","position":1,"time":"2026-08-02T00:00:00Z"}`))),
		must.Get(events.DecodeEvent([]byte(`{"type":"keys.add","set":"s","keys":["a"],"position":2,"time":"2026-08-02T00:00:00Z"}`))),
	}, 0)
	if err := log.Append(t.Context(), events.Head{}, commits); err != nil {
		t.Fatal(err)
	}
	return must.Get(jetstream.New(nc))
}

func awaitPage(t *testing.T, url, text string) {
	t.Helper()
	var page []byte
	for deadline := time.Now().Add(time.Minute); !strings.Contains(string(page), text); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never said %q:\n%s", url, text, page)
		}
		response := must.Get(http.Get(url))
		page = must.Get(io.ReadAll(response.Body))
		_ = response.Body.Close()
	}
}

func TestServesALedgerThatAppearsLater(t *testing.T) {
	server := brokertest.Serve(t, broker.Config{})
	t.Setenv("LEDGER_NATS", server.URL())
	ctx, stop := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	done := make(chan error)
	go func() { done <- run(ctx, []string{"--ledger", "team", "--listen", "127.0.0.1:0"}, stdout, io.Discard) }()
	words := strings.Fields(must.Get(bufio.NewReader(output).ReadString('\n')))
	base := strings.TrimSuffix(words[len(words)-1], "/metrics")

	awaitPage(t, base+"/readyz", "waiting")
	record(t, server)
	awaitPage(t, base+"/metrics", `ledger_projector_position{view="latest"} 2`)
	awaitPage(t, base+"/metrics", `ledger_projector_lag_events{view="feed"} 0`)
	awaitPage(t, base+"/readyz", "ok")
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestRebuild(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := brokertest.Serve(t, broker.Config{})
	rebuild := func(args ...string) error {
		return run(ctx, append([]string{"--nats", server.URL(), "rebuild", "--ledger=team"}, args...), io.Discard, io.Discard)
	}
	if err := rebuild("latest"); !errors.Is(err, eventlog.ErrNoLog) {
		t.Errorf("without a ledger: %v", err)
	}
	js := record(t, server)
	if err := rebuild("everything"); !errors.Is(err, errUsage) {
		t.Errorf("an unknown view: %v", err)
	}
	if err := rebuild("latest"); err != nil {
		t.Fatal(err)
	}
	if entry := must.Get(must.Get(js.KeyValue(ctx, "TEAM_LATEST")).Get(ctx, "rates")); !strings.Contains(string(entry.Value()), `"v1"`) {
		t.Errorf("rebuilt as %s", entry.Value())
	}

	must.Get(js.CreateConsumer(ctx, "TEAM_FEED", jetstream.ConsumerConfig{Durable: "reports"}))
	if err := rebuild("feed"); err == nil || !strings.Contains(err.Error(), "--drop-consumers") {
		t.Errorf("a feed with consumers: %v", err)
	}
	if err := rebuild("feed", "--drop-consumers"); err != nil {
		t.Fatal(err)
	}
	if entries := must.Get(js.Stream(ctx, "TEAM_FEED")).CachedInfo().State.Msgs; entries != 1 {
		t.Errorf("the rebuilt feed has %d entries", entries)
	}
}
