package api

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

func (s *Server) tokenRoutes() []Route {
	return []Route{
		{Pattern: "GET /v1/caller", Role: events.RoleRead, confine: unconfined, handle: getCaller},
		{Pattern: "GET /v1/tokens", Role: events.RoleAdmin, needsNATS: true, handle: s.listTokens},
		{Pattern: "POST /v1/tokens", Role: events.RoleAdmin, needsNATS: true, handle: s.createToken},
		{Pattern: "DELETE /v1/tokens/{name}", Role: events.RoleAdmin, needsNATS: true, handle: s.revokeToken},
	}
}

// callerRights says who is calling, and what they may ask.
type callerRights struct {
	Name     string      `json:"name"`
	Role     events.Role `json:"role"`
	Prefixes []string    `json:"prefixes,omitempty"`
	// May lists the types of request that the caller may send, within its prefixes. It is empty where a backup is replayed.
	May []events.Kind `json:"may"`
}

func getCaller(c *call) error {
	rights := callerRights{Name: c.caller.Name, Role: c.caller.Role, Prefixes: c.caller.Prefixes}
	for _, kind := range events.RequestKinds {
		isClosed := c.server.Ledger.Replays() || c.caller.Confined() && kind.NewRequest().Reach().Everything
		if !isClosed && c.caller.Need(kind.Info().Role, string(kind)) == nil {
			rights.May = append(rights.May, kind)
		}
	}
	return c.reply(http.StatusOK, rights)
}

func (s *Server) listTokens(c *call) error {
	tokens, err := s.Keyring.List()
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, events.Page[events.AccessToken]{Items: tokens})
}

func (s *Server) createToken(c *call) error {
	body, err := c.body(events.MaxRequestBytes)
	if err != nil {
		return err
	}
	var token events.AccessToken
	if err := json.Unmarshal(body, &token, json.RejectUnknownMembers(true)); err != nil {
		return events.Malformed(`the body is not {"name", "role", "prefixes"}: %v`, err)
	}
	if token, err = s.Keyring.Create(c.ctx(), c.caller, token); err != nil {
		return err
	}
	s.Logger.Info("made a token", "name", token.Name, "role", token.Role, "prefixes", token.Prefixes, "by", c.caller.Name)
	c.response.Header().Set("Cache-Control", "no-store")
	return c.reply(http.StatusCreated, token)
}

func (s *Server) revokeToken(c *call) error {
	if err := s.Keyring.Revoke(c.ctx(), c.path("name")); err != nil {
		return err
	}
	s.Logger.Info("revoked a token", "name", c.path("name"), "by", c.caller.Name)
	c.response.WriteHeader(http.StatusNoContent)
	return nil
}
