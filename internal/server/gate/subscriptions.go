package gate

import (
	"strings"
	"sync"

	"github.com/partledger/partledger/internal/server/quota"
)

// subscriptions are those of one connection, by the ids that the client gave them.
type subscriptions struct {
	quota  *quota.Quota
	holder quota.Holder

	mutex sync.Mutex
	open  map[string]*subscription
	// spent lists those that have had their last message. They keep their leases until the server is told to end them.
	spent []string
}

type subscription struct {
	lease *quota.Lease
	// limit, unless it is 0, is how many messages the client wants in all.
	delivered, limit int
}

func newSubscriptions(q *quota.Quota, holder quota.Holder) *subscriptions {
	return &subscriptions{quota: q, holder: holder, open: map[string]*subscription{}}
}

// weight counts a long subscription as several, since the server keeps a node for each token of its subject.
func weight(words []string) int64 {
	return int64(1 + strings.Count(words[0], ".")/4 + len(strings.Join(words, ""))/256)
}

// subscribe handles "SUB subject [queue] id".
func (r *relay) subscribe(line operation) error {
	if len(line.words) != 2 && len(line.words) != 3 {
		return r.dismiss(unknownOperation)
	}
	subject, id := line.words[0], line.words[len(line.words)-1]
	if !r.pass.Subscribe(subject) || !r.mayUseInbox(subject) {
		return r.refuse("Permissions Violation for Subscription to %q", subject)
	}
	for _, spent := range r.subscriptions.takeSpent() {
		if err := r.unsubscribe(operation{"UNSUB", []string{spent}}); err != nil {
			return err
		}
	}
	if err := r.subscriptions.add(id, weight(line.words)); err != nil {
		return r.refuse("maximum subscriptions exceeded: %v", err)
	}
	return line.writeTo(r.toServer)
}

// unsubscribe handles "UNSUB id [limit]".
func (r *relay) unsubscribe(line operation) error {
	limit, ok := 0, len(line.words) == 1
	if len(line.words) == 2 {
		limit, ok = parseSize(line.words[1])
	}
	if !ok {
		return r.dismiss(unknownOperation)
	}
	if ended := r.subscriptions.endAfter(line.words[0], limit); ended {
		line.words = line.words[:1]
	}
	return line.writeTo(r.toServer)
}

// add takes an id that is in use for the same subscription, as the server does.
func (s *subscriptions) add(id string, weight int64) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.open[id] != nil {
		return nil
	}
	lease, err := s.quota.Take(s.holder, weight)
	if err == nil {
		s.open[strings.Clone(id)] = &subscription{lease: lease}
	}
	return err
}

// endAfter sets a subscription's limit, and reports whether it has been reached.
func (s *subscriptions) endAfter(id string, limit int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if sub := s.open[id]; sub != nil {
		if sub.limit = limit; sub.delivered < limit {
			return false
		}
		sub.lease.Release()
		delete(s.open, id)
	}
	return true
}

func (s *subscriptions) countDelivery(id []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if sub := s.open[string(id)]; sub != nil {
		if sub.delivered++; sub.delivered == sub.limit {
			s.spent = append(s.spent, string(id))
		}
	}
}

func (s *subscriptions) takeSpent() (spent []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	spent, s.spent = s.spent, nil
	return spent
}

func (s *subscriptions) releaseAll() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, sub := range s.open {
		sub.lease.Release()
	}
}
