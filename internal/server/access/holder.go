package access

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/quota"
)

// Holder is the caller as the limits on load know it.
func (c *Caller) Holder() quota.Holder {
	return quota.Holder{Name: c.Name, Admin: c.Role == events.RoleAdmin && !c.Confined(), Sole: c.Anonymous()}
}
