package partition

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sync"
)

// Members is an immutable set of keys, in the order of [CompareText], each with
// its spans. It is safe for concurrent use. A nil *Members is empty.
type Members struct {
	keys []string
	// Members with equal spans share a group, so that the work on dates grows with
	// the different ones alone. group is parallel to keys, and nil until a member has dates.
	group  []int32
	groups spanGroups

	mutex     sync.Mutex
	schedules map[scheduleName]*schedule
}

// spanGroups numbers the different spans. Group 0 is [Always].
type spanGroups struct {
	spans    []Spans
	numbers  map[string]int32
	optional bool // some span is
}

func (g *spanGroups) number(m Member) int32 {
	if !m.HasDates() {
		return 0
	}
	name := make([]byte, 0, 64)
	for _, s := range m.Spans {
		name = binary.AppendVarint(binary.AppendVarint(name, s.From.UnixMicro()), s.Until.UnixMicro())
		if name = append(name, 0); s.Optional {
			name[len(name)-1], g.optional = 1, true
		}
	}
	if g.numbers == nil {
		g.spans, g.numbers = []Spans{Always}, map[string]int32{}
	}
	if g.numbers[string(name)] == 0 {
		g.numbers[string(name)], g.spans = int32(len(g.spans)), append(g.spans, m.Spans)
	}
	return g.numbers[string(name)]
}

var noMembers = &Members{}

func (m *Members) orEmpty() *Members { return cmp.Or(m, noMembers) }

// NewMembers makes a set. Of a repeated key, the last one counts.
func NewMembers(members []Member) *Members { return noMembers.With(members...) }

// listMembers keeps the order of a static list.
func listMembers(members []Member) *Members {
	list := noMembers.emptyCopy(members)
	for _, member := range members {
		list.append(member)
	}
	return list
}

// emptyCopy returns a set with m's groups, and room for its members and some more.
func (m *Members) emptyCopy(more []Member) *Members {
	next := &Members{keys: make([]string, 0, len(m.keys)+len(more)), groups: m.groups}
	dated := slices.ContainsFunc(more, Member.HasDates)
	if dated {
		next.groups.spans, next.groups.numbers = slices.Clip(m.groups.spans), maps.Clone(m.groups.numbers)
	}
	if dated || m.group != nil {
		next.group = make([]int32, 0, cap(next.keys))
	}
	return next
}

func (m *Members) append(member Member) {
	if m.keys = append(m.keys, member.Key); m.group != nil {
		m.group = append(m.group, m.groups.number(member))
	}
}

func (m *Members) appendFrom(source *Members, lo, hi int) {
	switch m.keys = append(m.keys, source.keys[lo:hi]...); {
	case source.group != nil:
		m.group = append(m.group, source.group[lo:hi]...)
	case m.group != nil:
		m.group = m.group[:len(m.keys)] // The room that emptyCopy made is all group 0.
	}
}

// With returns a copy that also has the given members, replacing their spans.
func (m *Members) With(added ...Member) *Members {
	m = m.orEmpty()
	added = slices.Clone(added)
	slices.SortStableFunc(added, func(a, b Member) int { return CompareText(a.Key, b.Key) })
	next, copied := m.emptyCopy(added), 0
	for i, member := range added {
		if i+1 < len(added) && added[i+1].Key == member.Key {
			continue
		}
		at, found := m.find(member.Key)
		next.appendFrom(m, copied, at)
		next.append(member)
		if copied = at; found {
			copied++
		}
	}
	next.appendFrom(m, copied, len(m.keys))
	return next
}

// Without returns a copy that lacks the given keys.
func (m *Members) Without(keys ...string) *Members {
	m = m.orEmpty()
	next, copied := m.emptyCopy(nil), 0
	for _, key := range inKeyOrder(sortedSet(keys)) {
		if at, found := m.find(key); found {
			next.appendFrom(m, copied, at)
			copied = at + 1
		}
	}
	next.appendFrom(m, copied, len(m.keys))
	return next
}

// Len returns the number of keys.
func (m *Members) Len() int { return len(m.orEmpty().keys) }

// Has reports whether key is in the set, at any time.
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
	if m.group == nil || m.group[i] == 0 {
		return Member{Key: m.keys[i]}
	}
	return Member{m.keys[i], m.groups.spans[m.group[i]]}
}

func (m *Members) find(key string) (int, bool) {
	return slices.BinarySearchFunc(m.keys, key, CompareText)
}
