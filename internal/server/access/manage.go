package access

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/eventlog"
)

// bootstrapName is the name of the token that a server is started with.
const bootstrapName = "admin"

// List returns the tokens that stand, in order of name.
func (k *Keyring) List() ([]events.AccessToken, error) {
	if err := k.refresh(); err != nil {
		return nil, err
	}
	var tokens []events.AccessToken
	for _, held := range k.current.Load().roster {
		if !held.Revoked {
			tokens = append(tokens, held.AccessToken)
		}
	}
	return tokens, nil
}

// Create stores a token on behalf of a caller, and returns it with its secret.
func (k *Keyring) Create(ctx context.Context, by *Caller, token events.AccessToken) (events.AccessToken, error) {
	if token.Secret == "" {
		token.Secret = events.NewSecret()
	}
	made, err := newRecord(token)
	if err != nil {
		return token, err
	}
	token.Created = made.Created
	stored, err := json.Marshal(made)
	if err != nil {
		return token, err
	}
	return token, k.change(ctx, func(before *snapshot) (roster, error) {
		changed, err := before.roster.with(made, false)
		if changed != nil && before.bytes+len(",")+len(stored) > maxRosterBytes {
			return nil, events.TooLarge("the tokens together would be past the limit of %s; use fewer or shorter prefixes", events.FormatBytes(maxRosterBytes))
		}
		// Of two who race to make the first token, the loser has no right left.
		if changed != nil && by.Valid().Err() != nil {
			return nil, events.Forbidden("making a token now needs an admin's token")
		}
		return changed, err
	})
}

// Revoke ends a token on every server.
func (k *Keyring) Revoke(ctx context.Context, name string) error {
	return k.change(ctx, func(before *snapshot) (roster, error) { return before.roster.without(name) })
}

// Bootstrap makes secret the admin token named "admin", unless it has been revoked.
func (k *Keyring) Bootstrap(ctx context.Context, secret string) error {
	made, err := newRecord(events.AccessToken{Name: bootstrapName, Role: events.RoleAdmin, Secret: secret})
	if err != nil {
		return err
	}
	return k.change(ctx, func(before *snapshot) (roster, error) {
		r := before.roster
		if at, found := r.find(bootstrapName); found && r[at].Revoked && r[at].Hash == made.Hash {
			k.config.Logger.Warn("the admin token that this server was started with has been revoked, and stays so")
			return nil, nil
		}
		return r.with(made, true)
	})
}

// change edits the roster, starting over if another server changes it first.
// An edit returns nil where there is nothing to do.
func (k *Keyring) change(ctx context.Context, edit func(*snapshot) (roster, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for {
		if err := k.refresh(); err != nil {
			return err
		}
		before := k.current.Load()
		edited, err := edit(before)
		if edited == nil {
			return err
		}
		data, err := json.Marshal(edited)
		if err != nil {
			return err
		}
		_, err = k.js.Publish(ctx, k.subject, data, jetstream.WithExpectLastSequencePerSubject(before.sequence))
		if err == nil {
			return errors.Join(k.config.Conn.Publish(k.announcement(), nil), k.refresh())
		}
		if !eventlog.IsConflict(err) {
			return events.Unavailable("the tokens could not be stored: %v", err)
		}
	}
}
