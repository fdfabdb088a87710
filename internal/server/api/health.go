package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
)

func (s *Server) healthRoutes() []Route {
	return []Route{
		{Pattern: "GET /healthz", handle: sayOK},
		{Pattern: "GET /readyz", handle: s.ready},
		{Pattern: "GET /openapi.json", handle: getOpenAPI},
		{Pattern: "GET /metrics", Role: events.RoleRead, handle: func(c *call) error {
			s.Metrics.ServeHTTP(c.response, c.request)
			return nil
		}},
	}
}

func sayOK(c *call) error { return c.replyRaw(http.StatusOK, []byte(`{"status":"ok"}`)) }

// ready fails whenever a write would.
func (s *Server) ready(c *call) error {
	ctx, cancel := context.WithTimeout(c.ctx(), 2*time.Second)
	defer cancel()
	if err := cmp.Or(s.Keyring.Check(), s.Ledger.Ready(ctx)); err != nil {
		return events.Unavailable("not ready: %v", err)
	}
	return sayOK(c)
}
