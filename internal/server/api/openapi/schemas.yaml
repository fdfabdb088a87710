# What the Go types cannot say of their JSON, by the type's name. openapi_schemas.go derives the rest,
# so a new member needs nothing here.

# Types that write or read their own JSON.
Key: {type: object, additionalProperties: &text {type: string}}
Value:
  description: What a producer writes for one key.
  anyOf:
    - *text
    - {type: number}
    - {type: boolean}
    - {type: object, required: [string], properties: {string: *text}}
    - {type: object, required: [time, granularity], properties: {time: *text, granularity: {type: string, enum: [hour, day, week, month]}}}
Spec:
  oneOf:
    - {type: string, enum: [string, hour, day, week, month]}
    - $ref: "#/components/schemas/DimensionSpec"
Constraint:
  description: A value, a list of values, or an inclusive range.
  anyOf: [*text, &textList {type: array, items: *text}, {type: object, properties: {from: *text, to: *text}}]
KeyRef:
  description: A value of the one key, or a selection.
  anyOf: [*text, {type: number}, {type: object, additionalProperties: {$ref: "#/components/schemas/Constraint"}}]
ZoneRules: {type: string, format: byte, description: "The offsets of a time zone, packed."}
Member:
  description: A key of a set or a static list. Without dates it is always expected.
  anyOf:
    - *text
    - {type: number}
    - {type: boolean}
    - type: object
      required: [key]
      properties: {key: *text, from: *text, until: *text, optional: {type: boolean}, spans: {type: array, items: {$ref: "#/components/schemas/Span"}}}
Strategy: {oneOf: [*text, *textList], description: "per_partition, single_run, or per_key with by; or the list of those keys."}

# Texts with a fixed choice.
Status: {type: string, enum: [landed, flagged, applied, unchanged, rejected]}
RunState: {type: string, enum: [waiting, running, succeeded, failed, superseded, cancelled]}
OnRepublish: {type: string, enum: [latest, each, ignore]}
"On": {type: string, enum: [landed, late, ended]}
WaitUntil: {type: string, enum: [due]}
PartitionState: {type: string, enum: [landed, stale, waived, missing, late, not_due]}
CauseReason: {type: string, enum: [late, missing, not_due, run_failed, running, queued, no_worker, paused, no_output, needs_backfill, input_changed, revision]}
ConcernKind: {type: string, enum: [late, failed, no_worker, broken, no_output, flagged]}
Role: {type: string, enum: [read, write, admin, server]}
ChangeKind: {type: string, enum: [added, replaced, removed, schema, keys.added, keys.removed]}
MappingKind: {type: string, enum: [identity, all, static, time_window, overlap, specific, for_keys, subset, multi, multi_to_single]}

# Additions to derived schemas.
Window: {description: "From start up to, but not including, end."}
DimensionSpec:
  properties:
    kind: {enum: [string, static, dynamic, hour, day, week, month, cron, interval]}
    keys: {items: {$ref: "#/components/schemas/Member"}}
Publish:
  properties:
    artifact: {pattern: "^[A-Za-z0-9][A-Za-z0-9._-]*$", maxLength: 255}
    version: {description: A ULID by default. The same version sent again has no second effect.}
    strict: {description: Reject what would be flagged.}
    quiet: {description: Fire no trigger.}
    if_latest: {description: "The version that must be the partition's latest, or empty where it must have none. Otherwise the answer is 412."}
Declare: {properties: {amend: {description: Let the allowed values change.}}}
KeysAdd:
  properties:
    from: {description: 'The time from which the keys are expected, or "always".'}
    members: {description: "In place of keys and from: each key gets exactly these spans."}
KeysRemove: {properties: {from: {description: 'The time from which the keys are not expected or read, or "always". By default, the end of their last live window.'}}}
TriggerSet: {required: [trigger]}
BackfillStart: &backfill {properties: {only: {enum: [missing, stale, failed, all]}, order: {enum: [oldest, newest]}}}
BackfillSpec: *backfill
CloudEvent:
  description: Its source and id name a request that has no version or id of its own.
  additionalProperties: true
  properties: {specversion: {enum: ["1.0"]}, data: {$ref: "#/components/schemas/Request"}}
Verdict: {properties: {code: {description: The HTTP status of a rejection.}}}
Rejection: {description: A problem document that is also the verdict.}
Version: {properties: {windows: {description: In place of window where there are several time keys.}}}
Event: {required: [type, position, time, actor]}
Coverage: {properties: {cells: {description: "By row, then column."}}}
Backfill:
  properties:
    state: {enum: [planning, running, done, cancelled, failed]}
    progress: {description: Runs by state.}
AccessToken: {properties: {secret: {description: Shown once. A request that brings its own can safely be sent twice.}}}
pathAnswer: {properties: {code: {description: The HTTP status.}, body: {type: object, additionalProperties: true}}}
