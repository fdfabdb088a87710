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
	err := w.scanSeen(dim, func(_, row []byte) bool {
		stored := fields(row)
		seen = append(seen, partition.Member{Key: string(stored.field())})
		return true
	})
	return partition.NewMembers(seen), err
}

func (w world) FirstLanded(dim *partition.Dimension) (first time.Time, found bool, err error) {
	err = w.scanSeen(dim, func(value, _ []byte) bool {
		first, found = readTime(value), true
		return false
	})
	return first, found, err
}

// scanSeen visits every value that has ever landed. A delete does not unsee
// one: its partition becomes missing.
func (w world) scanSeen(dim *partition.Dimension, visit Visit) error {
	return w.scanVersioned(w.artifact.seenPrefix(nil, w.artifact.layout.index(dim.Name())), nil, visit)
}
