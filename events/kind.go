package events

import "slices"

// Kind is the stable name of a request or event type.
type Kind string

// The kinds. [kinds] describes each of them.
const (
	KindPublish          Kind = "publish"
	KindDeclare          Kind = "declare"
	KindDelete           Kind = "delete"
	KindWaive            Kind = "waive"
	KindUnwaive          Kind = "unwaive"
	KindArtifactRetire   Kind = "artifact.retire"
	KindArtifactRevive   Kind = "artifact.revive"
	KindKeysAdd          Kind = "keys.add"
	KindKeysRemove       Kind = "keys.remove"
	KindTriggerSet       Kind = "trigger.set"
	KindTriggerRemove    Kind = "trigger.remove"
	KindTriggerPause     Kind = "trigger.pause"
	KindTriggerResume    Kind = "trigger.resume"
	KindRunCreate        Kind = "run.create"
	KindRunClaim         Kind = "run.claim"
	KindRunHeartbeat     Kind = "run.heartbeat"
	KindRunFinish        Kind = "run.finish"
	KindRunHandover      Kind = "run.handover"
	KindRunRelease       Kind = "run.release"
	KindRunExpire        Kind = "run.expire"
	KindRunSupersede     Kind = "run.supersede"
	KindRunCancel        Kind = "run.cancel"
	KindRunRetry         Kind = "run.retry"
	KindBackfillStart    Kind = "backfill.start"
	KindBackfillPlan     Kind = "backfill.plan"
	KindBackfillCancel   Kind = "backfill.cancel"
	KindLate             Kind = "late"
	KindCaughtUp         Kind = "caught_up"
	KindTriggerTick      Kind = "trigger.tick"
	KindTimersCheckpoint Kind = "timers.checkpoint"
)

// Owner is the sort of thing in whose history an event is filed.
type Owner int

// The owners. An event names its own in Artifact, Set or Trigger; those of the ledger name none.
const (
	OwnerArtifact Owner = iota + 1
	OwnerSet
	OwnerTrigger
	OwnerLedger
)

// KindInfo is one row of the table of kinds.
type KindInfo struct {
	Kind Kind
	// Number stands for the kind in the index. It never changes and is never reused.
	Number uint8
	// Format is the lowest commit format that may hold the event, or 0 for a request that makes none.
	Format int
	Owner  Owner
	// Role is the least role that may send the request. It is empty for an event that only the ledger makes.
	Role Role

	parse func([]byte) (Request, error)
	// hasOutcome, if set, reports whether an event holds all that applying it needs.
	hasOutcome func(*Event) bool
}

// kinds is the one table of request and event types.
var kinds = []KindInfo{
	{KindPublish, 0, 1, OwnerArtifact, RoleWrite, parseAs[Publish], nil},
	{KindDeclare, 1, 1, OwnerArtifact, RoleWrite, parseAs[Declare], hasSchema},
	{KindDelete, 2, 1, OwnerArtifact, RoleAdmin, parseAs[Delete], hasRemoved},
	{KindKeysAdd, 3, 1, OwnerSet, RoleWrite, parseAs[KeysAdd], nil},
	{KindKeysRemove, 4, 1, OwnerSet, RoleWrite, parseAs[KeysRemove], nil},
	{KindTriggerSet, 5, 1, OwnerTrigger, RoleAdmin, parseAs[TriggerSet], hasDefinition},
	{KindTriggerRemove, 6, 1, OwnerTrigger, RoleAdmin, parseAs[TriggerRemove], hasDefinition},
	{KindTriggerPause, 7, 1, OwnerTrigger, RoleAdmin, parseAs[TriggerPause], hasDefinition},
	{KindTriggerResume, 8, 1, OwnerTrigger, RoleAdmin, parseAs[TriggerResume], hasDefinition},
	{KindRunCreate, 9, 1, OwnerTrigger, "", nil, hasRun},
	{KindRunClaim, 10, 1, OwnerTrigger, RoleWrite, parseAs[RunClaim], hasRun},
	{KindRunFinish, 11, 1, OwnerTrigger, RoleWrite, parseAs[RunFinish], hasRun},
	{KindRunExpire, 12, 1, OwnerTrigger, "", nil, hasRun},
	{KindRunSupersede, 13, 1, OwnerTrigger, "", nil, hasRun},
	{KindRunCancel, 14, 1, OwnerTrigger, RoleWrite, parseAs[RunCancel], hasRun},
	{KindRunRetry, 15, 1, OwnerTrigger, RoleWrite, parseAs[RunRetry], hasRun},
	{KindBackfillStart, 16, 1, OwnerTrigger, RoleAdmin, parseAs[BackfillStart], hasBackfill},
	{KindBackfillPlan, 17, 1, OwnerTrigger, "", nil, hasBackfill},
	{KindBackfillCancel, 18, 1, OwnerTrigger, RoleAdmin, parseAs[BackfillCancel], hasBackfill},
	{KindRunHeartbeat, 19, 0, OwnerTrigger, RoleWrite, parseAs[RunHeartbeat], nil},
	{KindWaive, 20, 2, OwnerArtifact, RoleWrite, parseAs[Waive], nil},
	{KindUnwaive, 21, 2, OwnerArtifact, RoleWrite, parseAs[Unwaive], nil},
	{KindArtifactRetire, 22, 2, OwnerArtifact, RoleAdmin, parseAs[ArtifactRetire], hasSchema},
	{KindArtifactRevive, 23, 2, OwnerArtifact, RoleAdmin, parseAs[ArtifactRevive], hasSchema},
	{KindRunHandover, 30, 2, OwnerTrigger, RoleWrite, parseAs[RunHandover], hasRun},
	{KindRunRelease, 31, 2, OwnerTrigger, RoleWrite, parseAs[RunRelease], hasRun},
	{KindLate, 40, 2, OwnerArtifact, "", nil, hasDeadline},
	{KindCaughtUp, 41, 2, OwnerArtifact, "", nil, hasDeadline},
	{KindTriggerTick, 42, 2, OwnerTrigger, "", nil, hasWindow},
	{KindTimersCheckpoint, 43, 2, OwnerLedger, "", nil, nil},
}

func hasSchema(e *Event) bool {
	return e.Schema != nil && !slices.ContainsFunc(e.Zones, ZoneRecord.lacksRules)
}
func hasRemoved(e *Event) bool    { return e.Removed != nil }
func hasDefinition(e *Event) bool { return e.Definition != nil }
func hasBackfill(e *Event) bool   { return e.Backfill != nil }
func hasRun(e *Event) bool        { return e.State != nil && slices.Contains(RunStates[:], e.State.State) }

// Info returns the kind's row, which is zero for an unknown kind.
func (k Kind) Info() KindInfo {
	for i := range kinds {
		if kinds[i].Kind == k {
			return kinds[i]
		}
	}
	return KindInfo{}
}

// KindByNumber returns the row with a number, which is zero for an unknown number.
func KindByNumber(number uint8) KindInfo { return kindsByNumber[number] }

var kindsByNumber = func() (rows [256]KindInfo) {
	for _, row := range kinds {
		rows[row.Number] = row
	}
	return rows
}()

// EventKinds lists the kinds that a commit may hold, and RequestKinds those that a client may send.
var (
	EventKinds   = kindsWhere(func(row KindInfo) bool { return row.Format > 0 })
	RequestKinds = kindsWhere(func(row KindInfo) bool { return row.parse != nil })
)

func kindsWhere(wanted func(KindInfo) bool) (found []Kind) {
	for _, row := range kinds {
		if wanted(row) {
			found = append(found, row.Kind)
		}
	}
	return found
}
