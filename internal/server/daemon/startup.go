package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

// quietStart is how long a start may take before it is explained: in the log,
// again and again, and to HTTP requests, which until then just wait.
const quietStart = 5 * time.Second

// startup says what a starting server waits for, and then hands its requests to the API.
type startup struct {
	waitingFor atomic.Pointer[func() string]
	// slow is closed once the start has taken quietStart, and done once api is set.
	slow, done chan struct{}
	api        http.Handler
}

func newStartup() *startup {
	s := &startup{slow: make(chan struct{}), done: make(chan struct{})}
	s.await("the data folder")
	return s
}

func (s *startup) await(what string) { s.awaitProgress(func() string { return what }) }

func (s *startup) awaitProgress(what func() string) { s.waitingFor.Store(&what) }

func (s *startup) status() string { return (*s.waitingFor.Load())() }

// report logs the status until ctx ends.
func (s *startup) report(ctx context.Context, logger *slog.Logger) {
	for first := true; retry.Sleep(ctx, quietStart) == nil; first = false {
		if first {
			close(s.slow)
		}
		logger.Info("still starting", "waiting_for", s.status())
	}
}

func (s *startup) finish(api http.Handler) {
	s.api = api
	close(s.done)
}

func (s *startup) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case <-s.done:
	default:
		if s.explain(w, r) {
			return
		}
	}
	s.api.ServeHTTP(w, r)
}

// explain answers a request that came before the API, unless the start ends soon.
func (s *startup) explain(w http.ResponseWriter, r *http.Request) (answered bool) {
	select {
	case <-s.done:
		return false
	case <-s.slow:
	case <-r.Context().Done():
	}
	// A failure to write means that the client has gone.
	if r.URL.Path == "/healthz" {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintln(w, `{"status":"ok"}`)
		return true
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusServiceUnavailable)
	_ = json.MarshalWrite(w, events.Problemf(http.StatusServiceUnavailable, "not ready: the server is starting, and waits for %s", s.status()))
	return true
}
