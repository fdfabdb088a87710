package index

import (
	"slices"
	"sync"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func setOwner(set string) string { return "set:" + set }

func memberKey(k key, set, member string) key { return append(k, tableMember).text(set).value(member) }

func (tx *Tx) applyKeys(event *events.Event) {
	members, gone := event.SetChange()
	for _, member := range members {
		tx.value = appendSpans(tx.value[:0], member.Spans)
		tx.set(memberKey(tx.scratch[:0], event.Set, member.Key).at(tx.position), tx.value)
	}
	for _, member := range gone {
		tx.set(memberKey(tx.scratch[:0], event.Set, member).at(tx.position), nil)
	}
	tx.set(tx.key(tableSet).text(event.Set).at(tx.position), []byte{1})
}

// A span is stored as its two times and a byte that says whether it is optional.
const spanWidth = 2*timeWidth + 1

func appendSpans(dst key, spans partition.Spans) []byte {
	for _, s := range spans {
		if dst = append(dst.time(s.From).time(s.Until), 0); s.Optional {
			dst[len(dst)-1] = 1
		}
	}
	return dst
}

func readSpans(value []byte) (spans partition.Spans) {
	for s := range slices.Chunk(value, spanWidth) {
		spans = append(spans, partition.Span{From: readTime(s), Until: readTime(s[timeWidth:]), Optional: s[spanWidth-1] == 1})
	}
	return spans
}

// Member returns the spans of a key of a dynamic set, or nil if it has none.
func (v View) Member(set, member string) (partition.Spans, error) {
	value, _, err := v.getVersioned(memberKey(make(key, 0, 96), set, member))
	return readSpans(value), err
}

// SetNames visits, in order, the sets that have ever had a key.
func (v View) SetNames(after []byte, visit Visit) error {
	return v.scanNames(newKey(tableSet), after, visit)
}

func (v View) scanNames(prefix key, after []byte, visit Visit) error {
	return v.scanVersioned(prefix, after, func(mark, _ []byte) bool { return visit(mark, []byte(readText(mark))) })
}

// SetEntries visits a set's members in key order, those that have left it with
// a past included. A set that nobody has added to is empty.
func (v View) SetEntries(set string, after []byte, visit func(mark []byte, member partition.Member) bool) error {
	return v.scanVersioned(newKey(tableMember).text(set), after, func(mark, spans []byte) bool {
		return visit(mark, partition.Member{Key: readValue(mark), Spans: readSpans(spans)})
	})
}

// SetChanged is the position of a set's last change, or 0.
func (v View) SetChanged(set string) (uint64, error) {
	_, changed, err := v.getVersioned(newKey(tableSet).text(set))
	return changed, err
}

// memberCache holds each set's newest members that anyone has asked for, as
// triggers ask for them at every landing.
type memberCache struct {
	mutex sync.Mutex
	sets  map[string]cachedMembers
	// earlier holds a few past states, by the position that made them, for the inputs of older runs.
	earlier map[uint64]*partition.Members
}

const earlierSetsKept = 16

type cachedMembers struct {
	changed uint64
	members *partition.Members
}

// get returns the set as it was changed at a position or, failing that, its newest state.
func (c *memberCache) get(set string, changed uint64) cachedMembers {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if members := c.earlier[changed]; members != nil {
		return cachedMembers{changed, members}
	}
	return c.sets[set]
}

func (c *memberCache) put(set string, entry cachedMembers) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.sets == nil {
		c.sets = map[string]cachedMembers{}
	}
	if entry.changed >= c.sets[set].changed {
		c.sets[set] = entry
		return
	}
	if c.earlier == nil || len(c.earlier) == earlierSetsKept {
		c.earlier = map[uint64]*partition.Members{}
	}
	c.earlier[entry.changed] = entry.members
}

// SetMembers returns a dynamic set.
func (v View) SetMembers(set string) (*partition.Members, error) {
	changed, err := v.SetChanged(set)
	if err != nil {
		return nil, err
	}
	cache := &v.ix.members
	if changed > v.committed() {
		cache = &v.tx.members
	}
	cached := cache.get(set, changed)
	if cached.members == nil && changed > v.committed() {
		if before := v.ix.members.get(set, changed); before.changed <= v.committed() && before.changed != changed {
			cached = before
		}
	}
	if cached.members != nil && cached.changed == changed {
		return cached.members, nil
	}
	members, err := v.advanceMembers(set, cached, changed)
	if members == nil && err == nil {
		members, err = v.readMembers(set)
	}
	if err == nil {
		cache.put(set, cachedMembers{changed, members})
	}
	return members, err
}

// advanceMembers applies the one change since cached, or returns nil if there is not just one.
func (v View) advanceMembers(set string, cached cachedMembers, changed uint64) (*partition.Members, error) {
	if cached.members == nil || changed < cached.changed {
		return nil, nil
	}
	if before, err := v.Rewind(changed-1, v.now).SetChanged(set); err != nil || before != cached.changed {
		return nil, err
	}
	event, err := v.ownedEvent(setOwner(set), changed)
	if err != nil {
		return nil, err
	}
	members, gone := event.SetChange()
	next := cached.members
	if gone != nil {
		next = next.Without(gone...)
	}
	if members != nil {
		next = next.With(members...)
	}
	return next, nil
}

func (v View) readMembers(set string) (*partition.Members, error) {
	var members []partition.Member
	err := v.SetEntries(set, nil, func(_ []byte, member partition.Member) bool {
		members = append(members, member)
		return true
	})
	return partition.NewMembers(members), err
}
