package index

import (
	"cmp"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (a *Artifact) rowPrefix(table byte) key { return newKey(table).position(a.space) }

// walk visits, as they are stored, the partitions under a prefix that a plan takes, seeking past
// those that it does not. It stands on each one's row, present or not.
func (v View) walk(space key, p *plan, after []byte, descending bool, visit func(encoded []byte, r *rows) bool) error {
	// Without close bounds, a view of the past would step over every later partition.
	lower, upper := p.bounds(space)
	return v.withRowsIn(lower, upper, func(r *rows) error {
		r.walk(space, p, upper, after, descending, visit)
		return nil
	})
}

// walk needs the plan's bounds on its iterator. It reports whether it reached the end.
func (r *rows) walk(space key, p *plan, upper key, after []byte, descending bool, visit func([]byte, *rows) bool) bool {
	var target key
	var ok bool
	switch {
	case !descending:
		ok = r.seekAfter(space, after)
	case after == nil:
		ok = r.seekBefore(upper)
	default:
		ok = r.seekBefore(append(space.fork(), after...))
	}
	for contiguous := !descending && p.contiguous(); ok && contiguous; ok = r.next() {
		if !visit(r.key()[len(space):], r) {
			return false
		}
	}
	for ok {
		whole := r.key()
		encoded := whole[len(space):]
		ranges, offset, below := p.mismatch(encoded)
		if ranges == nil && !visit(encoded, r) {
			return false
		}
		if ranges == nil && !descending {
			ok = r.next()
			continue
		}
		if ranges == nil && r.isOfThePresent() {
			ok = r.it.Prev()
			continue
		}
		if ranges == nil {
			offset = len(encoded)
		}
		target = append(target[:0], whole[:len(space)+offset]...)
		switch {
		case descending && below > 0:
			ok = r.seekBefore(append(target, ranges[below-1].high...))
		case descending:
			ok = r.seekBefore(target)
		case below < len(ranges):
			ok = r.seek(append(target, ranges[below].low...))
		default:
			ok = r.seek(target.end())
		}
	}
	return true
}

// VisitVersion is [Visit] for a list of versions. The version may be kept.
type VisitVersion func(mark []byte, version *events.Version) bool

// Partitions visits the latest version of each selected partition, in key order.
func (v View) Partitions(a *Artifact, filter partition.Filter, after []byte, descending bool, visit VisitVersion) (failure error) {
	err := v.PartitionsJSON(a, filter, after, descending, decoding(visit, &failure))
	return cmp.Or(err, failure)
}

// PartitionsJSON is [View.Partitions] at a fraction of the cost, for those who pass the versions on.
func (v View) PartitionsJSON(a *Artifact, filter partition.Filter, after []byte, descending bool, visit Visit) error {
	return v.withLatest(a, func(l *latestReader) error {
		space, p := a.rowPrefix(tablePartition), a.layout.plan(filter)
		if value, rest := p.withoutLast(); rest != nil {
			space, p, l.lastKey = append(a.rowPrefix(tableByLastKey), value...), rest, value
		}
		return v.walkInOrder(space, p, after, descending, func(encoded []byte, r *rows) bool {
			version := l.json(encoded, r.it.Value())
			return version == nil || visit(encoded, version)
		})
	})
}

// Landed visits the selected partitions that have a live version, as they
// are stored, with that version's position. It reads no version, so it is several
// times cheaper than Partitions. The key is reused, and its time keys have
// only the start of their window.
func (v View) Landed(a *Artifact, filter partition.Filter, visit func(key partition.Key, position uint64) bool) error {
	if none, err := v.neverLanded(a, filter); none || err != nil {
		return err
	}
	return v.LandedAfter(a, filter, nil, visit)
}

// LandedAfter is [View.Landed] from past one partition, which needs its windows.
func (v View) LandedAfter(a *Artifact, filter partition.Filter, after partition.Key, visit func(partition.Key, uint64) bool) error {
	var mark []byte
	if after != nil {
		mark = a.layout.append(key{}, after)
	}
	keys := a.layout.reader()
	return v.walkLive(a, a.layout.plan(filter), mark, func(encoded []byte, position uint64) bool {
		return visit(keys.read(encoded), position)
	})
}

// LatestOf returns the latest version of one partition, or nil.
func (v View) LatestOf(a *Artifact, k partition.Key) (*events.Version, error) {
	version, err := v.latestAt(a, a.layout.append(make(key, 0, 64), k))
	if version == nil || err != nil {
		return nil, err
	}
	return events.DecodeVersion(version)
}
