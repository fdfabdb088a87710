package events

import (
	"errors"
	"time"

	"github.com/partledger/partledger/partition"
)

// RunState is where a run stands.
type RunState string

// The states. Only the first two are open.
const (
	Waiting    RunState = "waiting"
	Running    RunState = "running"
	Succeeded  RunState = "succeeded"
	Failed     RunState = "failed"
	Superseded RunState = "superseded"
	Cancelled  RunState = "cancelled"
)

// RunStates lists the states. The index stores a state as its place here.
var RunStates = [...]RunState{Waiting, Running, Succeeded, Failed, Superseded, Cancelled}

// Open reports whether a run in this state has yet to end.
func (s RunState) Open() bool { return s == Waiting || s == Running }

// Run is one piece of downstream work. It executes at least once, under one id.
type Run struct {
	ID      string   `json:"id"`
	Trigger string   `json:"trigger"`
	State   RunState `json:"state"`
	Attempt int      `json:"attempt"`
	// Attempts is the number of the last attempt allowed. A retry raises it.
	Attempts int `json:"attempts,omitzero"`
	// Cause, Position and Time are the type, position and time of the event
	// that caused the run. Inputs are pinned as of it.
	Cause    Kind      `json:"cause,omitzero"`
	Position uint64    `json:"position"`
	Time     time.Time `json:"time,omitzero"`
	// CausePosition is set where a chain's run had Position and Time moved to its first claim.
	CausePosition uint64 `json:"cause_position,omitzero"`
	// Revision is the trigger's at Position.
	Revision string `json:"revision,omitzero"`
	// Depth counts the runs of this partition that have led to this one, each causing the next.
	Depth int `json:"depth,omitzero"`
	// Created is the position of the run's first event.
	Created    uint64           `json:"created,omitzero"`
	Output     string           `json:"output,omitzero"`
	Partitions []partition.Key  `json:"partitions"`
	Window     partition.Window `json:"window,omitzero"`
	// Inputs are read from the index when a run is asked for; the log holds none.
	Inputs   []RunInput `json:"inputs,omitzero"`
	Backfill string     `json:"backfill,omitzero"`
	// Chain is set where the output reads itself. Such runs start from the oldest window.
	Chain bool `json:"chain,omitzero"`
	// LateCount is how many partitions were late, in a run on lateness. Partitions has as many of them as a run can hold.
	LateCount int64 `json:"late_count,omitzero"`
	// Missed is set where the next window had ended too when this one's end was logged. Such a run starts after the others.
	Missed bool `json:"missed,omitzero"`
	// ChainStep is set in a chain's backfill. The run waits for
	// those of lower steps, and reads the versions that are the latest at its first claim.
	ChainStep int `json:"chain_step,omitzero"`
	// Claimed is the position at which the last attempt began.
	Claimed uint64 `json:"claimed,omitzero"`
	// Released is set while the run waits after its attempt gave it back. The next claim has the same number.
	Released bool `json:"released,omitzero"`
	// Handover is the last handing over of an attempt, and URL links to that job.
	Handover *Handover `json:"handover,omitzero"`
	URL      string    `json:"url,omitzero"`
	// NoOutput is set on a run that succeeded before anything of its output had landed.
	NoOutput bool `json:"no_output,omitzero"`
	// LeaseSeconds is how long an attempt may go without a heartbeat.
	LeaseSeconds float64 `json:"lease_seconds,omitzero"`
	// NotBefore is when the run's delay ends, or the backoff after a failed attempt.
	NotBefore time.Time `json:"not_before,omitzero"`
	// DelayedSince is the time of the first cause, where this run has superseded others during their delay.
	DelayedSince time.Time `json:"delayed_since,omitzero"`
	// Error is why the last attempt failed, or why the run ended without one.
	Error string `json:"error,omitzero"`
	// ErrorLine is the line of Error that says what went wrong. Reads of runs add it; the log holds none.
	ErrorLine string    `json:"error_line,omitzero"`
	Updated   time.Time `json:"updated,omitzero"`
	// Mended is set on a failed run that needs nobody any more. Reads of runs add it; the log holds none.
	Mended bool `json:"mended,omitzero"`
}

func (r *Run) needsFormat2() bool {
	return r != nil && (r.ChainStep > 0 || r.CausePosition > 0 || r.Handover != nil || r.Released || r.Missed)
}

// RunInput is the versions of one input that a run reads. Next continues them
// at /v1/runs/{id}/inputs?cursor=.
type RunInput struct {
	Artifact string    `json:"artifact"`
	Versions []Version `json:"versions"`
	// Waived lists the first of the partitions that the run would read if they were not waived, and WaivedCount counts them all.
	Waived      []partition.Key `json:"waived,omitzero"`
	WaivedCount int             `json:"waived_count,omitzero"`
	// Missing lists the first of the late partitions that the run has stopped waiting for, and MissingCount counts them all.
	Missing      []partition.Key `json:"missing,omitzero"`
	MissingCount int             `json:"missing_count,omitzero"`
	Next         string          `json:"next,omitzero"`
}

// RunClaim starts the next waiting run of a trigger, if there is one.
type RunClaim struct{ TriggerRef }

// Kind implements [Request].
func (*RunClaim) Kind() Kind { return KindRunClaim }

// RunRef is the body of a request about one run.
type RunRef struct {
	Once
	Run string `json:"run"`
}

// Validate implements [Request].
func (r *RunRef) Validate() error { return partition.CheckName("run", r.Run) }

// AttemptRef is the body of a request from one attempt of a run.
type AttemptRef struct {
	RunRef
	Attempt int `json:"attempt"`
}

// Validate implements [Request].
func (a *AttemptRef) Validate() error {
	if a.Attempt < 1 {
		return errors.New("attempt is required, and counts from 1")
	}
	return a.RunRef.Validate()
}

// RunHeartbeat extends an attempt's lease.
type RunHeartbeat struct{ AttemptRef }

// RunFinish reports an attempt's result.
type RunFinish struct {
	RunRef
	// Attempt defaults to the current one.
	Attempt int    `json:"attempt,omitzero"`
	OK      *bool  `json:"ok"` // required, so that forgetting it never repeats work that succeeded
	Error   string `json:"error,omitzero"`
}

// Validate implements [Request].
func (f *RunFinish) Validate() error {
	if f.OK == nil {
		return errors.New("ok is required: true if the attempt succeeded, false if it failed")
	}
	if f.Attempt < 0 {
		return errors.New("attempt counts from 1; leave it out to mean the current one")
	}
	return f.RunRef.Validate()
}

// RunCancel ends an open run.
type RunCancel struct{ RunRef }

// RunRetry puts a failed or cancelled run back to waiting.
type RunRetry struct{ RunRef }

// Kind implements [Request].
func (*RunHeartbeat) Kind() Kind { return KindRunHeartbeat }

// Kind implements [Request].
func (*RunFinish) Kind() Kind { return KindRunFinish }

// Kind implements [Request].
func (*RunCancel) Kind() Kind { return KindRunCancel }

// Kind implements [Request].
func (*RunRetry) Kind() Kind { return KindRunRetry }
