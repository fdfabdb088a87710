# The end of /openapi.json, after the paths. Its schemas come from the Go types and schemas.yaml.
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
    actor: {name: actor, in: query, schema: {type: string}, description: "Only this sender, such as http:loader, or loader over any transport."}
    type: {name: type, in: query, schema: {type: array, items: {type: string}}, description: Only these types of event.}
    after: {name: after, in: query, schema: {type: integer}, description: Only what came after this position.}
    idempotency_key: {name: Idempotency-Key, in: header, schema: {type: string}, description: "Names the requests that have no version or id, so that a repeat has no second effect."}
    since: {name: since, in: query, schema: {type: string}, description: Only events from this time on.}

  requestBodies:
    Request:
      required: true
      description: With the headers ce-specversion, ce-id, ce-source and ce-type, it is a CloudEvent in binary mode. A batch of CloudEvents is answered with a VerdictPage.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Request"}}
        application/cloudevents+json: {schema: {$ref: "#/components/schemas/CloudEvent"}}
        application/cloudevents-batch+json: {schema: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/CloudEvent"}}}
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
          schema: {type: object, required: [ok], properties: {attempt: {type: integer}, ok: {type: boolean}, error: {type: string}}}
    Handover:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [attempt]
            properties: {attempt: {type: integer}, timeout_seconds: {type: number}, url: {type: string}, until_landed: {type: boolean}}
    Release:
      required: true
      content:
        application/json:
          schema: {type: object, required: [attempt, reason], properties: {attempt: {type: integer}, reason: {type: string}, delay_seconds: {type: number}}}
    BackfillSpec: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/BackfillSpec"}}}}
    Restore: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Restore"}}}}
    Token: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/AccessToken"}}}}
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
    Token: {description: "The token, with its secret", content: {application/json: {schema: {$ref: "#/components/schemas/AccessToken"}}}}
