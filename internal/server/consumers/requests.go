package consumers

import (
	"bytes"
	"cmp"
	"context"
	stdjson "encoding/json" // The server's types are made for this encoder.
	"errors"
	"hash/maphash"
	"maps"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/quota"
)

// NATS keeps a record of each pull that waits, and of each message that awaits
// its acknowledgement. A consumer that asks for more than these gets these.
const (
	MaxWaitingPulls   = 512
	MaxUnacknowledged = 10_000
)

// MaxPushRate, in bytes a second, holds back a push consumer without flow
// control, for which NATS would otherwise read a whole stream into memory.
const MaxPushRate = 4 << 20

// User is who asks for a change.
type User struct {
	quota.Holder
	// MayDeliverTo judges the subject on which a push consumer would deliver.
	MayDeliverTo func(subject string) bool
}

var lockSeed = maphash.MakeSeed()

// Answer carries out a request to create, change or delete a consumer, and
// returns the answer for the client in the form of JetStream's API.
func (r *Registry) Answer(ctx context.Context, user User, subject string, body []byte) []byte {
	var answer []byte
	var err error
	switch action, id := ParseSubject(subject); {
	case action == Create && r.Covers(id.Stream):
		answer, err = r.create(ctx, user, subject, id, body)
	case action == Delete && r.Covers(id.Stream):
		answer, err = r.delete(ctx, user, subject, id)
	default:
		err = events.Forbidden("only consumers of %s can be created and deleted", strings.Join(r.streams, ", "))
	}
	if err == nil {
		return answer
	}
	refusal := &server.ApiError{Code: events.StatusOf(err), Description: err.Error()}
	if errors.Is(err, events.ErrBusy) {
		refusal.ErrCode = uint16(server.JSMaximumConsumersLimitErr)
	}
	answer, _ = stdjson.Marshal(server.ApiResponse{Error: refusal}) // These types always encode.
	return answer
}

func (r *Registry) lock(id ID) (unlock func()) {
	mutex := &r.changing[maphash.Comparable(lockSeed, id)%uint64(len(r.changing))]
	mutex.Lock()
	return mutex.Unlock
}

func (r *Registry) create(ctx context.Context, user User, subject string, id ID, body []byte) ([]byte, error) {
	request, err := r.parseCreation(user, body)
	if err != nil {
		return nil, err
	}
	id.Name = cmp.Or(id.Name, request.Config.Name)
	defer r.lock(id)()
	existing, err := r.fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	var lease *quota.Lease
	if existing != nil {
		err = r.remember(existing, nil).permit(user.Holder)
	} else {
		r.forget(id)
		lease, err = r.reserve(ctx, user.Holder)
	}
	if err == nil {
		err = r.limitFanOut(ctx, user.Holder, id, filtersOf(request.Config.FilterSubject, request.Config.FilterSubjects))
	}
	if err != nil {
		lease.Release()
		return nil, err
	}
	setOwner(request, existing, user.Holder)
	applyLimits(&request.Config, existing)
	if body, err = stdjson.Marshal(request); err == nil {
		body, err = r.request(ctx, subject, body)
	}
	var created jetstream.ConsumerInfo
	if err != nil || stdjson.Unmarshal(body, &created) != nil || created.Name == "" {
		lease.Release()
	} else {
		r.remember(&created, lease)
	}
	return body, err
}

func (r *Registry) parseCreation(user User, body []byte) (*server.CreateConsumerRequest, error) {
	request := new(server.CreateConsumerRequest)
	decoder := stdjson.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil {
		return nil, events.Malformed("the consumer's settings: %v", err)
	}
	switch config := request.Config; {
	case config.Direct || config.Sourcing:
		return nil, events.Forbidden("direct and sourcing consumers are for NATS's own use")
	case config.DeliverSubject != "" && !user.MayDeliverTo(config.DeliverSubject):
		return nil, events.Forbidden("deliver_subject %q is not one of your inboxes", config.DeliverSubject)
	}
	return request, r.PermitInbox(user.Holder, request.Config.DeliverSubject)
}

// reserve takes a new consumer's place in the owner's share.
func (r *Registry) reserve(ctx context.Context, owner quota.Holder) (*quota.Lease, error) {
	if lease, err := r.quota.Take(owner, 1); err == nil {
		return lease, nil
	}
	if err := r.forgetExpired(ctx); err != nil {
		return nil, events.Unavailable("list the consumers: %v", err)
	}
	return r.quota.Take(owner, 1)
}

