package files

import (
	"context"
	"fmt"
	"net/http"

	"github.com/partledger/partledger/events"
)

// MaxStorePercent is how full an upload may make the store that files share with the log.
const MaxStorePercent = 80

// Usage returns how many bytes a store holds, and how many it may. A limit that is not positive is none.
type Usage func() (used, limit int64, err error)

// checkRoom refuses to add bytes that would leave the log and its views too little room.
func (s *Store) checkRoom(ctx context.Context, size int64) error {
	used, limit, err := s.usage(ctx)
	if err != nil {
		return s.natsFailure(err)
	}
	if limit <= 0 || used+size*int64(s.replicas) <= limit/100*MaxStorePercent {
		return nil
	}
	return events.Problemf(http.StatusInsufficientStorage,
		"the file would fill the store past %d%% of its %s, and the rest is kept for events; run `ledgerctl files reclaim`, add space, or keep the file elsewhere and publish its uri",
		MaxStorePercent, events.FormatBytes(limit>>20<<20))
}

// usage falls back on the account's limit, the only one that an outside NATS shows its clients.
func (s *Store) usage(ctx context.Context) (used, limit int64, err error) {
	if s.Usage != nil {
		return s.Usage()
	}
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return 0, 0, err
	}
	// A tier counts all replicas in its use, and one in its limit.
	if tier, tiered := account.Tiers[fmt.Sprint("R", s.replicas)]; tiered {
		return int64(tier.Store), tier.Limits.MaxStore * int64(s.replicas), nil
	}
	return int64(account.Store), account.Limits.MaxStore, nil
}
