package api

import (
	"net/http"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/server/quota"
)

// Route is one entry of the API, with all that decides who may call it and when.
type Route struct {
	// Pattern is a method and a path, as for [http.ServeMux].
	Pattern string
	// Role is the least role that may call it. A route without one is public.
	Role events.Role
	// Params lists the query parameters that it takes; any other is refused.
	Params []string

	// confine judges a token that has prefixes. A route without it is closed to such tokens.
	confine confinement
	// slots, if set, limits the route's calls, which last long.
	slots *quota.Quota
	// needsNATS closes the route on a server that replays a backup.
	needsNATS bool
	handle    func(*call) error
}

func (s *Server) handler(route Route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{server: s, response: w, request: r}
		defer c.release()
		if err := c.serve(&route); err != nil {
			s.fail(w, r, err)
		}
	}
}

func (c *call) serve(route *Route) error {
	if err := c.authorize(route); err != nil {
		return err
	}
	if err := c.parseParams(route.Params); err != nil {
		return err
	}
	if route.needsNATS && c.server.Ledger.Replays() {
		return ledger.ErrReplay
	}
	if err := c.takeSlot(route.slots); err != nil {
		return err
	}
	return route.handle(c)
}
