package index

import (
	"sync"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func setOwner(set string) string { return "set:" + set }

func (tx *Tx) applyKeys(event *events.Event) {
	var from []byte
	if event.Type == events.KindKeysAdd {
		from = key{}.time(event.From)
	}
	for _, member := range event.Keys {
		tx.set(tx.key(tableMember).text(event.Set).text(member).at(tx.position), from)
	}
	tx.set(tx.key(tableSet).text(event.Set).at(tx.position), []byte{1})
}

// Member reports whether a dynamic set has a key, and from when it is expected
// (zero for always).
func (v View) Member(set, member string) (from time.Time, found bool, err error) {
	value, _, err := v.getVersioned(newKey(tableMember).text(set).text(member))
	if len(value) == 0 {
		return from, false, err
	}
	return readTime(value), true, err
}

// SetNames visits, in order, the sets that have ever had a key.
func (v View) SetNames(after []byte, visit Visit) error {
	return v.scanNames(newKey(tableSet), after, visit)
}

// SetKeys visits a set's keys in order. A set that nobody has added to is empty.
func (v View) SetKeys(set string, after []byte, visit Visit) error {
	return v.scanNames(newKey(tableMember).text(set), after, visit)
}

func (v View) scanNames(prefix key, after []byte, visit Visit) error {
	return v.scanVersioned(prefix, after, func(mark, _ []byte) bool { return visit(mark, []byte(readText(mark))) })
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
	if event.Type == events.KindKeysRemove {
		return cached.members.Without(event.Keys...), nil
	}
	added := make([]partition.Member, len(event.Keys))
	for i, member := range event.Keys {
		added[i] = partition.Member{Key: member, From: event.From}
	}
	return cached.members.With(added...), nil
}

func (v View) readMembers(set string) (*partition.Members, error) {
	var members []partition.Member
	err := v.scanVersioned(newKey(tableMember).text(set), nil, func(mark, from []byte) bool {
		members = append(members, partition.Member{Key: readText(mark), From: readTime(from)})
		return true
	})
	return partition.NewMembers(members), err
}
