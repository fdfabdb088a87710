package access

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Limits on tokens.
const (
	MaxTokens   = 1000
	MaxPrefixes = 32

	// The rest of a NATS message is left for revoking them all.
	maxRosterBytes = 900 << 10
)

var (
	// A name is one token of a NATS subject.
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	// A secret must survive a header and a NATS URL.
	secretPattern = regexp.MustCompile(`^[\x21-\x7e]{16,256}$`)
)

// Secrets are long and random, so a fast hash is enough to keep them.
type hash = [sha256.Size]byte

func hashOf(secret string) hash { return sha256.Sum256([]byte(secret)) }

// record is a token as it is stored. A revoked one stays, so that a producer
// of its name is refused and an old --admin-token-file cannot bring it back.
type record struct {
	events.AccessToken
	Hash    hash `json:"sha256"`
	Revoked bool `json:"revoked,omitzero"`
}

// roster is all the tokens, in order of name. It is stored as one value, so
// that no race between servers can leave a ledger without an admin.
type roster []record

func (r roster) find(name string) (int, bool) {
	return slices.BinarySearchFunc(r, name, func(held record, name string) int { return strings.Compare(held.Name, name) })
}

func (r roster) hasAdmin() bool {
	return slices.ContainsFunc(r, func(held record) bool {
		return held.Role == events.RoleAdmin && len(held.Prefixes) == 0 && !held.Revoked
	})
}

func newRecord(token events.AccessToken) (record, error) {
	if err := checkToken(token); err != nil {
		return record{}, err
	}
	made := record{AccessToken: token, Hash: hashOf(token.Secret)}
	made.Secret, made.Created = "", time.Now().UTC().Truncate(time.Second)
	return made, nil
}

func checkToken(token events.AccessToken) error {
	switch {
	case !namePattern.MatchString(token.Name) || token.Name == anonymous:
		return events.Malformed("token name %.80q: use 1 to 64 letters, digits, '_' or '-', starting with a letter or digit, other than %q", token.Name, anonymous)
	case rank(token.Role) == 0 && token.Role != events.RoleServer:
		return events.Malformed("role: %.80q is not read, write, admin or server", token.Role)
	case token.Role == events.RoleServer && len(token.Prefixes) > 0:
		return events.Malformed("a server's token takes no prefixes")
	case len(token.Prefixes) > MaxPrefixes:
		return events.Malformed("prefixes: %d are past the limit of %d", len(token.Prefixes), MaxPrefixes)
	case !secretPattern.MatchString(token.Secret):
		return events.Malformed("a token's secret must be 16 to 256 ASCII characters without spaces; `openssl rand -hex 24` makes one")
	}
	for _, prefix := range token.Prefixes {
		if err := partition.CheckName("artifact", prefix); err != nil {
			return events.Malformed("prefixes: each is the plain beginning of a name, without '*': %v", err)
		}
	}
	return nil
}

// with adds a token. It returns nil if that very token is there already.
func (r roster) with(token record, replace bool) (roster, error) {
	at, found := r.find(token.Name)
	for _, held := range r {
		if held.Hash != token.Hash {
			continue
		}
		if held.Revoked || held.Name != token.Name || held.Role != token.Role || !slices.Equal(held.Prefixes, token.Prefixes) {
			return nil, events.Conflict("that secret is or was another token's; choose a new one")
		}
		return nil, nil
	}
	changed := slices.Clone(r)
	switch {
	case !found:
		changed = slices.Insert(changed, at, token)
	case r[at].Revoked || replace:
		changed[at] = token
	default:
		return nil, events.Conflict("there is a token named %s; revoke it first, or choose another name", token.Name)
	}
	if !changed.hasAdmin() {
		return nil, events.Conflict("the first token must have the role admin and no prefixes, or nobody could make another")
	}
	return changed.withinLimit()
}

// withinLimit forgets the oldest revoked token where room is needed.
func (r roster) withinLimit() (roster, error) {
	if len(r) <= MaxTokens {
		return r, nil
	}
	oldest := -1
	for i, held := range r {
		if held.Revoked && (oldest < 0 || held.Created.Before(r[oldest].Created)) {
			oldest = i
		}
	}
	if oldest < 0 {
		return nil, events.Conflict("the limit of %s tokens is reached; revoke one first", events.FormatCount(MaxTokens))
	}
	return slices.Delete(r, oldest, oldest+1), nil
}

// without revokes a token. It returns nil if that has been done.
func (r roster) without(name string) (roster, error) {
	at, found := r.find(name)
	if !found {
		return nil, events.Unknown("there is no token named %.80q", name)
	}
	if r[at].Revoked {
		return nil, nil
	}
	changed := slices.Clone(r)
	changed[at].Revoked, changed[at].Prefixes = true, nil
	if !changed.hasAdmin() {
		return nil, events.Conflict("%s is the last admin token; make another before you revoke it", name)
	}
	return changed, nil
}
