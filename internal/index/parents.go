package index

import "cmp"

// HasParents reports whether any version of an artifact names a parent.
func (v View) HasParents(a *Artifact) (has bool, err error) {
	err = v.withParents(a, func(it *iterator) error {
		has = it.First()
		return nil
	})
	return has, err
}

func (v View) withParents(a *Artifact, use func(*iterator) error) error {
	space := a.rowPrefix(tableParents)
	return v.iterate(space, space.fork().position(v.position+1), use)
}

// Orphans visits the partitions whose latest version has a parent that is not the latest of its
// own. It reads no version, only which are live in this artifact and in those of the parents.
func (v View) Orphans(a *Artifact, visit func(mark []byte) bool) error {
	live := liveVersions{view: v, loaded: map[string]bool{}}
	return v.withParents(a, func(it *iterator) error {
		for ok := it.First(); ok && live.failure == nil; ok = it.Next() {
			if !live.has([]byte(a.Name), trailingPosition(it.Key())) {
				continue
			}
			stored := fields(it.Value())
			mark, orphan := stored.field(), false
			for len(stored) > 0 && !orphan {
				orphan = !live.has(stored.field(), stored.number())
			}
			if orphan && live.failure == nil && !visit(mark) {
				break
			}
		}
		return live.failure
	})
}

// liveVersions has a bit for each position, which is set for the latest versions of the artifacts that it has loaded.
type liveVersions struct {
	view    View
	loaded  map[string]bool
	bits    []uint64
	failure error
}

func (l *liveVersions) has(artifact []byte, position uint64) bool {
	if !l.loaded[string(artifact)] {
		l.load(l.view.FindArtifact(string(artifact)))
	}
	return l.bits[position/64]&(1<<(position%64)) != 0
}

func (l *liveVersions) load(a *Artifact) {
	if l.loaded[a.Name] = true; l.bits == nil {
		l.bits = make([]uint64, l.view.position/64+1)
	}
	l.failure = cmp.Or(l.failure, l.view.walkLive(a, a.layout.plan(nil), nil, func(_ []byte, position uint64) bool {
		l.bits[position/64] |= 1 << (position % 64)
		return true
	}))
}
