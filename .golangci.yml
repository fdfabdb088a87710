version: "2"
run:
  build-tags: [slow, e2e, integration, upgrade]
linters:
  enable: [exhaustive]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
