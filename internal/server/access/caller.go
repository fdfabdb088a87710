// Package access decides who may do what: named tokens with a role and
// optional prefixes, kept hashed in a bucket that every server follows.
package access

import (
	"context"
	"slices"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/consumers"
)

// Caller is the holder of a token or, while there are no tokens, anyone.
type Caller struct {
	events.AccessToken
	// Actor is how the log names this caller's HTTP requests.
	Actor string

	valid  context.Context
	revoke context.CancelFunc
}

const anonymous = consumers.Anonymous

func newCaller(token events.AccessToken) *Caller {
	c := &Caller{AccessToken: token, Actor: "http:" + token.Name}
	c.valid, c.revoke = context.WithCancel(context.Background())
	return c
}

// Anonymous reports whether the caller got in because there are no tokens.
func (c *Caller) Anonymous() bool { return c.Name == anonymous }

// Valid ends when the token is revoked or, for an anonymous caller, when the first one is made.
func (c *Caller) Valid() context.Context { return c.valid }

// Confined reports whether the caller has prefixes.
func (c *Caller) Confined() bool { return len(c.Prefixes) > 0 }

// Covers reports whether an artifact or set is within the caller's prefixes.
func (c *Caller) Covers(name string) bool {
	return !c.Confined() || slices.ContainsFunc(c.Prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// CoversTrigger reports whether all the artifacts that a trigger reads and makes are. It may be nil.
func (c *Caller) CoversTrigger(trigger *events.Trigger) bool {
	outside := func(input events.Input) bool { return !c.Covers(input.Artifact) }
	return trigger != nil && (trigger.Output == "" || c.Covers(trigger.Output)) && !slices.ContainsFunc(trigger.Inputs, outside)
}

// Reach refuses a name outside the caller's prefixes, whether or not it exists.
func (c *Caller) Reach(name string) error {
	if c.Covers(name) {
		return nil
	}
	return c.Outside(name)
}

// Outside is the refusal of something that the caller's prefixes do not cover.
func (c *Caller) Outside(what string) error {
	return events.Forbidden("token %s is confined to names that begin with %s, which rules out %s", c.Name, strings.Join(c.Prefixes, " or "), what)
}

// Need refuses a caller below a role; what says what was attempted.
func (c *Caller) Need(role events.Role, what string) error {
	if rank(c.Role) >= rank(role) {
		return nil
	}
	return events.Forbidden("%s needs the role %s, and %s has the role %s", what, role, c.Name, c.Role)
}

func rank(role events.Role) int {
	switch role {
	case events.RoleRead:
		return 1
	case events.RoleWrite:
		return 2
	case events.RoleAdmin:
		return 3
	default:
		return 0
	}
}

// Triggers finds the trigger that a request is about, or nil.
type Triggers interface {
	OfName(trigger string) (*events.Trigger, error)
	OfRun(run string) (*events.Trigger, error)
}

// ReachTrigger refuses a trigger that is unknown, or touches an artifact outside the caller's prefixes.
func (c *Caller) ReachTrigger(triggers Triggers, name string) error {
	return c.reachFound("trigger ", name, triggers.OfName)
}

// ReachRun is [Caller.ReachTrigger] for a run's trigger.
func (c *Caller) ReachRun(triggers Triggers, id string) error {
	return c.reachFound("run ", id, triggers.OfRun)
}

func (c *Caller) reachFound(kind, name string, find func(string) (*events.Trigger, error)) error {
	trigger, err := find(name)
	if err == nil && !c.CoversTrigger(trigger) {
		return c.Outside(kind + name)
	}
	return err
}

// Permit refuses a request that is beyond the caller's role or prefixes.
func (c *Caller) Permit(request events.Request, triggers Triggers) error {
	kind := request.Kind()
	if err := c.Need(kind.Info().Role, string(kind)); err != nil || !c.Confined() {
		return err
	}
	reach := request.Reach()
	for _, name := range reach.Names {
		if err := c.Reach(name); err != nil {
			return err
		}
	}
	switch {
	case reach.Everything:
		return c.Outside(string(kind))
	case reach.Trigger != "":
		return c.ReachTrigger(triggers, reach.Trigger)
	case reach.Run != "":
		return c.ReachRun(triggers, reach.Run)
	}
	return nil
}
