VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST      ?= dist
FAULTS    ?= 112
CUTS      ?= 100
SEED      ?= 1

BUILD  = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/partledger/partledger/internal/program/buildinfo.version=$(VERSION)'
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

export LAKE_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/partledger-lake
LAKE_PYTHONS = $(LAKE_TOOLS)/tools/bin/python $(LAKE_TOOLS)/iceberg/bin/python
export ORCHESTRATORS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/partledger-integrations
FIREFOX      = $(ORCHESTRATORS)/firefox/bin/firefox
INSTALL      = micromamba create --yes --quiet --channel conda-forge

TAGS       = slow,e2e,integration,upgrade
CONCURRENT = ./client ./projections ./internal/ledger ./internal/nats/... ./internal/server/... ./internal/writer/...
# These take one step at a time, so the race detector would only slow them.
SIMULATIONS = ^Test(RandomPipelines|RandomDeadlines|StaleByChanges|LedgerEqualsModel)$$

# $(call test-tag,TAG) runs the tests that a build tag adds. It names them, so that their packages' other tests do not run again.
tagged   = $(shell grep -rlE --include='*_test.go' '^//go:build $(1)( |$$)' .)
names    = $(shell grep -hoE '^func Test\w+' $(1) | cut -c6- | paste -sd '|' -)
test-tag = $(if $(call tagged,$(1)),go test -tags $(1) -timeout 30m -run '^($(call names,$(call tagged,$(1))))$$' $(sort $(dir $(call tagged,$(1)))))

.PHONY: help build test test-slow test-e2e test-integrations test-firefox lake-fixtures test-upgrade test-race faults disk-faults lint release

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build ledgerd, ledgerctl and projector into bin/
	$(BUILD) -o bin/ ./cmd/...

test: ## Run the tests
	go test ./...

test-slow: ## Run only the tests that take long or start many processes
	$(call test-tag,slow)

test-e2e: ## Run only the tests that need Chromium, Node, pip and promtool
	promtool test rules deploy/alerts_test.yml
	cd examples/node && npm ci --no-audit --no-fund
	cd internal/server/web/testdata && npm ci --no-audit --no-fund
	$(call test-tag,e2e)

test-integrations: $(LAKE_PYTHONS) $(ORCHESTRATORS)/airflow/bin/airflow $(ORCHESTRATORS)/prefect/bin/prefect test-firefox ## Run only the tests against large outside tools (needs micromamba)
	$(call test-tag,integration)

test-firefox: $(FIREFOX) ## Run the web UI's tests in Firefox (needs micromamba and npm)
	cd internal/server/web/testdata && npm ci --no-audit --no-fund
	go test -tags e2e ./internal/server/web -firefox $(FIREFOX)

$(FIREFOX):
	$(INSTALL) --prefix $(ORCHESTRATORS)/firefox firefox

# Neither Airflow nor Prefect starts with the SQLAlchemy 2.1 that their packages allow.
$(ORCHESTRATORS)/airflow/bin/airflow:
	$(INSTALL) --prefix $(ORCHESTRATORS)/airflow python=3.12 apache-airflow=3.1 sqlalchemy=2.0

$(ORCHESTRATORS)/prefect/bin/prefect:
	$(INSTALL) --prefix $(ORCHESTRATORS)/prefect python=3.11 prefect=3.6 sqlalchemy=2.0 greenlet

# conda-forge builds deltalake and pyiceberg for different versions of Python.
$(LAKE_TOOLS)/tools/bin/python:
	$(INSTALL) --prefix $(LAKE_TOOLS)/tools python=3.12 minio-server minio-client rclone \
	  python-duckdb=1.5.1 s3fs pyspark=4.1 openjdk=17 deltalake=1.5 pyarrow

$(LAKE_TOOLS)/iceberg/bin/python:
	$(INSTALL) --prefix $(LAKE_TOOLS)/iceberg python=3.13 pyiceberg=0.11 pyarrow sqlalchemy

lake-fixtures: $(LAKE_PYTHONS) ## Have deltalake and pyiceberg write the tables of the tests again
	set -e; tables=$$(mktemp -d); cd internal/cli/lake/testdata; \
	for pair in tools/deltalake iceberg/pyiceberg iceberg/pyiceberg_evolving; do \
	  prefix=$(LAKE_TOOLS)/$${pair%/*}; name=$${pair#*/}; \
	  PATH=$$prefix/bin:$$PATH JAVA_HOME=$$prefix/lib/jvm SPARK_LOCAL_IP=127.0.0.1 python write_tables.py $$name $$tables/$$name $$name.zip; \
	done; rm -r $$tables

test-upgrade: ## Replace the last release's programs by today's under load (needs the git history)
	go test -count 1 -tags upgrade ./internal/test/upgrade -v -run TestRollingUpgrade

test-race: ## Run the tests of the concurrent packages under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race -vet=off -timeout 15m -skip '$(SIMULATIONS)' $(CONCURRENT)

faults: ## Break a cluster and a lone server FAULTS times under load, and check its guarantees (Linux; 15 minutes)
	go test -tags slow ./internal/test/faults -v -timeout 0 -run TestGuarantees -faults $(FAULTS) -seed $(SEED)

disk-faults: ## Cut the power of one ledgerd's disk CUTS times, fill it and flip its bits (Linux, as root; 5 minutes)
	go test -tags slow ./internal/test/faults -v -timeout 0 -run 'PowerCuts|FullDisk' -power-cuts $(CUTS) -seed $(SEED)

lint: ## Check formatting, then run go vet, golangci-lint, ruff and mypy
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet -tags $(TAGS) ./...
	golangci-lint run
	cd bench && go vet ./... && golangci-lint run
	ruff check .
	mypy --strict --cache-dir /dev/null $$(git ls-files '*.py' | grep -v /tests/)

release: ## Build an archive for each of PLATFORMS, and checksums, into dist/
	@set -e; for platform in $(PLATFORMS); do \
	  os=$${platform%/*}; arch=$${platform#*/}; name=partledger_$(VERSION)_$${os}_$$arch; \
	  echo "$(DIST)/$$name"; \
	  GOOS=$$os GOARCH=$$arch $(BUILD) -o "$(DIST)/$$name/" ./cmd/...; \
	  cp -R LICENSE README.md CHANGELOG.md docs "$(DIST)/$$name/"; \
	  ( cd "$(DIST)"; \
	    if [ $$os = windows ]; then rm -f $$name.zip; zip -qr $$name.zip $$name; else tar -czf $$name.tar.gz $$name; fi; \
	    rm -r $$name ); \
	done
	cd "$(DIST)" && $(SHA256) partledger_$(VERSION)_* > SHA256SUMS
