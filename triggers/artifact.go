package triggers

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// artifact is a trigger's input or output as one view has it. The keys given to its methods need their windows.
type artifact struct {
	partition.World
	view   index.View
	stored *index.Artifact
}

func artifactIn(view index.View, stored *index.Artifact) *artifact {
	return &artifact{view.World(stored), view, stored}
}

// probe lends use a prober, which is quickest when it is asked in key order.
func (a *artifact) probe(use func(*index.Prober) error) error {
	return a.view.WithProber(a.stored, use)
}

// landed visits the partitions past after that have a live version. The key is
// reused, and its time keys have only the start of their window.
func (a *artifact) landed(filter partition.Filter, after partition.Key, visit func(key partition.Key, position uint64) bool) error {
	return a.view.LandedAfter(a.stored, filter, after, visit)
}

// latest visits the latest version of each selected partition.
func (a *artifact) latest(filter partition.Filter, visit func(*events.Version) bool) error {
	return a.view.Partitions(a.stored, filter, nil, false, func(_ []byte, version *events.Version) bool { return visit(version) })
}

// version returns the version that a position published.
func (a *artifact) version(position uint64) (*events.Version, error) {
	return a.view.VersionAt(a.stored, position)
}
