package index

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// How far [View.Latest] reads back through history before it turns to the
// partitions: so many entries, where a deleted version counts as several.
const (
	latestBudget = 2000
	deletedCost  = 32
)

// deadSpan says that as of a position an artifact had no live version after
// newestLive. That stays true, because a deleted version never comes back.
type deadSpan struct{ newestLive, asOf uint64 }

// Latest returns, as JSON, the newest live version among the selected
// partitions, or nil. At worst it reads one row for each of those partitions,
// however many versions they have had.
func (v View) Latest(a *Artifact, selection partition.Selection) ([]byte, error) {
	selected, err := v.newSelector(a, selection)
	if err != nil {
		return nil, err
	}
	encoded := selected.plan.prefix(make(key, 0, 64))
	if !selected.plan.single() {
		if latest, settled, err := v.latestInHistory(selected); settled || err != nil {
			return latest, err
		}
		if encoded, err = v.newestPartition(selected); encoded == nil || err != nil {
			return nil, err
		}
	}
	return v.latestAt(a, encoded)
}

// latestInHistory looks among the artifact's newest events, and reports whether that has settled the answer.
func (v View) latestInHistory(selected *selector) (latest []byte, settled bool, err error) {
	a := selected.artifact
	stretches := []stretch{{a.Name, a.space, v.position}}
	if dead := a.tally.dead.Load(); dead != nil && v.tx == nil && dead.asOf <= v.position {
		stretches = []stretch{{a.Name, dead.asOf + 1, v.position}, {a.Name, a.space, dead.newestLive}}
	}
	search := versionSearch{view: v, selector: selected, query: VersionQuery{OnlyLive: true}}
	err = v.withEntries(func(entries *entries) (err error) {
		budget := latestBudget
		visit := func(entry *Entry) bool {
			if budget--; entry.Type == events.KindPublish && entry.placed && entry.Position >= a.space && selected.plan.takes(entry.partition) {
				latest, err = search.render(entry)
				budget -= deletedCost
			}
			return latest == nil && err == nil && budget > 0
		}
		for _, s := range stretches {
			if !entries.scan(s, true, visit) {
				settled = latest != nil
				return err
			}
		}
		settled = true
		return nil
	})
	return latest, settled, err
}

// newestPartition returns the selected partition whose live version is the newest, encoded, or nil.
func (v View) newestPartition(selected *selector) (encoded []byte, err error) {
	a, newest := selected.artifact, uint64(0)
	err = v.walkLive(a, selected.plan, nil, func(partition []byte, position uint64) bool {
		if position > newest {
			newest, encoded = position, append(encoded[:0], partition...)
		}
		return true
	})
	// Remembering what this has shown spares later reads the same walk.
	if known := a.tally.dead.Load(); err == nil && selected.plan.all && v.tx == nil && (known == nil || known.asOf < v.position) {
		a.tally.dead.Store(&deadSpan{newest, v.position})
	}
	return encoded, err
}
