package events

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/partition"
)

// The partitions that a backfill can be held to.
const (
	OnlyMissing = "missing"
	OnlyStale   = "stale"
	OnlyFailed  = "failed"
	OnlyAll     = "all"
)

// The orders in which a backfill's runs start.
const (
	OldestFirst = "oldest"
	NewestFirst = "newest"
)

// Strategy says how a backfill's partitions are shared out among runs.
type Strategy string

// The strategies.
const (
	PerPartition Strategy = "per_partition"
	SingleRun    Strategy = "single_run"
	PerKey       Strategy = "per_key" // a run for each value of the keys in By
)

// perKeyOf opens a strategy that names its keys itself, as in "per_key:date,region".
const perKeyOf = string(PerKey) + ":"

// UnmarshalJSONFrom reads a name, or a list of the keys to make runs by.
func (s *Strategy) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*string)(s))
	}
	var keys []string
	err := json.UnmarshalDecode(decoder, &keys)
	*s = Strategy(perKeyOf + strings.Join(keys, ","))
	return err
}

// BackfillSpec is what a user asks of a backfill.
type BackfillSpec struct {
	Trigger string              `json:"trigger"`
	Where   partition.Selection `json:"where,omitempty"`
	// Only is missing (the default), stale, failed or all.
	Only string `json:"only,omitzero"`
	// Strategy is per_partition (the default), single_run, or per_key with By.
	Strategy Strategy `json:"strategy,omitzero"`
	By       []string `json:"by,omitempty"`
	// Order is oldest (the default) or newest.
	Order string `json:"order,omitzero"`
	// Concurrency bounds its running runs, within the trigger's own bound.
	Concurrency int  `json:"concurrency,omitzero"`
	DryRun      bool `json:"dry_run,omitzero"`
}

// WithDefaults fills in what the user left out, and gives the strategy its one spelling.
func (b BackfillSpec) WithDefaults() BackfillSpec {
	b.Only = cmp.Or(b.Only, OnlyMissing)
	if keys, listed := strings.CutPrefix(string(b.Strategy), perKeyOf); listed {
		b.Strategy, b.By = PerKey, slices.Concat(b.By, strings.FieldsFunc(keys, func(r rune) bool { return r == ',' }))
	}
	switch b.Strategy = Strategy(strings.ReplaceAll(string(b.Strategy), "-", "_")); {
	case b.Strategy == "single":
		b.Strategy = SingleRun
	case b.Strategy == "" && len(b.By) > 0:
		b.Strategy = PerKey
	case b.Strategy == "", b.Strategy == "multi_run":
		b.Strategy = PerPartition
	}
	return b
}

// The states of a backfill.
const (
	BackfillPlanning  = "planning"
	BackfillRunning   = "running"
	BackfillDone      = "done" // every run has ended, one way or another
	BackfillCancelled = "cancelled"
	BackfillFailed    = "failed" // it could not be planned, and has no run
)

// Backfill is a backfill's plan and progress.
type Backfill struct {
	ID string `json:"id,omitzero"`
	BackfillSpec
	// State is planning, running, done, cancelled, or failed with an Error.
	State    string `json:"state,omitzero"`
	Error    string `json:"error,omitzero"`
	Position uint64 `json:"position,omitzero"`
	// Chain is set where the output reads itself, so that the runs go window by window.
	Chain bool `json:"chain,omitzero"`
	// Partitions and Runs count what was planned.
	Partitions int `json:"partitions"`
	Runs       int `json:"runs"`
	// NotReady counts the partitions left out for lack of inputs; NotReadySample lists the first.
	NotReady       int             `json:"not_ready"`
	NotReadySample []partition.Key `json:"not_ready_sample,omitempty"`
	// NotDue counts those of NotReady that were waived, or whose window had not ended.
	NotDue int `json:"not_due,omitzero"`
	// Underway counts those left out because a run on the same inputs was open.
	Underway int              `json:"underway,omitzero"`
	Progress map[RunState]int `json:"progress,omitempty"`
}

func (b *Backfill) needsFormat2() bool { return b != nil && (b.Chain || b.Order == NewestFirst) }

// BackfillStart runs a trigger over past partitions.
type BackfillStart struct {
	Once
	BackfillSpec
}

// Kind implements [Request].
func (*BackfillStart) Kind() Kind { return KindBackfillStart }

// Validate implements [Request].
func (b *BackfillStart) Validate() error {
	spec := b.WithDefaults()
	switch {
	case !slices.Contains([]string{OnlyMissing, OnlyStale, OnlyFailed, OnlyAll}, spec.Only):
		return fmt.Errorf("only: %q is not missing, stale, failed or all", b.Only)
	case !slices.Contains([]Strategy{PerPartition, SingleRun, PerKey}, spec.Strategy):
		return fmt.Errorf("strategy: %q is not per_partition, single_run, per_key or a list of key names", b.Strategy)
	case !slices.Contains([]string{"", OldestFirst, NewestFirst}, spec.Order):
		return fmt.Errorf("order: %q is not oldest or newest", b.Order)
	case spec.Strategy == PerKey && len(spec.By) == 0:
		return errors.New(`strategy: per_key needs the names of keys in "by"`)
	case spec.Strategy != PerKey && len(spec.By) > 0:
		return fmt.Errorf("by: it goes with the strategy per_key, not %s", spec.Strategy)
	}
	if err := b.Where.Check(); err != nil {
		return fmt.Errorf("where: %w", err)
	}
	return firstError(partition.CheckName("trigger", b.Trigger), checkRange("concurrency", b.Concurrency, 1, MaxConcurrency))
}

// BackfillCancel cancels a backfill's open runs.
type BackfillCancel struct {
	Once
	Backfill string `json:"backfill"`
}

// Kind implements [Request].
func (*BackfillCancel) Kind() Kind { return KindBackfillCancel }

// Validate implements [Request].
func (b *BackfillCancel) Validate() error { return partition.CheckName("backfill", b.Backfill) }
