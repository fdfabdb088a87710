package events

import (
	"crypto/rand"
	"time"
)

// Role is what the holder of an access token may do.
type Role string

// The roles. Each of the first three includes those before it.
const (
	RoleRead  Role = "read"
	RoleWrite Role = "write" // publish, declare, keys and runs
	RoleAdmin Role = "admin" // delete, triggers, backfills, backups and tokens
	// RoleServer is for a projector or another ledgerd on the embedded NATS. It has no rights over HTTP.
	RoleServer Role = "server"
)

// AccessToken describes a named token. Tokens never enter the log.
type AccessToken struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Prefixes, if any, confine it to the artifacts and sets whose names begin with one.
	Prefixes []string  `json:"prefixes,omitempty"`
	Created  time.Time `json:"created,omitzero"`
	// Secret is shown once, when the token is made. A request that brings its
	// own can safely be sent twice.
	Secret string `json:"secret,omitzero"`
}

// NewSecret returns a token's secret, with 130 random bits.
func NewSecret() string { return "plt_" + rand.Text() }
