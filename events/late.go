package events

import (
	"time"

	"github.com/partledger/partledger/partition"
)

// Deadline is what a late or caught_up event says of its window.
type Deadline struct {
	Due time.Time `json:"due"`
	// Count is how many partitions were missing when the deadline passed.
	Count int64 `json:"count"`
	// Several deadlines of an artifact may be logged together, as after an outage. All but the
	// last then have More, and the last has From, the start of the first one's window.
	More bool      `json:"more,omitzero"`
	From time.Time `json:"from,omitzero"`
}

// Lateness is a late or caught_up event as the feed has it. Partitions has only the key with the due.
type Lateness struct {
	Artifact string `json:"artifact"`
	LateSlot
	Count int64 `json:"count"`
}

// Lateness is what a late or caught_up event says.
func (e *Event) Lateness() Lateness {
	return Lateness{e.Artifact, LateSlot{Slot{e.Partitions, e.Window}, e.Deadline.Due}, e.Deadline.Count}
}

// LateSlot is a partition that is missing and past due.
type LateSlot struct {
	Slot
	Due time.Time `json:"due"`
}

func hasDeadline(e *Event) bool { return e.Deadline != nil && len(e.Partitions) == 1 }
func hasWindow(e *Event) bool   { return !e.Window.IsZero() }

// PartitionState is where one partition stands.
type PartitionState string

// The states. A partition is not due until its windows have ended, and then missing until its deadline.
const (
	StateLanded  PartitionState = "landed"
	StateStale   PartitionState = "stale"
	StateWaived  PartitionState = "waived"
	StateMissing PartitionState = "missing"
	StateLate    PartitionState = "late"
	StateNotDue  PartitionState = "not_due"
)

// CauseReason says what is the matter at a [RootCause].
type CauseReason string

// The reasons. The first three are the state of a partition that nothing can build, and the last two explain a stale one.
const (
	ReasonLate          CauseReason = "late"
	ReasonMissing       CauseReason = "missing"
	ReasonNotDue        CauseReason = "not_due"
	ReasonRunFailed     CauseReason = "run_failed"
	ReasonRunning       CauseReason = "running"
	ReasonQueued        CauseReason = "queued"
	ReasonNoWorker      CauseReason = "no_worker"
	ReasonPaused        CauseReason = "paused"
	ReasonNoOutput      CauseReason = "no_output"
	ReasonNeedsBackfill CauseReason = "needs_backfill"
	ReasonInputChanged  CauseReason = "input_changed"
	ReasonRevision      CauseReason = "revision"
)

// Why is the state of one partition, with the root causes of its being absent or stale.
type Why struct {
	Artifact   string         `json:"artifact"`
	Partitions partition.Key  `json:"partitions"`
	State      PartitionState `json:"state"`
	Due        time.Time      `json:"due,omitzero"`
	Causes     []RootCause    `json:"causes"`
	// Truncated is set where there may be more causes: past the limit, or beyond the caller's prefixes.
	Truncated bool `json:"truncated,omitzero"`
}

// RootCause is a partition at which a search upstream has ended.
type RootCause struct {
	Artifact   string        `json:"artifact"`
	Partitions partition.Key `json:"partitions"`
	Reason     CauseReason   `json:"reason"`
	Due        time.Time     `json:"due,omitzero"`
	Trigger    string        `json:"trigger,omitzero"`
	Run        string        `json:"run,omitzero"`
	// Error is one line; the run has the whole text.
	Error string `json:"error,omitzero"`
	// Read and Latest are the versions of a changed input, or the trigger's revisions. Either may be absent.
	Read   string `json:"read,omitzero"`
	Latest string `json:"latest,omitzero"`
}

// ConcernKind is a sort of [Concern].
type ConcernKind string

// The sorts.
const (
	ConcernLate     ConcernKind = "late"
	ConcernFailed   ConcernKind = "failed"
	ConcernNoWorker ConcernKind = "no_worker"
	ConcernBroken   ConcernKind = "broken"
	ConcernNoOutput ConcernKind = "no_output"
	ConcernFlagged  ConcernKind = "flagged"
)

// Concern is one item of the ledger's status: something that needs a person.
type Concern struct {
	Kind     ConcernKind `json:"kind"`
	Artifact string      `json:"artifact,omitzero"`
	Trigger  string      `json:"trigger,omitzero"`
	Owner    string      `json:"owner,omitzero"`
	// Count is of partitions, runs or versions, and Since is when the oldest of them became a concern.
	Count int64     `json:"count"`
	Since time.Time `json:"since"`
	// Detail names the oldest of them, or says what is broken.
	Detail string `json:"detail,omitzero"`
}
