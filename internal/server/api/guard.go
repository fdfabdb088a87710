package api

import (
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/ledger"
	"github.com/partledger/partledger/internal/server/access"
)

var crossOrigin = http.NewCrossOriginProtection()

// authorize finds who is calling, and refuses those whom the route is not for.
func (c *call) authorize(route *Route) (err error) {
	if route.Role == "" {
		return nil
	}
	if c.caller, err = c.server.Keyring.Authenticate(bearer(c.request)); err != nil {
		return err
	}
	if c.caller.Anonymous() {
		err = checkLocal(c.request)
	} else {
		err = c.caller.Need(route.Role, route.Pattern)
	}
	if c.holder = c.caller.Holder(); err == nil {
		err = c.countRequest()
	}
	switch {
	case err != nil || !c.caller.Confined():
		return err
	case route.confine == nil:
		return c.caller.Outside(route.Pattern)
	default:
		return route.confine(c)
	}
}

// stillAdmitted is for a call that goes on sending.
func (c *call) stillAdmitted() bool {
	return c.caller.Valid().Err() == nil && c.server.Keyring.Check() == nil
}

func bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// checkLocal keeps web pages away from a ledger without tokens. A page can
// send a form to loopback, or point a name of its own there and read the answers.
func checkLocal(r *http.Request) error {
	if !isLoopback(r.Host) {
		return events.Forbidden(
			"a ledger without tokens answers only to localhost and loopback addresses, not to %.80q; make one with `ledgerctl token create`", r.Host)
	}
	if crossOrigin.Check(r) != nil {
		return events.Forbidden("a ledger without tokens takes no writes from another site's pages")
	}
	return nil
}

func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return true
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && address.IsLoopback()
}

// sender is who is calling, and what they may ask.
func (c *call) sender() ledger.Sender {
	if c.caller.Role == events.RoleAdmin && !c.caller.Confined() {
		return ledger.Sender{Actor: c.caller.Actor}
	}
	return ledger.Sender{Actor: c.caller.Actor, Permit: c.permit}
}

func (c *call) permit(request events.Request) error {
	if !c.caller.Confined() {
		return c.caller.Permit(request, nil)
	}
	if err := c.caller.Permit(request, c.triggers()); err != nil {
		return err
	}
	return c.server.Files.Permit(c.ctx(), c.server.Ledger.Read, c.caller, request)
}

func (c *call) triggers() access.Triggers { return c.server.Ledger.Triggers(c.ctx()) }
