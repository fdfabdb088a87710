# The start of /openapi.json: requests and reads. openapi.go joins the other files on.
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
        - $ref: "#/components/parameters/idempotency_key"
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
        - $ref: "#/components/parameters/idempotency_key"
        - $ref: "#/components/parameters/dry_run"
        - {name: atomic, in: query, description: Store all of the requests or none, schema: {type: boolean}}
        - {name: impact, in: query, description: "On a dry run, count the impact whatever the requests are", schema: {type: boolean}}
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
  /v1/reads:
    get:
      operationId: getReads
      summary: Several reads in one call
      description: The answers are in the order of the paths. There is at least one; ask again for those that a slow or large read left out.
      x-role: read
      parameters:
        - name: path
          in: query
          required: true
          schema: {type: array, items: {type: string}, maxItems: 100}
          description: "A read's path and query, such as /v1/artifacts/orders/latest?p.region=eu."
      responses:
        "200": {description: The answers, content: {application/json: {schema: {$ref: "#/components/schemas/AnswerPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/caller:
    get:
      operationId: getCaller
      summary: Who is calling, and which types of request they may send
      x-role: read
      responses:
        "200": {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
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
        - {name: retired, in: query, schema: {type: boolean}, description: "The retired artifacts, in place of those in use."}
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
  /v1/artifacts/{name}/zones:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getZones
      summary: The ledger's rules for the time zones of an artifact's keys
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {description: "The rules, by zone", content: {application/json: {schema: {type: object, additionalProperties: {type: string}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/selection:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: readSelection
      summary: Check a selection, and say whether it is one partition
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - {name: arg, in: query, description: "KEY=VALUES, as ledgerctl's -p takes it", schema: {type: array, items: {type: string}}}
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {description: The selection, content: {application/json: {schema: {$ref: "#/components/schemas/ReadSelection"}}}}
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
      summary: Defined partitions that have ended and have no live version or waiver
      x-role: read
      parameters:
        - {name: ahead, in: query, schema: {type: boolean}, description: "Also the windows that have not ended, where the selection has an end."}
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/SlotPage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/late:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: listLate
      summary: Partitions that are missing and past due
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: One page, content: {application/json: {schema: {$ref: "#/components/schemas/LatePage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/why:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: why
      summary: The state of one partition, with the root causes of its being absent or stale
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {description: The state and its causes, content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: status
      summary: What needs a person now, the oldest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {description: The whole list, content: {application/json: {schema: {$ref: "#/components/schemas/ConcernPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/waived:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: listWaived
      summary: Partitions that will not come, with who said so and why
      x-role: read
      parameters:
        - $ref: "#/components/parameters/selection"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: One page, content: {application/json: {schema: {$ref: "#/components/schemas/WaiverPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/artifacts/{name}/wait:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: wait
      summary: Wait until every selected partition has landed or is waived; a 408 says what is still lacking
      x-role: read
      parameters:
        - {name: began, in: query, description: "The began of an earlier 408, so that relative times keep their meaning.", schema: {type: string, format: date-time}}
        - $ref: "#/components/parameters/selection"
        - {name: timeout, in: query, schema: {type: string, default: 30s}, description: "How long to wait, up to 10m."}
        - $ref: "#/components/parameters/as_of"
      responses:
        "200": {description: The selection has landed, content: {application/json: {schema: {$ref: "#/components/schemas/Landing"}}}}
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
      summary: A set's keys, in key order
      x-role: read
      parameters:
        - {name: spans, in: query, schema: {type: boolean}, description: "Give each key's dates, and include the removed keys that are still part of the past."}
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: "One page", content: {application/json: {schema: {$ref: "#/components/schemas/MemberPage"}}}}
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
