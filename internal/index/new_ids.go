package index

import "strings"

// recentIDs is how far out of order the ids of concurrent producers may come, and still be known to be new.
const recentIDs = 4096

// idFilter spares the writer a search for most version ids. Clients make ids that
// ascend with time, so a new one is nearly always above all but the last few. Only the applier uses it.
type idFilter struct {
	// ceilings has, for each artifact that has been asked about, an id that only recent ones are above.
	ceilings map[string]string
	recent   map[versionID]struct{}
	// ring holds the recent ids in order, from oldest on.
	ring   [recentIDs]versionID
	oldest int
}

type versionID struct{ artifact, id string }

// add notes an id. If its Tx then aborts, the id costs a search and no more.
func (f *idFilter) add(artifact, id string) {
	if ceiling, asked := f.ceilings[artifact]; !asked || id <= ceiling {
		return
	}
	if old := f.ring[f.oldest]; old.id != "" {
		delete(f.recent, old)
		f.ceilings[old.artifact] = max(f.ceilings[old.artifact], old.id)
	}
	// The id may be cut from a large event, which it would keep in memory.
	added := versionID{artifact, strings.Clone(id)}
	f.ring[f.oldest], f.recent[added], f.oldest = added, struct{}{}, (f.oldest+1)%recentIDs
}

// surelyNew reports whether the writer's view is known, without a search, to lack a version id.
func (v View) surelyNew(artifact, id string) (bool, error) {
	if v.tx == nil || v.tx.ids == nil {
		return false, nil
	}
	a, f := v.FindArtifact(artifact), v.tx.ids
	if a == nil {
		return true, nil
	}
	ceiling, asked := f.ceilings[a.Name]
	if !asked {
		prefix := newKey(tableVersion).text(a.Name)
		err := v.iterate(prefix, prefix.end(), func(it *iterator) error {
			if it.Last() {
				ceiling = readText(it.Key()[len(prefix):])
			}
			return nil
		})
		if err != nil {
			return false, err
		}
		f.ceilings[a.Name] = ceiling
	}
	_, recent := f.recent[versionID{a.Name, id}]
	return id > ceiling && !recent, nil
}
