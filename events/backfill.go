package events

import "github.com/partledger/partledger/partition"

// BackfillSpec is what a user asks of a backfill.
type BackfillSpec struct {
	Trigger string              `json:"trigger"`
	Where   partition.Selection `json:"where,omitempty"`
	// Only is missing (the default), stale, failed or all.
	Only string `json:"only,omitzero"`
	// Strategy is per_partition (the default), single_run, or per_key with By.
	Strategy    string   `json:"strategy,omitzero"`
	By          []string `json:"by,omitempty"`
	Concurrency int      `json:"concurrency,omitzero"`
	DryRun      bool     `json:"dry_run,omitzero"`
}

// Backfill is a backfill's plan and progress.
type Backfill struct {
	ID string `json:"id,omitzero"`
	BackfillSpec
	// State is planning, running, done or cancelled.
	State    string `json:"state,omitzero"`
	Position uint64 `json:"position,omitzero"`
	// Partitions and Runs count what was planned.
	Partitions int `json:"partitions"`
	Runs       int `json:"runs"`
	// NotReady counts the partitions left out for lack of inputs; NotReadySample lists the first.
	NotReady       int              `json:"not_ready"`
	NotReadySample []partition.Key  `json:"not_ready_sample,omitempty"`
	Progress       map[RunState]int `json:"progress,omitempty"`
}

// BackfillStart runs a trigger over past partitions.
type BackfillStart struct {
	Once
	BackfillSpec
}

// Kind implements [Request].
func (*BackfillStart) Kind() Kind { return KindBackfillStart }

// Validate implements [Request].
func (b *BackfillStart) Validate() error { return partition.CheckName("trigger", b.Trigger) }

// BackfillCancel cancels a backfill's open runs.
type BackfillCancel struct {
	Once
	Backfill string `json:"backfill"`
}

// Kind implements [Request].
func (*BackfillCancel) Kind() Kind { return KindBackfillCancel }

// Validate implements [Request].
func (b *BackfillCancel) Validate() error { return partition.CheckName("backfill", b.Backfill) }
