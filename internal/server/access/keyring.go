package access

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
)

const (
	// A change is announced; polling finds one whose announcement was lost.
	pollInterval = time.Second
	readTimeout  = 2 * time.Second
	// defaultTrustFor outlasts the election of a NATS leader.
	defaultTrustFor = 15 * time.Second
)

// Config is where a keyring lives.
type Config struct {
	Conn      *nats.Conn
	Namespace events.Namespace
	// Stream was made with [StreamSettings].
	Stream jetstream.Stream
	// Embedded is set if a gate has checked the token of every NATS client.
	Embedded bool
	// Keep, if set, is given the stored tokens when they are first read, and each change before it takes effect.
	Keep func(*jetstream.RawStreamMsg)
	// TrustFor is how long the tokens may be unreadable before every caller is refused. Default: 15 seconds.
	TrustFor time.Duration
	Logger   *slog.Logger
}

// StreamSettings describes the bucket that holds the tokens.
func StreamSettings(namespace events.Namespace, replicas int) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: TokenStream(namespace), Description: "The ledger's access tokens, hashed. Only ledgerd reads and writes here.",
		Subjects: []string{tokenKeys(namespace) + ">"}, MaxMsgsPerSubject: 1,
		Storage: jetstream.FileStorage, Replicas: replicas, DenyDelete: true, DenyPurge: true,
	}
}

// TokenStream names the stream that holds the tokens.
func TokenStream(namespace events.Namespace) string { return "KV_" + namespace.Store("TOKENS") }

func tokenKeys(namespace events.Namespace) string { return "$KV." + namespace.Store("TOKENS") + "." }

// Keyring is one server's copy of the tokens, kept current while [Keyring.Run] runs.
type Keyring struct {
	config  Config
	js      jetstream.JetStream
	subject string
	changed chan *nats.Msg
	anyone  *Caller

	current atomic.Pointer[snapshot]
	stale   atomic.Bool

	reading sync.Mutex
	// tried is when the last read began, and failure what came of it.
	tried   time.Time
	failure error
}

// snapshot is the tokens at one sequence of their stream; 0 means that there have never been any.
type snapshot struct {
	sequence uint64
	roster   roster
	bytes    int
	byHash   map[hash]*Caller
	// byName holds nil for a revoked token.
	byName map[string]*Caller
}

// Open reads the tokens.
func Open(config Config) (k *Keyring, err error) {
	if config.TrustFor == 0 {
		config.TrustFor = defaultTrustFor
	}
	k = &Keyring{
		config: config, subject: tokenKeys(config.Namespace) + "tokens", changed: make(chan *nats.Msg, 64),
		anyone: newCaller(events.AccessToken{Name: anonymous, Role: events.RoleAdmin}),
	}
	if k.config.Keep == nil {
		k.config.Keep = func(*jetstream.RawStreamMsg) {}
	}
	k.current.Store(&snapshot{})
	if k.js, err = jetstream.New(config.Conn); err != nil {
		return nil, err
	}
	if err := k.refresh(); err != nil {
		return nil, err
	}
	if !k.Required() {
		// Damage must not pass for a ledger that never had tokens, which is open to all.
		if config.Stream.CachedInfo().State.LastSeq > 0 {
			return nil, events.Unavailable("%s has held tokens, but NATS now has none; if that server's copy is damaged, empty its store so that it catches up from its peers", TokenStream(config.Namespace))
		}
		k.config.Keep(&jetstream.RawStreamMsg{})
	}
	_, err = config.Conn.ChanSubscribe(k.announcement(), k.changed)
	return k, err
}

func (k *Keyring) announcement() string { return k.config.Namespace.Subject("tokens.changed") }

// Run follows the tokens until ctx ends.
func (k *Keyring) Run(ctx context.Context) error {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for lastRead := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-k.changed:
		case <-poll.C:
		}
		if err := k.refresh(); err == nil {
			lastRead = time.Now()
		} else if time.Since(lastRead) > k.config.TrustFor && !k.stale.Swap(true) {
			k.config.Logger.Error("refusing every caller until the tokens can be read", "cause", err)
		}
	}
}

