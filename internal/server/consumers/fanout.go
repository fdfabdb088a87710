package consumers

import (
	"context"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/quota"
)

// MaxAlike is how many of one token's consumers may take the same messages. When
// a batch lands, NATS reads it for all of them at once, ahead of everything else.
const MaxAlike = 32

// filtersOf returns what a consumer takes, of which its settings may say nothing.
func filtersOf(one string, several []string) []string {
	if len(several) > 0 {
		return several
	}
	if one == "" {
		return []string{">"}
	}
	return []string{one}
}

func (c *consumer) takes(filter string) bool {
	return slices.ContainsFunc(c.filters, func(own string) bool { return server.SubjectMatchesFilter(filter, own) })
}

// limitFanOut refuses the filters of a new or changed consumer if too many of its owner's others take one of them.
func (r *Registry) limitFanOut(ctx context.Context, owner quota.Holder, id ID, filters []string) error {
	for _, filter := range filters {
		// A batch changes one key of a bucket only once.
		if owner.Sole || strings.HasPrefix(filter, "$KV.") && server.IsValidLiteralSubject(filter) {
			continue
		}
		alike := r.othersTaking(owner.Name, id, filter)
		for left := len(alike); left >= MaxAlike; alike = alike[1:] {
			if len(alike) == 0 {
				return events.Forbidden("this token is at its limit of %d consumers that take %.200q; share one, narrow their filters, or watch over HTTP", MaxAlike, filter)
			}
			if r.removeIfAbandoned(ctx, alike[0].id) {
				left--
			}
		}
	}
	return nil
}

// othersTaking lists them oldest first. It finds none if the consumer itself takes the filter already.
func (r *Registry) othersTaking(owner string, id ID, filter string) (alike []*consumer) {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	if own := r.known[id]; own != nil && slices.Contains(own.filters, filter) {
		return nil
	}
	for _, c := range r.known {
		if c.owner == owner && c.id.Stream == id.Stream && c.id != id && c.takes(filter) {
			alike = append(alike, c)
		}
	}
	slices.SortFunc(alike, func(a, b *consumer) int { return a.seen.Compare(b.seen) })
	return alike
}

// removeIfAbandoned reports whether a consumer is gone. Clients leave those of their finished
// watches behind for minutes, and make one anew if it goes while they still need it.
func (r *Registry) removeIfAbandoned(ctx context.Context, id ID) bool {
	info, err := r.fetch(ctx, id)
	if err == nil && info != nil {
		if isDurable(info) || info.PushBound || info.NumWaiting > 0 {
			return false
		}
		_, err = r.request(ctx, jetstream.DefaultAPIPrefix+"CONSUMER.DELETE."+id.Stream+"."+id.Name, nil)
	}
	if err == nil {
		r.forget(id)
	}
	return err == nil
}
