# The first half of /openapi.json; components.yaml is the second.
# x-role is the least role that an operation needs once there are tokens.
openapi: 3.0.3
info:
  title: partledger
  version: "1"
  description: >-
    A ledger of data partitions. Unknown fields and query parameters are refused.
    Every read shows one moment, which the header Ledger-Position names.
  license: {name: Apache-2.0}
servers: [{url: /}]
security: [{token: []}, {}]
paths:
  /v1/events:
    post:
      operationId: sendEvent
      summary: Send one request, bare or as the data of a CloudEvent
      x-role: write
      parameters:
        - $ref: "#/components/parameters/dry_run"
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listEvents
      summary: History, oldest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/artifact"
        - $ref: "#/components/parameters/trigger"
        - $ref: "#/components/parameters/actor"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/since"
        - {name: until, in: query, schema: {type: string}, description: "Only events up to this time."}
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/EventPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/events/batch:
    post:
      operationId: sendBatch
      summary: Send up to 1,000 requests, stored together and judged one by one
      x-role: write
      parameters:
        - $ref: "#/components/parameters/dry_run"
      requestBody: {$ref: "#/components/requestBodies/Batch"}
      responses:
        "200": {$ref: "#/components/responses/VerdictPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/watch:
    get:
      operationId: watch
      summary: History as server-sent events, from the present unless told otherwise
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/artifact"
        - $ref: "#/components/parameters/trigger"
        - $ref: "#/components/parameters/actor"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/since"
        - {name: Last-Event-ID, in: header, schema: {type: integer}, description: The position to resume after.}
      responses:
        "200": {$ref: "#/components/responses/EventStream"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/head:
    get:
      operationId: getHead
      summary: The ledger's id, position and hash
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Head"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/diff:
    get:
      operationId: listChanges
      summary: How the moment as_of differs from the moment base
      x-role: read
      parameters:
        - {name: base, in: query, required: true, schema: {type: string}, description: "A position or a time."}
        - $ref: "#/components/parameters/artifact"
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/ChangePage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts:
    get:
      operationId: listArtifacts
      summary: Names of artifacts
      x-role: read
      parameters:
        - {name: prefix, in: query, schema: {type: string}, description: "Only names that begin with this."}
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/TextPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/schema:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getSchema
      summary: An artifact's keys
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Schema"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/latest:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getLatest
      summary: The newest live version that matches
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Version"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/versions:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: listVersions
      summary: Versions, newest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - {name: flagged, in: query, schema: {type: boolean}, description: "Only flagged versions, or with false none of them."}
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/VersionPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/versions/{id}:
    parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/id"]
    get:
      operationId: getVersion
      summary: One version; 410 once it is deleted
      x-role: read
      parameters:
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Version"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/versions/{id}/lineage:
    parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/id"]
    get:
      operationId: getLineage
      summary: What a version was made from, and what was made from it
      x-role: read
      parameters:
        - {name: depth, in: query, schema: {type: integer}, description: "Steps each way; 1 by default."}
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/Lineage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/partitions:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: listPartitions
      summary: The latest version of each partition, in key order
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/VersionPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/values/{key}:
    parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/key"]
    get:
      operationId: listValues
      summary: The distinct values of one key
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/TextPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/defined:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: listDefined
      summary: The partitions that the keys define
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/SlotPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/missing:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: listMissing
      summary: Defined partitions that have ended and have no live version
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/SlotPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/stale:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: listStale
      summary: Latest versions whose inputs have changed
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/VersionPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/coverage:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getCoverage
      summary: Counts of partitions, by time and by one other key
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - {name: bucket, in: query, schema: {type: string}, description: "hour, day, week, month or year; by default the finest that fits."}
        - {name: by, in: query, schema: {type: string}, description: "The key of the rows."}
        - {name: columns, in: query, schema: {type: integer}, description: "The most columns."}
        - {name: rows, in: query, schema: {type: integer}, description: "The most rows."}
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Coverage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets:
    get:
      operationId: listSets
      summary: Names of dynamic sets
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/TextPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets/{set}:
    parameters: [$ref: "#/components/parameters/set"]
    get:
      operationId: listSetKeys
      summary: A set's keys, sorted
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/TextPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sets/{set}/{key}:
    parameters: [$ref: "#/components/parameters/set", $ref: "#/components/parameters/key"]
    get:
      operationId: getSetKey
      summary: One key of a set, or 404
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/SetKey"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/triggers:
    get:
      operationId: listTriggers
      summary: Triggers, by name
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/TriggerPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/triggers/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getTrigger
      summary: One trigger
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Trigger"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/triggers/{name}/explain:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: explain
      summary: Why the selected output partition waits, or why it ran
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Explanation"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/triggers/{name}/claim:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: claim
      summary: Start the next waiting run; 204 if none comes
      x-role: write
      parameters:
        - {name: wait, in: query, schema: {type: string}, description: "How long to wait for one, such as 30s."}
        - {name: id, in: query, schema: {type: string}, description: "A repeat with the same id gets the same run."}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        "204": {$ref: "#/components/responses/Nothing"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs:
    get:
      operationId: listRuns
      summary: Runs, oldest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/trigger"
        - {name: state, in: query, schema: {type: string}, description: "Only runs in this state."}
        - {name: backfill, in: query, schema: {type: string}, description: "Only runs of this backfill."}
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/RunPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getRun
      summary: One run, with the first page of each input
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/inputs:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: listRunInputs
      summary: A run's inputs or, from an input's next, the rest of that one
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/VersionPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/heartbeat:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: heartbeat
      summary: Extend an attempt's lease; 409 once it is lost
      x-role: write
      requestBody: {$ref: "#/components/requestBodies/Heartbeat"}
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/finish:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: finish
      summary: Report an attempt's result; 409 once its lease is lost
      x-role: write
      requestBody: {$ref: "#/components/requestBodies/Finish"}
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/cancel:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: cancelRun
      summary: End a waiting or running run
      x-role: write
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/retry:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: retryRun
      summary: Put a failed or cancelled run back to waiting
      x-role: write
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backfills:
    post:
      operationId: startBackfill
      summary: Run a trigger over past partitions
      x-role: admin
      parameters:
        - $ref: "#/components/parameters/dry_run"
      requestBody: {$ref: "#/components/requestBodies/BackfillSpec"}
      responses:
        "200": {$ref: "#/components/responses/Backfill"}
        "201": {$ref: "#/components/responses/Backfill"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listBackfills
      summary: Backfills
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/BackfillPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backfills/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getBackfill
      summary: A backfill's plan and progress
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {$ref: "#/components/responses/Backfill"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backfills/{id}/cancel:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: cancelBackfill
      summary: Cancel a backfill's open runs
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/files/{digest}:
    parameters: [$ref: "#/components/parameters/digest"]
    put:
      operationId: putFile
      summary: Store bytes under their digest, sha256:HEX
      x-role: write
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "201": {$ref: "#/components/responses/File"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getFile
      summary: Stored bytes
      x-role: read
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/files/reclaim:
    post:
      operationId: reclaimFiles
      summary: Remove the files that only deleted versions use
      x-role: admin
      parameters:
        - {name: older_than, in: query, schema: {type: string}, description: "Spare newer uploads; 1h by default."}
        - $ref: "#/components/parameters/dry_run"
      responses:
        "200": {$ref: "#/components/responses/Reclaimed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backup:
    get:
      operationId: getBackup
      summary: A backup of the log and the files
      x-role: admin
      parameters:
        - $ref: "#/components/parameters/after"
        - {name: hash, in: query, schema: {type: string}, description: "With after, the hash at which an earlier backup ended."}
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/audit/log:
    get:
      operationId: getLog
      summary: The log, as a backup without files
      x-role: read
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/audit/views/{view}:
    parameters: [$ref: "#/components/parameters/view"]
    get:
      operationId: getView
      summary: The content of the bucket latest or schemas
      x-role: read
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/restore:
    get:
      operationId: getRestore
      summary: Where a restore stands
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Restore"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/restore/begin:
    post:
      operationId: beginRestore
      summary: Close the ledger for a restore
      x-role: admin
      requestBody: {$ref: "#/components/requestBodies/Restore"}
      responses:
        "200": {$ref: "#/components/responses/Restore"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/restore/load:
    post:
      operationId: loadBackup
      summary: Load one backup
      x-role: admin
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "200": {$ref: "#/components/responses/Restore"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/restore/end:
    post:
      operationId: endRestore
      summary: Open the restored ledger
      x-role: admin
      parameters:
        - {name: abandon, in: query, schema: {type: boolean}, description: "Open it even though it has not reached its target."}
      responses:
        "200": {$ref: "#/components/responses/Restore"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens:
    get:
      operationId: listTokens
      summary: Tokens, without their secrets
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/TokenPage"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      summary: Make a token; the first must be an admin's
      x-role: admin
      requestBody: {$ref: "#/components/requestBodies/Token"}
      responses:
        "201": {$ref: "#/components/responses/Token"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    delete:
      operationId: revokeToken
      summary: End a token on every server
      x-role: admin
      responses:
        "204": {$ref: "#/components/responses/Nothing"}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process runs
      x-role: none
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether a write would succeed; 503 if not
      x-role: none
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics
      x-role: read
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      x-role: none
      responses:
        "200": {$ref: "#/components/responses/Document"}
        default: {$ref: "#/components/responses/Problem"}
