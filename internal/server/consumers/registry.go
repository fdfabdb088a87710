// Package consumers gives each consumer of the ledger's streams an owner, and
// divides a limit on their number among the owners. NATS does neither, so
// clients' requests to create and delete consumers are made here for them.
package consumers

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/quota"
)

const (
	// Max is how many consumers clients may have. The ledger's own do not count, nor do those without an owner.
	Max = 1000
	// OwnerKey is the key of a consumer's metadata that names its owner.
	OwnerKey = "partledger.owner"
	// Anonymous owns what is made on a ledger without tokens. Once there are tokens, that is as good as no owner.
	Anonymous = "anonymous"

	requestTimeout = 5 * time.Second
)

// Registry knows who owns the consumers of some streams. The truth is in each
// consumer's metadata, of which the registry keeps a copy.
type Registry struct {
	js      jetstream.JetStream
	streams []string
	quota   *quota.Quota
	// changing makes the changes to one consumer take turns. A hash of its ID picks the lock.
	changing [64]sync.Mutex

	mutex sync.RWMutex
	known map[ID]*consumer
	// inboxes finds a durable push consumer by its deliver subject.
	inboxes map[string]*consumer
}

// consumer is the registry's copy of one consumer. Only its lease changes, under the registry's mutex.
type consumer struct {
	id    ID
	owner string
	// durable is set for a consumer that outlasts a restart of NATS, as none of the ledger's own does.
	durable bool
	filters []string
	inbox   string
	seen    time.Time
	lease   *quota.Lease
}

func isDurable(info *jetstream.ConsumerInfo) bool {
	return info.Config.Durable != "" || !info.Config.MemoryStorage
}

// New returns a registry of the named streams. The connection must be the ledger's own.
func New(conn *nats.Conn, streams []string) (*Registry, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	return &Registry{
		js: js, streams: streams, quota: quota.New(Max, "consumers"), known: map[ID]*consumer{}, inboxes: map[string]*consumer{},
	}, err
}

// Conn is the connection on which the registry speaks for its users.
func (r *Registry) Conn() *nats.Conn { return r.js.Conn() }

// Covers reports whether a stream is one of the registry's.
func (r *Registry) Covers(stream string) bool { return slices.Contains(r.streams, stream) }

// Load reads the consumers that exist, and returns how many durable ones have no owner.
func (r *Registry) Load(ctx context.Context) (unowned int, err error) {
	err = r.eachStream(ctx, func(stream jetstream.Stream) error {
		list := stream.ListConsumers(ctx)
		for info := range list.Info() {
			if c := r.remember(info, nil); c.durable && c.unowned() {
				unowned++
			}
		}
		return list.Err()
	})
	return unowned, err
}

func (r *Registry) eachStream(ctx context.Context, visit func(jetstream.Stream) error) error {
	for _, name := range r.streams {
		stream, err := r.js.Stream(ctx, name)
		if err == nil {
			err = visit(stream)
		}
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
	}
	return nil
}

// forgetExpired frees the shares of consumers that NATS has removed by itself.
func (r *Registry) forgetExpired(ctx context.Context) error {
	began, exists := time.Now(), map[ID]bool{}
	err := r.eachStream(ctx, func(stream jetstream.Stream) error {
		names := stream.ConsumerNames(ctx)
		for name := range names.Name() {
			exists[ID{stream.CachedInfo().Config.Name, name}] = true
		}
		return names.Err()
	})
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for id, c := range r.known {
		if err == nil && !exists[id] && c.seen.Before(began) {
			r.forgetLocked(id)
		}
	}
	return err
}

// remember records a consumer as NATS describes it. Without a lease, it charges the owner for one.
func (r *Registry) remember(info *jetstream.ConsumerInfo, lease *quota.Lease) *consumer {
	c := &consumer{
		id: ID{info.Stream, info.Name}, owner: info.Config.Metadata[OwnerKey],
		durable: isDurable(info), filters: filtersOf(info.Config.FilterSubject, info.Config.FilterSubjects), seen: time.Now(), lease: lease,
	}
	if c.owner == "" && !c.durable {
		return c // It is one of the ledger's own, which come and go unseen.
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if old := r.known[c.id]; old != nil && old.owner == c.owner && lease == nil {
		c.lease, old.lease = old.lease, nil
	}
	r.forgetLocked(c.id)
	if c.lease == nil && c.owner != "" {
		c.lease = r.quota.Charge(quota.Holder{Name: c.owner}, 1)
	}
	if r.known[c.id] = c; c.durable && info.Config.DeliverSubject != "" {
		c.inbox = info.Config.DeliverSubject
		r.inboxes[c.inbox] = c
	}
	return c
}

func (r *Registry) forget(id ID) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.forgetLocked(id)
}

func (r *Registry) forgetLocked(id ID) {
	if c := r.known[id]; c != nil {
		c.lease.Release()
		delete(r.known, id)
		if r.inboxes[c.inbox] == c {
			delete(r.inboxes, c.inbox)
		}
	}
}

func (c *consumer) unowned() bool { return c.owner == "" || c.owner == Anonymous }

// permit refuses a user who may not pull from, acknowledge or change the consumer. A durable
// one without an owner is open to all, since nothing tells which program depends on it.
func (c *consumer) permit(user quota.Holder) error {
	switch {
	case c.owner == user.Name, user.Admin, c.durable && c.unowned():
		return nil
	case c.unowned():
		return events.Forbidden("consumer %s belongs to the ledger", c.id.Name)
	}
	return events.Forbidden("consumer %s belongs to the token %s; use another name, or ask an admin", c.id.Name, c.owner)
}

// Permit refuses a user who may not pull from or acknowledge a consumer.
func (r *Registry) Permit(ctx context.Context, user quota.Holder, id ID) error {
	r.mutex.RLock()
	c := r.known[id]
	r.mutex.RUnlock()
	if c == nil {
		info, err := r.fetch(ctx, id)
		if info == nil {
			return err
		}
		c = r.remember(info, nil)
	}
	return c.permit(user)
}

// IsFillingPull reports whether a consumer has a pull waiting, and messages that it may send for it.
func (r *Registry) IsFillingPull(ctx context.Context, id ID) bool {
	info, _ := r.fetch(ctx, id)
	if info == nil || info.Paused || info.Config.PriorityPolicy != jetstream.PriorityPolicyNone {
		return false
	}
	return info.NumWaiting > 0 && info.NumPending > 0 && (info.Config.MaxAckPending <= 0 || info.NumAckPending < info.Config.MaxAckPending)
}

// PermitInbox refuses a subject, which may have wildcards, on which another's
// push consumer delivers. Listening there would advance that consumer.
func (r *Registry) PermitInbox(user quota.Holder, subject string) error {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	if c := r.inboxes[subject]; c != nil {
		return c.permit(user)
	}
	if server.IsValidLiteralSubject(subject) {
		return nil
	}
	for inbox, c := range r.inboxes {
		if server.SubjectMatchesFilter(inbox, subject) && c.permit(user) != nil {
			return c.permit(user)
		}
	}
	return nil
}
