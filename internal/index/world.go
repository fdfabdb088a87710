package index

import (
	"time"

	"github.com/partledger/partledger/partition"
)

// World is what the view knows of an artifact beyond its definition.
func (v View) World(a *Artifact) partition.World { return world{v, a} }

type world struct {
	View
	artifact *Artifact
}

func (w world) Members(dim *partition.Dimension) (*partition.Members, error) {
	if dim.Kind() == partition.Dynamic {
		return w.SetMembers(dim.Spec().Set)
	}
	var seen []partition.Member
	err := w.SeenValues(w.artifact, w.artifact.layout.index(dim.Name()), func(text string) bool {
		seen = append(seen, partition.Member{Key: text})
		return true
	})
	return partition.NewMembers(seen), err
}

// FirstLanded goes by every window that has ever landed. A delete does not undo
// that: its partition becomes missing.
func (w world) FirstLanded(dim *partition.Dimension) (first time.Time, found bool, err error) {
	err = w.scanVersioned(w.artifact.seenPrefix(nil, w.artifact.layout.index(dim.Name())), nil, func(value, _ []byte) bool {
		first, found = readTime(value), true
		return false
	})
	return first, found, err
}
