# The paths of triggers, runs and backfills.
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
        - $ref: "#/components/parameters/idempotency_key"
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
        - {name: handed_over, in: query, schema: {type: boolean}, description: "Only runs whose job may still be going, even if their attempt has ended."}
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
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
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
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      requestBody: {$ref: "#/components/requestBodies/Finish"}
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/handover:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: handover
      summary: Say that an attempt's job goes on elsewhere, and needs no heartbeat
      x-role: write
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      requestBody: {$ref: "#/components/requestBodies/Handover"}
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/runs/{id}/release:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: release
      summary: Give a run back at no cost in attempts, or say that an ended attempt's job was stopped
      x-role: write
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      requestBody: {$ref: "#/components/requestBodies/Release"}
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
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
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
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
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
        - $ref: "#/components/parameters/idempotency_key"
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
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      responses:
        "200": {$ref: "#/components/responses/Verdict"}
        "201": {$ref: "#/components/responses/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
