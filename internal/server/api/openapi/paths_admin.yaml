# The paths of files, backups, tokens and health.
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