// setOwner gives the consumer to whoever creates it, or first changes one that has no owner.
// An admin may name any owner, and otherwise leaves an existing consumer's as it is.
func setOwner(request *server.CreateConsumerRequest, existing *jetstream.ConsumerInfo, user quota.Holder) {
	owner := user.Name
	// NATS takes a second strict creation only if it changes nothing.
	if existing != nil && (user.Admin || request.Action == server.ActionCreate) {
		owner = existing.Config.Metadata[OwnerKey]
	}
	if user.Admin {
		owner = cmp.Or(request.Config.Metadata[OwnerKey], owner)
	}
	metadata := map[string]string{}
	maps.Copy(metadata, request.Config.Metadata)
	if metadata[OwnerKey] = owner; owner == "" {
		delete(metadata, OwnerKey)
	}
	request.Config.Metadata = metadata
}

// applyLimits spares the settings that a consumer has already, some of which NATS cannot change.
func applyLimits(config *server.ConsumerConfig, existing *jetstream.ConsumerInfo) {
	var before jetstream.ConsumerConfig
	if existing != nil {
		before = existing.Config
	}
	if config.MaxWaiting > MaxWaitingPulls && config.MaxWaiting != before.MaxWaiting {
		config.MaxWaiting = MaxWaitingPulls
	}
	unchanged := existing != nil && config.RateLimit == before.RateLimit
	if config.DeliverSubject != "" && !config.FlowControl && !unchanged && (config.RateLimit == 0 || config.RateLimit > 8*MaxPushRate) {
		config.RateLimit = 8 * MaxPushRate
	}
	unlimited := config.MaxAckPending < 0 && config.AckPolicy != server.AckNone
	if (unlimited || config.MaxAckPending > MaxUnacknowledged) && config.MaxAckPending != before.MaxAckPending {
		config.MaxAckPending = MaxUnacknowledged
	}
}

func (r *Registry) delete(ctx context.Context, user User, subject string, id ID) ([]byte, error) {
	defer r.lock(id)()
	existing, err := r.fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	if existing != nil {
		c := r.remember(existing, nil)
		if err := c.permit(user.Holder); err != nil {
			return nil, err
		}
		if c.unowned() && !user.Admin {
			return nil, events.Forbidden("consumer %s has no owner, so only an admin may delete it; if it is yours, update it first to become its owner", id.Name)
		}
	}
	answer, err := r.request(ctx, subject, nil)
	var outcome server.JSApiConsumerDeleteResponse
	if err == nil && stdjson.Unmarshal(answer, &outcome) == nil && outcome.Success {
		r.forget(id)
	}
	return answer, err
}

// fetch asks NATS about a consumer, and returns nil if there is none.
func (r *Registry) fetch(ctx context.Context, id ID) (*jetstream.ConsumerInfo, error) {
	if id.Name == "" || strings.ContainsAny(id.Name, ".*> \t\r\n\f") {
		return nil, nil // NATS gives no consumer such a name.
	}
	body, err := r.request(ctx, jetstream.DefaultAPIPrefix+"CONSUMER.INFO."+id.Stream+"."+id.Name, nil)
	if err != nil {
		return nil, err
	}
	var answer struct {
		jetstream.ConsumerInfo
		Error *jetstream.APIError `json:"error"`
	}
	switch err := stdjson.Unmarshal(body, &answer); {
	case err != nil:
		return nil, err
	case answer.Error == nil:
		return &answer.ConsumerInfo, nil
	case errors.Is(answer.Error, jetstream.ErrConsumerNotFound), errors.Is(answer.Error, jetstream.ErrStreamNotFound):
		return nil, nil
	}
	return nil, events.Unavailable("look up consumer %s: %v", id.Name, answer.Error)
}

func (r *Registry) request(ctx context.Context, subject string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout) // An abandoned creation would go uncounted.
	defer cancel()
	reply, err := r.js.Conn().RequestWithContext(ctx, subject, body)
	if err != nil {
		return nil, events.Unavailable("NATS did not answer: %v", err)
	}
	return reply.Data, nil
}
