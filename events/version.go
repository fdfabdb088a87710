package events

import (
	"maps"
	"slices"
	"time"

	"github.com/partledger/partledger/partition"
)

// Version is one published version of one partition.
type Version struct {
	Artifact string `json:"artifact"`
	ID       string `json:"version"`
	// Partitions is the key text, in canonical order.
	Partitions partition.Key `json:"partitions"`
	// Window is set where there is one time key; Windows, in the order of
	// Partitions, where there are several.
	Window      partition.Window   `json:"window,omitzero"`
	Windows     []partition.Window `json:"windows,omitempty"`
	URI         string             `json:"uri,omitzero"`
	Digest      string             `json:"digest,omitzero"`
	Attrs       map[string]string  `json:"attrs,omitempty"`
	Description string             `json:"description,omitzero"`
	Parents     []Ref              `json:"parents,omitempty"`
	Run         string             `json:"run,omitzero"`
	Attempt     int                `json:"attempt,omitzero"`
	Position    uint64             `json:"position"`
	Time        time.Time          `json:"time"`
	Actor       string             `json:"actor"`
	// Flagged versions are stored but never live; Reason says why.
	Flagged bool   `json:"flagged"`
	Reason  string `json:"reason,omitzero"`
	// Deleted is set only where deleted versions are asked for.
	Deleted *Deletion `json:"deleted,omitzero"`
}

// Deletion says who deleted a version, when and why.
type Deletion struct {
	Position uint64    `json:"position"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Reason   string    `json:"reason,omitzero"`
	// Expired says that the version's window was past its keep by then.
	Expired bool `json:"expired,omitzero"`
}

// Clone returns a copy with a key of its own. Attrs and Parents are shared.
func (v *Version) Clone() *Version {
	clone := *v
	clone.Partitions = v.Partitions.Clone()
	return &clone
}

// SetKey records a resolved partition, windows included.
func (v *Version) SetKey(key partition.Key) {
	v.Partitions, v.Window, v.Windows = key, partition.Window{}, nil
	if window, ok := key.Window(); ok {
		v.Window = window
		return
	}
	for _, coord := range key {
		if !coord.Window.End.IsZero() {
			v.Windows = append(v.Windows, coord.Window)
		}
	}
}

// attachWindows undoes SetKey after decoding. Time keys come first in a key.
func (v *Version) attachWindows() {
	if !v.Window.End.IsZero() && len(v.Partitions) > 0 {
		v.Partitions[0].Window = v.Window
	}
	for i := range min(len(v.Windows), len(v.Partitions)) {
		v.Partitions[i].Window = v.Windows[i]
	}
}

// SameContent reports whether two versions say the same, partition aside.
func (v *Version) SameContent(other *Version) bool {
	return v.URI == other.URI && v.Digest == other.Digest && v.Description == other.Description &&
		v.Run == other.Run && maps.Equal(v.Attrs, other.Attrs) && slices.Equal(v.Parents, other.Parents)
}

// Schema is an artifact's keys. Keys is empty, and Declared false, while
// nothing has fixed them.
type Schema struct {
	Keys     partition.Schema `json:"keys"`
	Declared bool             `json:"declared"`
	// Description and Owner are for people, and have no effect on any partition or run.
	Description string `json:"description,omitzero"`
	Owner       string `json:"owner,omitzero"`
	// Retired is set while the artifact is out of use.
	Retired bool `json:"retired,omitzero"`
}