// refresh returns once a read that began after the call has ended. Those who
// wait share one, so a flood of wrong tokens costs NATS one read at a time.
func (k *Keyring) refresh() error {
	if k.js == nil {
		return nil // a fixed keyring
	}
	asked := time.Now()
	k.reading.Lock()
	defer k.reading.Unlock()
	if k.tried.After(asked) {
		return k.failure
	}
	k.tried, k.failure = time.Now(), nil
	if err := k.read(); err != nil {
		k.failure = events.Unavailable("the tokens cannot be read from %s: %v", TokenStream(k.config.Namespace), err)
	} else {
		k.stale.Store(false)
	}
	return k.failure
}

func (k *Keyring) read() error {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	stored, err := k.config.Stream.GetLastMsgForSubject(ctx, k.subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		stored, err = &jetstream.RawStreamMsg{}, nil
	}
	old := k.current.Load()
	switch {
	case err != nil || stored.Sequence == old.sequence:
		return err
	case stored.Sequence < old.sequence:
		return errors.New("they are older than those read before; if the bucket was made anew, restart this server")
	}
	next := &snapshot{sequence: stored.Sequence, bytes: len(stored.Data), byHash: map[hash]*Caller{}, byName: map[string]*Caller{}}
	if err := json.Unmarshal(stored.Data, &next.roster); err != nil {
		return err
	}
	k.config.Keep(stored)
	k.install(old, next)
	return nil
}

// install keeps the callers whose tokens stand, and ends the others.
func (k *Keyring) install(old, next *snapshot) {
	for _, held := range next.roster {
		if next.byName[held.Name] = nil; held.Revoked {
			continue
		}
		caller := old.byHash[held.Hash]
		if caller == nil || caller.Name != held.Name || !caller.Created.Equal(held.Created) {
			caller = newCaller(held.AccessToken)
		}
		next.byHash[held.Hash], next.byName[held.Name] = caller, caller
	}
	k.current.Store(next)
	k.anyone.revoke()
	for sum, caller := range old.byHash {
		if next.byHash[sum] != caller {
			caller.revoke()
		}
	}
}

// Check fails while callers are refused because the tokens cannot be read.
func (k *Keyring) Check() error {
	if k.stale.Load() {
		return events.Unavailable("the tokens cannot be read from NATS, so nobody is let in; try again shortly")
	}
	return nil
}

// Required reports whether callers need tokens. Once true, it stays so.
func (k *Keyring) Required() bool { return k.current.Load().sequence > 0 }

// Authenticate finds the holder of a secret, with one hash and one look-up.
func (k *Keyring) Authenticate(secret string) (*Caller, error) {
	if err := k.Check(); err != nil {
		return nil, err
	}
	tokens := k.current.Load()
	if tokens.sequence == 0 {
		return k.anyone, nil
	}
	if secret == "" {
		return nil, events.Problemf(http.StatusUnauthorized, "this ledger needs a token: set LEDGER_TOKEN, or send the header Authorization: Bearer TOKEN")
	}
	sum := hashOf(secret)
	if caller := tokens.byHash[sum]; caller != nil {
		return caller, nil
	}
	// Another server may have made it a moment ago.
	if err := k.refresh(); err != nil {
		return nil, err
	}
	if caller := k.current.Load().byHash[sum]; caller != nil {
		return caller, nil
	}
	return nil, events.Problemf(http.StatusUnauthorized, "this ledger needs a token, and knows none like the one sent; it may have been revoked")
}

// Producer is whoever NATS let publish on ledger.events.<name>. On the embedded
// NATS that is the token of that name. An outside NATS has checked no token, so
// there a token of that name can narrow a writer's rights but never widen them.
func (k *Keyring) Producer(name string) (*Caller, error) {
	if err := k.Check(); err != nil {
		return nil, err
	}
	tokens := k.current.Load()
	caller, known := tokens.byName[name]
	switch {
	case tokens.sequence == 0:
		return k.anyone, nil
	case !known:
		return &Caller{AccessToken: events.AccessToken{Name: name, Role: events.RoleWrite}}, nil
	case caller == nil:
		return nil, events.Forbidden("token %s has been revoked", name)
	case caller.Role == events.RoleAdmin && !k.config.Embedded:
		return &Caller{AccessToken: events.AccessToken{Name: name, Role: events.RoleWrite, Prefixes: caller.Prefixes}}, nil
	}
	return caller, nil
}
