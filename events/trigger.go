package events

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/partledger/partledger/partition"
)

// OnRepublish says what a new cause does to a partition that has run before.
type OnRepublish string

// The choices. A trigger with an output defaults to RunLatest, one without to RunEach.
const (
	RunLatest       OnRepublish = "latest" // run again, superseding a run not yet started
	RunEach         OnRepublish = "each"   // run once for every cause
	IgnoreRepublish OnRepublish = "ignore"
)

// On says what sort of thing causes a trigger's runs.
type On string

// The choices. The ledger holds the default, OnLanded, as "".
const (
	OnLanded On = "landed" // the inputs of a partition have landed
	OnLate   On = "late"   // a deadline of the one input has passed with something missing
	OnEnded  On = "ended"  // a window of the output has ended
)

// WaitUntil says how long a required input holds a run up. The default is until all of it has landed.
type WaitUntil string

// UntilDue stops waiting for the partitions that are late.
const UntilDue WaitUntil = "due"

// Input is one artifact that a trigger reads.
type Input struct {
	Artifact  string              `json:"artifact"`
	Where     partition.Selection `json:"where,omitempty"`
	Mapping   *partition.Mapping  `json:"mapping,omitzero"`
	Optional  bool                `json:"optional,omitzero"`
	WaitUntil WaitUntil           `json:"wait_until,omitzero"`
}

// TriggerSpec is what a user says of a trigger.
type TriggerSpec struct {
	Name        string      `json:"trigger"`
	On          On          `json:"on,omitzero"`
	Output      string      `json:"output,omitzero"`
	Inputs      []Input     `json:"inputs"`
	OnRepublish OnRepublish `json:"on_republish,omitzero"`
	// Attempts is how often a run is tried before it has failed (default 3).
	Attempts int `json:"attempts,omitzero"`
	// Concurrency is how many runs go at once (default 4).
	Concurrency int `json:"concurrency,omitzero"`
	// LeaseSeconds is how long a run may go without a heartbeat (default 30).
	LeaseSeconds float64 `json:"lease_seconds,omitzero"`
	// BackoffSeconds is the wait before a second attempt; it doubles with each (default 1).
	BackoffSeconds float64 `json:"backoff_seconds,omitzero"`
	// DelaySeconds is how long a run waits after its cause, so that a burst of causes makes one execution.
	DelaySeconds float64 `json:"delay_seconds,omitzero"`
	// Revision names the job's code. An output that was built under another is stale.
	Revision string `json:"revision,omitzero"`
}

// Reads reports whether an artifact is one of the trigger's inputs.
func (t *TriggerSpec) Reads(artifact string) bool {
	return slices.ContainsFunc(t.Inputs, func(input Input) bool { return input.Artifact == artifact })
}

// ReadsItself reports whether the trigger is a chain: one whose output reads its own earlier windows.
func (t *TriggerSpec) ReadsItself() bool { return t.Reads(t.Output) }

// Trigger is a trigger as the ledger holds it, defaults filled in.
type Trigger struct {
	TriggerSpec
	Paused bool `json:"paused"`
	// Position is where it was last set. It sees the events after that.
	Position uint64 `json:"position"`
	// Created is where it was first set, or set again after a removal.
	Created uint64 `json:"created"`
	// NumericRanges is set where whole numbers sort as numbers in the ranges of its inputs,
	// and that makes a difference. A trigger from before they did goes on comparing bytes.
	NumericRanges bool `json:"numeric_ranges,omitzero"`
	// EndedSince is set on a trigger on ended windows: it runs those that end after this time.
	EndedSince time.Time `json:"ended_since,omitzero"`
}

func (t *Trigger) needsFormat2() bool {
	return t != nil && (t.NumericRanges || t.Revision != "" || t.DelaySeconds > 0 || t.On != "" ||
		slices.ContainsFunc(t.Inputs, func(input Input) bool { return input.WaitUntil != "" }))
}

// TriggerSet creates or replaces a trigger.
type TriggerSet struct {
	Once
	TriggerSpec
}

// Kind implements [Request].
func (*TriggerSet) Kind() Kind { return KindTriggerSet }

