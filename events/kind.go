package events

// Kind is the stable name of a request or event type.
type Kind string

// Kinds that are both a request and the event that it makes.
const (
	KindPublish        Kind = "publish"
	KindDeclare        Kind = "declare"
	KindDelete         Kind = "delete"
	KindKeysAdd        Kind = "keys.add"
	KindKeysRemove     Kind = "keys.remove"
	KindTriggerSet     Kind = "trigger.set"
	KindTriggerRemove  Kind = "trigger.remove"
	KindTriggerPause   Kind = "trigger.pause"
	KindTriggerResume  Kind = "trigger.resume"
	KindRunClaim       Kind = "run.claim"
	KindRunFinish      Kind = "run.finish"
	KindRunCancel      Kind = "run.cancel"
	KindRunRetry       Kind = "run.retry"
	KindBackfillStart  Kind = "backfill.start"
	KindBackfillCancel Kind = "backfill.cancel"
)

// Kinds of event that the ledger makes by itself.
const (
	KindRunCreate    Kind = "run.create"
	KindRunExpire    Kind = "run.expire"
	KindRunSupersede Kind = "run.supersede"
	KindBackfillPlan Kind = "backfill.plan"
)

// KindRunHeartbeat is a request that makes no event.
const KindRunHeartbeat Kind = "run.heartbeat"

// EventKinds lists every kind that a commit of this format may hold.
var EventKinds = []Kind{
	KindPublish, KindDeclare, KindDelete, KindKeysAdd, KindKeysRemove,
	KindTriggerSet, KindTriggerRemove, KindTriggerPause, KindTriggerResume,
	KindRunCreate, KindRunClaim, KindRunFinish, KindRunExpire, KindRunSupersede, KindRunCancel, KindRunRetry,
	KindBackfillStart, KindBackfillPlan, KindBackfillCancel,
}
