package partition

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// World supplies what a definition cannot know by itself.
type World interface {
	Now() time.Time
	// Members returns the set of a dynamic key, or the values seen so far of a
	// string key.
	Members(dim *Dimension) (*Members, error)
	// FirstLanded returns the start of the earliest window of a time key that
	// has a live version, if any has.
	FirstLanded(dim *Dimension) (time.Time, bool, error)
}

// At returns the World at a given time in which no set has members and nothing
// has landed. It is enough for static keys, and for time keys with a start.
func At(now time.Time) World { return emptyWorld(now) }

type emptyWorld time.Time

func (w emptyWorld) Now() time.Time                                { return time.Time(w) }
func (emptyWorld) Members(*Dimension) (*Members, error)            { return nil, nil }
func (emptyWorld) FirstLanded(*Dimension) (time.Time, bool, error) { return time.Time{}, false, nil }

// Member is one key of a set.
type Member struct {
	Key string
	// From is when the key starts to be expected: in the windows that end after
	// it or, with no time key, once it has passed. Zero means always.
	From time.Time
}

// Members is an immutable, sorted set of keys. A nil *Members is empty.
type Members struct {
	keys []string
	from []int64 // parallel to keys; nil when every key is always expected
}

var noMembers = &Members{}

func (m *Members) orEmpty() *Members { return cmp.Or(m, noMembers) }

// NewMembers makes a set. Of a repeated key, the last one counts.
func NewMembers(members []Member) *Members { return noMembers.With(members...) }

// With returns a copy that also has the given members, replacing their From.
func (m *Members) With(added ...Member) *Members {
	m = m.orEmpty()
	added = slices.Clone(added)
	slices.SortStableFunc(added, func(a, b Member) int { return cmp.Compare(a.Key, b.Key) })
	next := &Members{keys: make([]string, 0, len(m.keys)+len(added))}
	if m.from != nil || slices.ContainsFunc(added, func(a Member) bool { return !a.From.IsZero() }) {
		next.from = make([]int64, 0, cap(next.keys))
	}
	copied := 0
	for i, member := range added {
		if i+1 < len(added) && added[i+1].Key == member.Key {
			continue
		}
		at, found := m.find(member.Key)
		next.copyFrom(m, copied, at)
		next.keys = append(next.keys, member.Key)
		if next.from != nil {
			next.from = append(next.from, member.From.UnixMicro())
		}
		if copied = at; found {
			copied++
		}
	}
	next.copyFrom(m, copied, len(m.keys))
	return next
}

// Without returns a copy that lacks the given keys.
func (m *Members) Without(keys ...string) *Members {
	m = m.orEmpty()
	next := &Members{keys: make([]string, 0, len(m.keys))}
	if m.from != nil {
		next.from = make([]int64, 0, len(m.keys))
	}
	copied := 0
	for _, key := range sortedSet(keys) {
		if at, found := m.find(key); found {
			next.copyFrom(m, copied, at)
			copied = at + 1
		}
	}
	next.copyFrom(m, copied, len(m.keys))
	return next
}

func (m *Members) copyFrom(source *Members, lo, hi int) {
	m.keys = append(m.keys, source.keys[lo:hi]...)
	for i := lo; i < hi && m.from != nil; i++ {
		m.from = append(m.from, source.expectedFrom(int64(i)))
	}
}

// Len returns the number of keys.
func (m *Members) Len() int { return len(m.orEmpty().keys) }

// Has reports whether key is in the set.
func (m *Members) Has(key string) bool {
	_, found := m.orEmpty().find(key)
	return found
}

// Get returns the member with this key.
func (m *Members) Get(key string) (Member, bool) {
	i, found := m.orEmpty().find(key)
	if !found {
		return Member{}, false
	}
	return m.member(i), true
}

// All yields the members in order.
func (m *Members) All() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for i := 0; i < m.Len() && yield(m.member(i)); i++ {
		}
	}
}

func (m *Members) member(i int) Member {
	return Member{Key: m.keys[i], From: toTime(m.expectedFrom(int64(i)))}
}

func (m *Members) find(key string) (int, bool) { return slices.BinarySearch(m.keys, key) }

func (m *Members) expectedFrom(i int64) int64 {
	if m.from == nil {
		return minInstant
	}
	return m.from[i]
}
