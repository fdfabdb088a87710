# The end of /openapi.json, after the paths.
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed once the ledger has a token.}

  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    key: {name: key, in: path, required: true, schema: {type: string}}
    set: {name: set, in: path, required: true, schema: {type: string}}
    digest: {name: digest, in: path, required: true, schema: {type: string}}
    view: {name: view, in: path, required: true, schema: {type: string, enum: [latest, schemas]}}
    selection:
      name: selection
      in: query
      description: Sent as p.KEY=value (repeatable), from.KEY=first and to.KEY=last. A key that is left out takes all.
      style: form
      explode: true
      schema: {type: object, additionalProperties: {type: string}}
      example: {p.region: us, from.date: "2026-08-01"}
    as_of: {name: as_of, in: query, schema: {type: string}, description: "A position or an RFC 3339 time, not in the future."}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
    cursor: {name: cursor, in: query, schema: {type: string}, description: The next of the page before.}
    order: {name: order, in: query, schema: {type: string, enum: [asc, desc]}}
    dry_run: {name: dry_run, in: query, schema: {type: boolean}, description: "Only judge, and change nothing."}
    deleted: {name: deleted, in: query, schema: {type: boolean}, description: Show deleted versions too.}
    artifact: {name: artifact, in: query, schema: {type: string}, description: Only this artifact. A selection needs it.}
    trigger: {name: trigger, in: query, schema: {type: string}, description: Only this trigger.}
    actor: {name: actor, in: query, schema: {type: string}, description: "Only this sender, such as http:loader."}
    type: {name: type, in: query, schema: {type: array, items: {type: string}}, description: Only these types of event.}
    after: {name: after, in: query, schema: {type: integer}, description: Only what came after this position.}
    since: {name: since, in: query, schema: {type: string}, description: Only events from this time on.}

  requestBodies:
    Request:
      required: true
      description: With the headers ce-specversion, ce-id, ce-source and ce-type, it is a CloudEvent in binary mode.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Request"}}
        application/cloudevents+json: {schema: {$ref: "#/components/schemas/CloudEvent"}}
    Batch:
      required: true
      content:
        application/json: {schema: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Request"}}}
        application/x-ndjson: {schema: {type: string, description: One request a line.}}
    Heartbeat:
      required: true
      content: {application/json: {schema: {type: object, required: [attempt], properties: {attempt: {type: integer}}}}}
    Finish:
      required: true
      content:
        application/json:
          schema: {type: object, required: [attempt, ok], properties: {attempt: {type: integer}, ok: {type: boolean}, error: {type: string}}}
    BackfillSpec: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/BackfillSpec"}}}}
    Restore: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Restore"}}}}
    Token: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
    Bytes: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}

  responses:
    Problem:
      description: A refusal or a failure. 429 and 503 carry Retry-After; after a 503 a write may have landed.
      content: {application/problem+json: {schema: {oneOf: [$ref: "#/components/schemas/Problem", $ref: "#/components/schemas/Rejection"]}}}
    Nothing: {description: No content}
    Bytes: {description: A stream of bytes, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
    Text: {description: Plain text, content: {text/plain: {schema: {type: string}}}}
    Document: {description: An OpenAPI document, content: {application/json: {schema: {type: object}}}}
    Health: {description: All is well, content: {application/json: {schema: {type: object, properties: {status: {type: string}}}}}}
    EventStream: {description: Each message has a position as its id and an Event as its data, content: {text/event-stream: {schema: {type: string}}}}
    Verdict: {description: "What became of the request", content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
    EventPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/EventPage"}}}}
    VerdictPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/VerdictPage"}}}}
    Head: {description: "The end of the log at that moment", content: {application/json: {schema: {$ref: "#/components/schemas/Head"}}}}
    ChangePage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/ChangePage"}}}}
    TextPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/TextPage"}}}}
    Schema: {description: "The keys", content: {application/json: {schema: {$ref: "#/components/schemas/Schema"}}}}
    Version: {description: "A version", content: {application/json: {schema: {$ref: "#/components/schemas/Version"}}}}
    VersionPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/VersionPage"}}}}
    Lineage: {description: "Versions upstream and downstream", content: {application/json: {schema: {$ref: "#/components/schemas/Lineage"}}}}
    SlotPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/SlotPage"}}}}
    Coverage: {description: "The counts", content: {application/json: {schema: {$ref: "#/components/schemas/Coverage"}}}}
    SetKey: {description: "A member of the set", content: {application/json: {schema: {$ref: "#/components/schemas/SetKey"}}}}
    TriggerPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/TriggerPage"}}}}
    Trigger: {description: "A trigger", content: {application/json: {schema: {$ref: "#/components/schemas/Trigger"}}}}
    Explanation: {description: "The inputs and runs", content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
    Run: {description: "A run", content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
    RunPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
    Backfill: {description: "A backfill", content: {application/json: {schema: {$ref: "#/components/schemas/Backfill"}}}}
    BackfillPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/BackfillPage"}}}}
    File: {description: "The stored file", content: {application/json: {schema: {$ref: "#/components/schemas/File"}}}}
    Reclaimed: {description: "What was removed", content: {application/json: {schema: {$ref: "#/components/schemas/Reclaimed"}}}}
    Restore: {description: "The head and the target", content: {application/json: {schema: {$ref: "#/components/schemas/Restore"}}}}
    TokenPage: {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/TokenPage"}}}}
    Token: {description: "The token, with its secret", content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}

  schemas:
    Name: &name {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]*$", maxLength: 255}
    Key: &texts {type: object, additionalProperties: &text {type: string}}
    Window:
      type: object
      description: From start up to, but not including, end.
      required: [start, end]
      properties: {start: &time {type: string, format: date-time}, end: *time}
    Ref: {type: object, required: [artifact, version], properties: {artifact: *name, version: *name}}
    Head:
      type: object
      required: [position]
      properties: {ledger: *text, position: &count {type: integer, format: int64}, hash: *text, time: *time, commits: *count, cursor: *count}

    Value:
      description: What a producer writes for one key.
      anyOf:
        - *text
        - {type: number}
        - &flag {type: boolean}
        - {type: object, required: [string], properties: {string: *text}}
        - {type: object, required: [time, granularity], properties: {time: *text, granularity: {type: string, enum: [hour, day, week, month]}}}
    Dimension:
      oneOf:
        - {type: string, enum: [string, hour, day, week, month]}
        - $ref: "#/components/schemas/DimensionSpec"
    DimensionSpec:
      type: object
      required: [kind]
      properties:
        kind: {type: string, enum: [string, static, dynamic, hour, day, week, month, cron, interval]}
        keys: &textList {type: array, items: *text}
        set: *name
        cron: *text
        seconds: {type: number}
        start: *text
        end: *text
        format: *text
        timezone: *text
        skip: *textList
    Selection:
      type: object
      description: For each key a value, a list of values, or an inclusive range.
      additionalProperties: {anyOf: [*text, *textList, {type: object, properties: {from: *text, to: *text}}]}
    Mapping:
      type: object
      required: [kind]
      properties:
        kind: {type: string, enum: [identity, all, static, time_window, overlap, specific, for_keys, subset, multi, multi_to_single]}
        map: *texts
        offset: *count
        from: *count
        to: *count
        keys: {type: array, items: {}}
        selectors: {type: array, items: {type: object}}
        dimensions: {type: object, additionalProperties: {type: object, properties: {downstream: *text, mapping: &mapping {$ref: "#/components/schemas/Mapping"}}}}
        dimension: *text
        mapping: *mapping
    Input:
      type: object
      required: [artifact]
      properties: {artifact: *name, where: &selection {$ref: "#/components/schemas/Selection"}, mapping: *mapping, optional: *flag}

    Request:
      oneOf:
        - $ref: "#/components/schemas/Publish"
        - $ref: "#/components/schemas/Declare"
        - $ref: "#/components/schemas/Delete"
        - $ref: "#/components/schemas/KeysChange"
        - $ref: "#/components/schemas/TriggerSet"
        - $ref: "#/components/schemas/TriggerChange"
        - $ref: "#/components/schemas/RunChange"
        - $ref: "#/components/schemas/BackfillStart"
        - $ref: "#/components/schemas/BackfillCancel"
    Publish:
      type: object
      required: [type, artifact]
      properties:
        type: {type: string, enum: [publish]}
        artifact: *name
        partitions: {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
        version: {<<: *name, description: A ULID by default. The same version sent again has no second effect.}
        uri: *text
        digest: *text
        description: *text
        attrs: *texts
        parents: &refs {type: array, items: {$ref: "#/components/schemas/Ref"}}
        run: *name
        attempt: *count
        strict: {type: boolean, description: Reject what would be flagged.}
        quiet: {type: boolean, description: Fire no trigger.}
    Declare:
      type: object
      required: [type, artifact, keys]
      properties:
        type: {type: string, enum: [declare]}
        id: &once {<<: *name, description: The same id sent again has no second effect.}
        artifact: *name
        keys: &keys {type: object, additionalProperties: {$ref: "#/components/schemas/Dimension"}}
        amend: {type: boolean, description: Let the allowed values change.}
    Delete:
      type: object
      required: [type, artifact, version]
      properties: {type: {type: string, enum: [delete]}, id: *once, artifact: *name, version: *name, reason: *text}
    KeysChange:
      type: object
      required: [type, set, keys]
      properties:
        type: {type: string, enum: [keys.add, keys.remove]}
        id: *once
        set: *name
        keys: *textList
        from: {type: string, description: For keys.add. The time from which the keys are expected.}
    TriggerSet:
      type: object
      required: [type, trigger]
      properties:
        type: {type: string, enum: [trigger.set]}
        id: *once
        <<: &triggerSpec
          trigger: *name
          output: *name
          inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}
          on_republish: {type: string, enum: [latest, each, ignore]}
          attempts: *count
          concurrency: *count
          lease_seconds: {type: number}
          backoff_seconds: {type: number}
    TriggerChange:
      type: object
      required: [type, trigger]
      properties: {type: {type: string, enum: [trigger.remove, trigger.pause, trigger.resume, run.claim]}, id: *once, trigger: *name}
    RunChange:
      type: object
      required: [type, run]
      properties:
        type: {type: string, enum: [run.heartbeat, run.finish, run.cancel, run.retry]}
        id: *once
        run: *name
        attempt: {type: integer, description: For run.heartbeat and run.finish.}
        ok: {type: boolean, description: For run.finish.}
        error: {type: string, description: For run.finish.}
    BackfillSpec:
      type: object
      required: [trigger]
      properties: &backfillSpec
        id: *once
        trigger: *name
        where: *selection
        only: {type: string, enum: [missing, stale, failed, all]}
        strategy: {oneOf: [*text, *textList], description: "per_partition, single_run, or per_key with by; or the list of those keys."}
        by: *textList
        concurrency: *count
        dry_run: *flag
    BackfillStart:
      type: object
      required: [type, trigger]
      properties: {<<: *backfillSpec, type: {type: string, enum: [backfill.start]}}
    BackfillCancel:
      type: object
      required: [type, backfill]
      properties: {type: {type: string, enum: [backfill.cancel]}, id: *once, backfill: *name}
    CloudEvent:
      type: object
      description: Its source and id name a request that has no version or id of its own.
      required: [specversion, id, source, type]
      additionalProperties: true
      properties:
        specversion: {type: string, enum: ["1.0"]}
        id: *text
        source: *text
        type: *text
        data: {$ref: "#/components/schemas/Request"}
        data_base64: {type: string, format: byte}

    Verdict:
      type: object
      required: [status]
      properties: &verdict
        status: {type: string, enum: [landed, flagged, applied, unchanged, rejected]}
        position: *count
        time: *time
        artifact: *text
        version: *text
        partitions: &key {$ref: "#/components/schemas/Key"}
        flagged: *flag
        reason: *text
        code: {type: integer, description: The HTTP status of a rejection.}
        run: *text
        attempt: *count
        backfill: *text
    Problem: {type: object, required: [title, status, detail], properties: {title: *text, status: {type: integer}, detail: *text}}
    Rejection:
      type: object
      description: A problem document that is also the verdict.
      required: [status, code, reason, title, detail]
      properties: {<<: *verdict, title: *text, detail: *text}
    Version:
      type: object
      required: [artifact, version, partitions, position, time, actor, flagged]
      properties: &versionMembers
        artifact: *text
        version: *text
        partitions: *key
        window: &window {$ref: "#/components/schemas/Window"}
        windows: {type: array, items: *window, description: In place of window where there are several time keys.}
        uri: *text
        digest: *text
        attrs: *texts
        description: *text
        parents: *refs
        run: *text
        attempt: *count
        position: *count
        time: *time
        actor: *text
        flagged: *flag
        reason: *text
        deleted: {type: object, properties: {position: *count, time: *time, actor: *text, reason: *text}}
    Schema: {type: object, required: [keys, declared], properties: {keys: *keys, declared: *flag}}
    Event:
      type: object
      required: [type, position, time, actor]
      properties:
        <<: *versionMembers
        type: *text
        id: *text
        request_hash: *text
        quiet: *flag
        schema: &schema {$ref: "#/components/schemas/Schema"}
        displaces: *flag
        removed: &version {$ref: "#/components/schemas/Version"}
        was_latest: *flag
        restored: *version
        unfixes: *flag
        set: *text
        keys: *textList
        from: *time
        trigger: *text
        definition: {$ref: "#/components/schemas/Trigger"}
        state: &run {$ref: "#/components/schemas/Run"}
        backfill: {$ref: "#/components/schemas/Backfill"}
    Change:
      type: object
      required: [change, position, actor]
      properties:
        change: {type: string, enum: [added, replaced, removed, schema, keys.added, keys.removed]}
        position: *count
        actor: *text
        artifact: *text
        partitions: *key
        before: *version
        after: *version
        schema_before: *schema
        schema_after: *schema
        set: *text
        keys: *textList
    Lineage:
      type: object
      required: [upstream, downstream]
      properties:
        upstream: &versions {type: array, items: *version}
        downstream: *versions
        next: &next {type: string, description: Send it as cursor for more. The last page has none.}
    Slot: {type: object, required: [partitions], properties: {partitions: *key, window: *window}}
    SetKey: {type: object, required: [key], properties: {key: *text, from: *time}}
    Counts:
      type: object
      required: [defined, landed, missing]
      properties: &counts {defined: *count, landed: *count, missing: *count, stale: *count, running: *count, failed: *count}
    CoverageBand: {type: object, required: [label, from, to], properties: {<<: *counts, label: *text, from: *text, to: *text}}
    Coverage:
      type: object
      required: [defined, landed, missing, columns, rows, cells]
      properties:
        <<: *counts
        time_key: *text
        bucket: *text
        by: *text
        columns: &bands {type: array, items: {$ref: "#/components/schemas/CoverageBand"}}
        rows: *bands
        cells: {type: array, description: "By row, then column.", items: {type: array, items: {$ref: "#/components/schemas/Counts"}}}
    Trigger:
      type: object
      required: [trigger, inputs, paused, position]
      properties: {<<: *triggerSpec, paused: *flag, position: *count, created: *count}
    Run:
      type: object
      required: [id, trigger, state, attempt, position, partitions]
      properties:
        id: *text
        trigger: *text
        state: {type: string, enum: [waiting, running, succeeded, failed, superseded, cancelled]}
        attempt: *count
        attempts: *count
        cause: *text
        position: *count
        time: *time
        created: *count
        output: *text
        partitions: &keyList {type: array, items: *key}
        window: *window
        inputs: {type: array, items: {type: object, required: [artifact, versions], properties: {artifact: *text, versions: *versions, next: *next}}}
        backfill: *text
        lease_seconds: {type: number}
        not_before: *time
        error: *text
        updated: *time
    Explanation:
      type: object
      required: [ready, inputs, runs]
      properties:
        partitions: *key
        ready: *flag
        reason: *text
        inputs: {type: array, items: {$ref: "#/components/schemas/InputExplanation"}}
        runs: {type: array, items: *run}
    InputExplanation:
      type: object
      required: [artifact, present, missing]
      properties: {artifact: *text, optional: *flag, present: *keyList, missing: *keyList, present_count: *count, missing_count: *count}
    Backfill:
      type: object
      required: [trigger, partitions, runs, not_ready]
      properties:
        <<: *backfillSpec
        state: {type: string, enum: [planning, running, done, cancelled, failed]}
        error: *text
        position: *count
        partitions: *count
        runs: *count
        not_ready: *count
        not_ready_sample: *keyList
        underway: *count
        progress: {type: object, description: Runs by state., additionalProperties: *count}
    File: {type: object, required: [digest, size, uri], properties: {digest: *text, size: *count, uri: *text}}
    Reclaimed: {type: object, required: [files, bytes], properties: {files: *count, bytes: *count, recent: *count}}
    Restore: {type: object, properties: {head: &head {$ref: "#/components/schemas/Head"}, target: *head}}
    Token:
      type: object
      required: [name, role]
      properties:
        name: *text
        role: {type: string, enum: [read, write, admin, server]}
        prefixes: *textList
        created: *time
        secret: {type: string, description: Shown once. A request that brings its own can safely be sent twice.}

    EventPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Event"}}, next: *next}}
    VerdictPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Verdict"}}, next: *next}}
    ChangePage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Change"}}, next: *next}}
    TextPage: {type: object, required: [items], properties: {items: {type: array, items: {type: string}}, next: *next}}
    VersionPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Version"}}, next: *next}}
    SlotPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Slot"}}, next: *next}}
    TriggerPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Trigger"}}, next: *next}}
    RunPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Run"}}, next: *next}}
    BackfillPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Backfill"}}, next: *next}}
    TokenPage: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Token"}}, next: *next}}
