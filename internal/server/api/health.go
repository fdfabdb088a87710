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

// ready fails whenever a write would. Anyone may ask, so calls that overlap share one question to NATS.
func (s *Server) ready(c *call) error {
	_, err, _ := s.readiness.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx()), 2*time.Second)
		defer cancel()
		return nil, cmp.Or(s.Keyring.Check(), s.Ledger.Ready(ctx))
	})
	if err != nil {
		return events.Unavailable("not ready: %v", err)
	}
	return sayOK(c)
}
