package index

import (
	"bytes"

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

// VisitVersion is [Visit] for a list of versions. The version is reused: to keep it, clone it.
type VisitVersion func(mark []byte, version *events.Version) bool

// Partitions visits the latest version of each selected partition, in key order.
func (v View) Partitions(a *Artifact, filter partition.Filter, after []byte, descending bool, visit VisitVersion) error {
	space, p := a.rowPrefix(tablePartition), a.layout.plan(filter)
	if value, rest := p.withoutLast(); rest != nil {
		space, p = append(a.rowPrefix(tableByLastKey), value...), rest
	}
	var version events.Version
	return v.walkInOrder(space, p, after, descending, func(encoded []byte, r *rows) bool {
		row := r.it.Value()
		return len(row) == 0 || visit(encoded, a.unpack(row, &version))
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
	coords := make(partition.Key, len(a.layout))
	return v.walk(a.rowPrefix(tableLive), a.layout.plan(filter), mark, false, func(encoded []byte, r *rows) bool {
		if !r.present() {
			return true
		}
		a.layout.read(encoded, coords)
		return visit(coords, readNumber(r.it.Value()))
	})
}

// LatestOf returns the latest version of one partition, or nil.
func (v View) LatestOf(a *Artifact, key partition.Key) (*events.Version, error) {
	value, _, err := v.getVersioned(a.layout.append(a.rowPrefix(tablePartition), key))
	return a.unpacked(value), err
}

// Prober says which partitions of an artifact have a live version. Asked in
// key order, it steps rather than seeks. It never looks past the partition
// that it is asked about, so what has landed since the view costs it nothing.
type Prober struct {
	it     *iterator
	asOf   uint64
	layout layout
	space  int
	// Once positioned, the iterator stands on the first row at or after asked, if any is left.
	asked, wanted key
	positioned    bool
	// waivers probes the table of waivers, if the artifact has any.
	waivers *Prober
}

// WithProber lends use a Prober.
func (v View) WithProber(a *Artifact, use func(*Prober) error) error {
	return v.probe(a, tableLive, func(live *Prober) error {
		if !a.HasWaivers {
			return use(live)
		}
		return v.probe(a, tableWaiver, func(waivers *Prober) error {
			live.waivers = waivers
			return use(live)
		})
	})
}

func (v View) probe(a *Artifact, table byte, use func(*Prober) error) error {
	space := a.rowPrefix(table)
	return v.iterate(space, space.end(), func(it *iterator) error {
		return use(&Prober{it: it, asOf: v.position, layout: a.layout, space: len(space), asked: space.fork(), wanted: space.fork()})
	})
}

// Live returns the position of the partition's latest version, or 0.
func (p *Prober) Live(coords partition.Key) uint64 {
	p.wanted = p.layout.append(p.wanted[:p.space], coords).at(p.asOf)
	onward := p.positioned && bytes.Compare(p.wanted, p.asked) >= 0
	if onward && p.behind() && !samePrefix(p.it.Key(), p.wanted) {
		p.it.NextPrefix()
	}
	if !onward || p.behind() {
		p.it.SeekGE(p.wanted)
	}
	p.positioned = true
	p.asked, p.wanted = p.wanted, p.asked
	if !p.it.Valid() || !samePrefix(p.it.Key(), p.asked) {
		return 0
	}
	return readNumber(p.it.Value())
}

func (p *Prober) behind() bool { return p.it.Valid() && bytes.Compare(p.it.Key(), p.wanted) < 0 }
