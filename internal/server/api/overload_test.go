package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/partledger/partledger/events"
)

func TestHeavyReadsQueueThenAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Server{capacity: newCapacity()}
		newCall := func(ctx context.Context) *call {
			return &call{server: s, request: httptest.NewRequestWithContext(ctx, "GET", "/", nil)}
		}
		var working *call
		for range MaxHeavyReads {
			if working = newCall(t.Context()); working.awaitTurn() != nil {
				t.Fatal("a read within the limit was refused")
			}
		}
		outcomes := make(chan error)
		for range MaxQueuedReads {
			go func() { outcomes <- newCall(t.Context()).awaitTurn() }()
		}
		synctest.Wait()
		for late, i := newCall(t.Context()), 0; i < 100*MaxQueuedReads; i++ {
			if err := late.awaitTurn(); events.StatusOf(err) != http.StatusTooManyRequests {
				t.Fatalf("past the queue: %v", err)
			}
		}
		if working.release(); <-outcomes != nil {
			t.Error("a freed turn went to nobody")
		}
		for range MaxQueuedReads - 1 {
			if err := <-outcomes; events.StatusOf(err) != http.StatusServiceUnavailable {
				t.Fatalf("after waiting in vain: %v", err)
			}
		}
	})
}
