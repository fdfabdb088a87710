package index

import (
	"bytes"

	"github.com/partledger/partledger/partition"
)

// Prober says which partitions of an artifact have a live version. Asked in
// key order, it steps rather than seeks. It never looks past the partition
// that it is asked about, so what has landed since the view costs it nothing.
type Prober struct {
	live   *probe
	latest *latestReader
	// waivers is nil unless the artifact has any.
	waivers *probe
}

// WithProber lends use a Prober.
func (v View) WithProber(a *Artifact, use func(*Prober) error) error {
	return v.withLatest(a, func(latest *latestReader) error {
		return v.withProbe(a, tableLive, 0, func(live *probe) error {
			if !a.HasWaivers {
				return use(&Prober{live: live, latest: latest})
			}
			return v.withProbe(a, tableWaiver, v.position, func(waivers *probe) error { return use(&Prober{live, latest, waivers}) })
		})
	})
}

// Live returns the position of the partition's latest version, or 0.
func (p *Prober) Live(coords partition.Key) uint64 {
	return p.latest.position(p.live.find(coords))
}

// Waived returns the position of the partition's waiver, or 0.
func (p *Prober) Waived(coords partition.Key) uint64 {
	if p.waivers == nil {
		return 0
	}
	_, row := p.waivers.find(coords)
	return readNumber(row)
}

// Settled reports whether a partition has a live version or is waived, so that nothing waits for it.
func (p *Prober) Settled(coords partition.Key) bool {
	return p.Live(coords) != 0 || p.Waived(coords) != 0
}

// probe finds the rows of single partitions in one table.
type probe struct {
	it     *iterator
	asOf   uint64
	layout layout
	space  int
	// Once positioned, the iterator stands on the first row at or after asked, if any is left.
	asked, wanted key
	positioned    bool
}

func (v View) withProbe(a *Artifact, table byte, asOf uint64, use func(*probe) error) error {
	space := a.rowPrefix(table)
	return v.iterate(space, space.end(), func(it *iterator) error {
		return use(&probe{it: it, asOf: asOf, layout: a.layout, space: len(space), asked: space.fork(), wanted: space.fork()})
	})
}

// find returns the partition encoded, and its row or nil.
func (p *probe) find(coords partition.Key) (encoded, row []byte) {
	p.wanted = p.layout.append(p.wanted[:p.space], coords).at(p.asOf)
	onward := p.positioned && bytes.Compare(p.wanted, p.asked) >= 0
	if onward && p.behind() {
		p.it.Next()
	}
	if !onward || p.behind() {
		p.it.SeekGE(p.wanted)
	}
	p.positioned = true
	p.asked, p.wanted = p.wanted, p.asked
	if p.it.Valid() && samePrefix(p.it.Key(), p.asked) {
		row = p.it.Value()
	}
	return p.asked[p.space : len(p.asked)-versionWidth], row
}

func (p *probe) behind() bool { return p.it.Valid() && bytes.Compare(p.it.Key(), p.wanted) < 0 }
