version: "2"
run:
  build-tags: [slow, e2e, integration, upgrade]
linters:
  enable: [depguard, exhaustive]
  settings:
    # Imports run one way; see docs/architecture.md. The compiler finds the other cycles.
    depguard:
      rules:
        below-the-server:
          files: ["!$test", "!**/cmd/**", "!**/examples/**", "!**/internal/server/**", "!**/internal/test/**"]
          deny: [{pkg: github.com/partledger/partledger/internal/server}]
        below-the-command-line:
          files: ["!$test", "!**/cmd/**", "!**/internal/cli/**", "!**/internal/test/**"]
          deny: [{pkg: github.com/partledger/partledger/internal/cli}]
        the-core-knows-no-nats:
          files: ["!$test", "**/partition/**", "**/events/**", "**/triggers/**", "**/internal/index/**", "**/internal/writer/**"]
          deny: [{pkg: github.com/partledger/partledger/internal/nats}, {pkg: github.com/partledger/partledger/internal/ledger}]
        clients-have-no-index:
          files: ["!$test", "**/client/**", "**/internal/cli/**", "**/internal/nats/**", "**/projections/**"]
          deny: [{pkg: github.com/partledger/partledger/internal/index}, {pkg: github.com/partledger/partledger/triggers}]
    exhaustive:
      default-signifies-exhaustive: true
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
