package access

import "github.com/partledger/partledger/events"

// Fixed returns a keyring without NATS, which can only authenticate. It knows
// the one admin with this secret or, given none, lets anyone in.
func Fixed(adminSecret string) (*Keyring, error) {
	k := &Keyring{anyone: newCaller(events.AccessToken{Name: anonymous, Role: events.RoleAdmin})}
	k.current.Store(&snapshot{})
	if adminSecret == "" {
		return k, nil
	}
	admin, err := newRecord(events.AccessToken{Name: bootstrapName, Role: events.RoleAdmin, Secret: adminSecret})
	if err != nil {
		return nil, err
	}
	k.current.Store(&snapshot{sequence: 1, byHash: map[hash]*Caller{admin.Hash: newCaller(admin.AccessToken)}})
	return k, nil
}
