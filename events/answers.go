package events

import (
	"math"

	"github.com/partledger/partledger/partition"
)

// Page is one page of a list. Next, sent as the cursor, continues it at the
// same moment; it is empty on the last page.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero"`
}

// Slot is a partition without a version: an item of defined and missing.
type Slot struct {
	Partitions partition.Key    `json:"partitions"`
	Window     partition.Window `json:"window,omitzero"`
}

// Counts tallies partitions. Missing ones are defined, ended, and neither landed nor waived.
type Counts struct {
	Defined int64 `json:"defined"`
	Landed  int64 `json:"landed"`
	Missing int64 `json:"missing"`
	// Late counts those of the missing ones that are past due.
	Late    int64 `json:"late,omitzero"`
	Waived  int64 `json:"waived,omitzero"`
	Stale   int64 `json:"stale,omitzero"`
	Running int64 `json:"running,omitzero"`
	Failed  int64 `json:"failed,omitzero"`
}

// Add adds other to c. The two counts that no stored rows bound stop at the
// largest int64.
func (c *Counts) Add(other Counts) {
	c.Defined += min(other.Defined, math.MaxInt64-c.Defined)
	c.Missing += min(other.Missing, math.MaxInt64-c.Missing)
	c.Late += min(other.Late, math.MaxInt64-c.Late)
	c.Landed += other.Landed
	c.Waived += other.Waived
	c.Stale += other.Stale
	c.Running += other.Running
	c.Failed += other.Failed
}

// Coverage counts an artifact's partitions: in all, by time bucket (Columns),
// by the values of one other key (Rows), and by both (Cells[row][column]).
// Columns or Rows is empty where there is no such key, and Cells with it.
type Coverage struct {
	Counts
	TimeKey string         `json:"time_key,omitzero"`
	Bucket  partition.Kind `json:"bucket,omitzero"`
	By      string         `json:"by,omitzero"`
	Columns []CoverageBand `json:"columns"`
	Rows    []CoverageBand `json:"rows"`
	Cells   [][]Counts     `json:"cells"`
}

// CoverageBand is a row or column: the keys From to To, both included.
type CoverageBand struct {
	Label string `json:"label"`
	From  string `json:"from"`
	To    string `json:"to"`
	Counts
}

// Explanation says why one output partition waits, or why it ran.
type Explanation struct {
	Partitions partition.Key      `json:"partitions"`
	Ready      bool               `json:"ready"`
	Reason     string             `json:"reason,omitzero"`
	Inputs     []InputExplanation `json:"inputs"`
	Runs       []Run              `json:"runs"`
}

// InputExplanation lists the first of an input's present and missing
// partitions, and counts them all.
type InputExplanation struct {
	Artifact     string          `json:"artifact"`
	Optional     bool            `json:"optional,omitzero"`
	Present      []partition.Key `json:"present"`
	Missing      []partition.Key `json:"missing"`
	PresentCount int64           `json:"present_count"`
	MissingCount int64           `json:"missing_count"`
	// WaivedCount counts the partitions that are neither, since they will not come.
	WaivedCount int64 `json:"waived_count,omitzero"`
}

// Lineage is the versions that one version was made from, and those made from it.
type Lineage struct {
	Upstream   []Version `json:"upstream"`
	Downstream []Version `json:"downstream"`
	Next       string    `json:"next,omitzero"`
}

// Landing is the end of a wait. Reads as of Position see all its partitions.
type Landing struct {
	Artifact string `json:"artifact"`
	// Partitions counts the selected partitions that have landed, and Waived those that will not.
	Partitions int    `json:"partitions"`
	Waived     int    `json:"waived,omitzero"`
	Position   uint64 `json:"position"`
}
