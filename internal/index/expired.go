package index

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// noteExpiry remembers the newest version that expiry has taken from the partition in tx.encoded.
func (tx *Tx) noteExpiry(a *Artifact, removed *events.Version) error {
	newest, err := tx.View().LastExpired(a, removed.Partitions)
	if newest < removed.Position && err == nil {
		tx.setNumber(append(tx.key(tableExpired).position(a.space), tx.encoded...).at(tx.position), removed.Position)
	}
	return err
}

// LastExpired is the position of the newest version of a partition that was deleted after its window had expired, or 0.
func (v View) LastExpired(a *Artifact, k partition.Key) (uint64, error) {
	if !a.everKept {
		return 0, nil
	}
	value, _, err := v.getVersioned(a.layout.append(a.rowPrefix(tableExpired), k))
	return readNumber(value), err
}

// Expired visits the selected partitions that have a [View.LastExpired], with that position. The key is as in [View.Landed].
func (v View) Expired(a *Artifact, filter partition.Filter, visit func(key partition.Key, position uint64) bool) error {
	if !a.everKept {
		return nil
	}
	keys := a.layout.reader()
	return v.walk(a.rowPrefix(tableExpired), a.layout.plan(filter), nil, false, func(encoded []byte, r *rows) bool {
		return visit(keys.read(encoded), readNumber(r.it.Value()))
	})
}

// MayExpire reports whether any of the artifact's versions may have been deleted after it had expired.
func (a *Artifact) MayExpire() bool { return a.everKept }
