package events

import "github.com/partledger/partledger/partition"

// Equal reports whether two heads are the same point of the same chain.
func (h Head) Equal(other Head) bool {
	h.Time, other.Time = h.Time.UTC(), other.Time.UTC()
	return h == other
}

// Restore is a restore that takes a ledger from one head to another.
type Restore struct {
	// Head is where the ledger's log ends.
	Head Head `json:"head"`
	// Target is where it will end. It is zero while no restore is under way.
	Target Head `json:"target,omitzero"`
}

// ChangeKind is how something differs between two moments.
type ChangeKind string

// The kinds. The first three are of a partition.
const (
	PartitionAdded    ChangeKind = "added"
	PartitionReplaced ChangeKind = "replaced"
	PartitionRemoved  ChangeKind = "removed"
	SchemaChanged     ChangeKind = "schema"
	SetKeysAdded      ChangeKind = "keys.added"
	SetKeysRemoved    ChangeKind = "keys.removed"
)

// Change is one difference between two moments.
type Change struct {
	Change ChangeKind `json:"change"`
	// Position and Actor are those of the last event to bring it about.
	Position uint64 `json:"position"`
	Actor    string `json:"actor"`

	Artifact   string        `json:"artifact,omitzero"`
	Partitions partition.Key `json:"partitions,omitzero"`
	// Before and After are a partition's latest version at each moment.
	Before *Version `json:"before,omitzero"`
	After  *Version `json:"after,omitzero"`
	// SchemaBefore and SchemaAfter are an artifact's keys at each moment.
	SchemaBefore *Schema `json:"schema_before,omitzero"`
	SchemaAfter  *Schema `json:"schema_after,omitzero"`

	Set  string   `json:"set,omitzero"`
	Keys []string `json:"keys,omitzero"`
}