// Validate implements [Request].
func (t *TriggerSet) Validate() error {
	if err := firstError(partition.CheckName("trigger", t.Name), checkOptionalName("output", t.Output), t.checkOn()); err != nil {
		return err
	}
	switch {
	case len(t.Inputs) > MaxTriggerInputs:
		return fmt.Errorf("inputs: %d is past the limit of %d", len(t.Inputs), MaxTriggerInputs)
	case len(t.Revision) > MaxRevisionBytes:
		return fmt.Errorf("revision: it is past the limit of %s", FormatBytes(MaxRevisionBytes))
	case t.Output == "" && len(t.Inputs) != 1:
		return fmt.Errorf("inputs: a trigger without an output has one input, not %d; name its output to join several, or to have none", len(t.Inputs))
	case t.Output == "" && (t.Inputs[0].Mapping != nil || t.Inputs[0].Optional || t.Inputs[0].WaitUntil != ""):
		return errors.New("inputs[0]: mapping, optional and wait_until need an output")
	}
	for i, input := range t.Inputs {
		if err := input.check(); err != nil {
			return fmt.Errorf("inputs[%d]: %w", i, err)
		}
	}
	switch t.OnRepublish {
	case "", RunLatest, RunEach, IgnoreRepublish:
	default:
		return fmt.Errorf("on_republish: %q is not latest, each or ignore", t.OnRepublish)
	}
	return firstError(
		checkRange("attempts", t.Attempts, 1, MaxAttempts),
		checkRange("concurrency", t.Concurrency, 1, MaxConcurrency),
		checkRange("lease_seconds", t.LeaseSeconds, MinLeaseSeconds, MaxWaitSeconds),
		checkRange("backoff_seconds", t.BackoffSeconds, 0.001, MaxWaitSeconds),
		checkRange("delay_seconds", t.DelaySeconds, 0.001, MaxWaitSeconds),
	)
}

func (t *TriggerSpec) checkOn() error {
	switch t.On {
	case "", OnLanded:
	case OnLate:
		if t.Output != "" || len(t.Inputs) != 1 {
			return errors.New("on: late takes one input and no output")
		}
		if cmp.Or(t.OnRepublish, RunEach) != RunEach || t.DelaySeconds > 0 {
			return errors.New("on: late runs once for each missed deadline, so it takes no on_republish or delay_seconds")
		}
	case OnEnded:
		if t.Output == "" || len(t.Inputs) > 0 {
			return errors.New("on: ended takes an output and no inputs")
		}
	default:
		return fmt.Errorf("on: %q is not landed, late or ended", t.On)
	}
	return nil
}

func (i Input) check() error {
	if i.WaitUntil != "" && i.WaitUntil != UntilDue {
		return fmt.Errorf(`wait_until: %q is not "due"; leave it out to wait until everything has landed`, i.WaitUntil)
	}
	if i.WaitUntil != "" && i.Optional {
		return errors.New("wait_until: an optional input is never waited for")
	}
	if err := partition.CheckName("artifact", i.Artifact); err != nil {
		return err
	}
	if err := i.Where.Check(); err != nil {
		return fmt.Errorf("where: %w", err)
	}
	return nil
}

// checkRange takes zero for "the default".
func checkRange[N int | float64](field string, n, least, most N) error {
	if n == 0 || least <= n && n <= most {
		return nil
	}
	return fmt.Errorf("%s: %v is not between %v and the limit of %v", field, n, least, most)
}

// TriggerRef is the body of a request about one trigger.
type TriggerRef struct {
	Once
	Trigger string `json:"trigger"`
}

// Validate implements [Request].
func (t *TriggerRef) Validate() error { return partition.CheckName("trigger", t.Trigger) }

// TriggerRemove removes a trigger and cancels its open runs.
type TriggerRemove struct{ TriggerRef }

// TriggerPause keeps a trigger's runs waiting.
type TriggerPause struct{ TriggerRef }

// TriggerResume lets a paused trigger's runs start.
type TriggerResume struct{ TriggerRef }

// Kind implements [Request].
func (*TriggerRemove) Kind() Kind { return KindTriggerRemove }

// Kind implements [Request].
func (*TriggerPause) Kind() Kind { return KindTriggerPause }

// Kind implements [Request].
func (*TriggerResume) Kind() Kind { return KindTriggerResume }

// WithDefaults returns the spec as the ledger would hold it.
func (t TriggerSpec) WithDefaults() TriggerSpec {
	if t.On == OnLanded {
		t.On = ""
	}
	if t.Output == "" {
		t.OnRepublish = cmp.Or(t.OnRepublish, RunEach)
	}
	t.OnRepublish = cmp.Or(t.OnRepublish, RunLatest)
	t.Attempts, t.Concurrency = cmp.Or(t.Attempts, 3), cmp.Or(t.Concurrency, 4)
	t.LeaseSeconds, t.BackoffSeconds = cmp.Or(t.LeaseSeconds, 30), cmp.Or(t.BackoffSeconds, 1)
	return t
}
