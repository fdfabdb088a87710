// Package api serves a ledger over HTTP.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/files"
	"github.com/partledger/partledger/internal/server/status"
)

// Config is what the API serves.
type Config struct {
	Ledger  *ledger.Ledger
	Keyring *access.Keyring
	Metrics http.Handler
	Monitor *status.Monitor
	Logger  *slog.Logger
	// Closing ends when the server begins to shut down, and ends watches and long polls with it.
	Closing context.Context
	// Files, and Bulk for long reads of NATS, are nil where a backup is replayed.
	Files    *files.Store
	Bulk     *nats.Conn
	ReadFile FileReader
}

// Server is the API as an [http.Handler].
type Server struct {
	Config
	mux       *http.ServeMux
	routes    []Route
	quotas    quotas
	watchers  *index.Watchers
	readiness singleflight.Group
	// serving is held for reading by each call, and for writing once the server has stopped.
	serving sync.RWMutex
}

// New returns the API of a ledger.
func New(config Config) *Server {
	s := &Server{Config: config, mux: http.NewServeMux(), quotas: newQuotas(), watchers: index.NewWatchers(config.Ledger.Index)}
	s.routes = slices.Concat(
		s.healthRoutes(),
		s.writeRoutes(),
		s.historyRoutes(),
		s.artifactRoutes(),
		s.coverageRoutes(),
		s.statusRoutes(),
		s.setRoutes(),
		s.triggerRoutes(),
		s.runRoutes(),
		s.backfillRoutes(),
		s.lineageRoutes(),
		s.tokenRoutes(),
		s.diffRoutes(),
		s.readsRoutes(),
		s.fileRoutes(),
		s.backupRoutes(),
		s.restoreRoutes(),
		webRoutes(),
	)
	for _, route := range s.routes {
		s.mux.HandleFunc(route.Pattern, s.handler(route))
	}
	s.mux.HandleFunc(anythingElse, s.noRoute)
	return s
}

// Routes lists the API.
func (s *Server) Routes() []Route { return s.routes }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.serving.TryRLock() {
		s.fail(w, r, errStopping)
		return
	}
	defer s.serving.RUnlock()
	s.mux.ServeHTTP(w, r)
}

// Stop refuses all further calls, and returns once those under way have ended. Call it once.
func (s *Server) Stop() { s.serving.Lock() }

const anythingElse = "/"

// noRoute tells an unknown path from a wrong method, as a problem document.
func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		other := r.Clone(r.Context())
		other.Method = method
		if _, pattern := s.mux.Handler(other); pattern != anythingElse {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		s.fail(w, r, events.Unknown("there is nothing at %s; /openapi.json lists the routes", r.URL.Path))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	s.fail(w, r, events.Problemf(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, strings.Join(allowed, " or "), r.Method))
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := events.StatusOf(err)
	// After a failed read the index is mended or read again, so the caller should try again too.
	if errors.Is(err, context.Canceled) || errors.Is(err, index.ErrRead) {
		status = http.StatusServiceUnavailable
	}
	if status == http.StatusInternalServerError {
		s.Logger.Error("request failed", "method", r.Method, "path", r.URL.Path, "cause", err)
	}
	problem := events.Problemf(status, "%v", err)
	if cause, ok := errors.AsType[*events.Problem](err); ok {
		problem.Began = cause.Began
	}
	// A detail may quote whatever bytes were sent; with those allowed, encoding cannot fail.
	body, _ := json.Marshal(problem, jsontext.AllowInvalidUTF8(true))
	send(w, status, problemType, body)
}
