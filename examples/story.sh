#!/usr/bin/env bash
# Three days by two regions, on a throwaway ledger: publish, read, correct,
# take the correction back, and let a worker see every landing.
#
# Needs curl, and Go unless LEDGER_BIN names a folder with ledgerd and ledgerctl.
set -euo pipefail

scratch=$(mktemp -d)
server=
stop() {
  if [ -n "$server" ]; then kill "$server" 2>/dev/null && wait "$server" || true; fi
  rm -rf "$scratch"
}
trap stop EXIT

bin=${LEDGER_BIN:-$scratch/bin}
if [ -z "${LEDGER_BIN:-}" ]; then
  (cd "$(dirname "$0")/.." && go build -o "$bin/" ./cmd/ledgerd ./cmd/ledgerctl)
fi
PATH=$bin:$PATH
# Settings meant for a real ledger must not reach this one.
for variable in "${!LEDGER_@}"; do unset "$variable"; done

step() { printf '\n== %s\n' "$1"; }
expect() { [ "$1" = "$2" ] || { echo "expected $2, got $1" >&2; exit 1; }; }
us_2_august() { ledgerctl get raw_events -p date=2026-08-02 -p region=us "$@"; }

step "Start a ledger on free ports"
: >"$scratch/out"
ledgerd --data "$scratch/data" --listen 127.0.0.1:0 --nats-listen 127.0.0.1:0 --log-level warn >"$scratch/out" &
server=$!
until LEDGER_URL=$(awk '$1 == "HTTP" { print $2 }' "$scratch/out") && [ -n "$LEDGER_URL" ]; do
  kill -0 "$server"
  sleep 0.1
done
export LEDGER_URL
echo "$LEDGER_URL"

step "Declare the keys, and a trigger for each landing"
ledgerctl declare raw_events date=day region=string
ledgerctl trigger set notify --input raw_events

step "Fill six partitions: eu over HTTP, us with ledgerctl"
for date in 2026-08-01 2026-08-02 2026-08-03; do
  curl -fsS "$LEDGER_URL/v1/events" -d '{"type": "publish", "artifact": "raw_events",
    "partitions": {"date": "'$date'", "region": "eu"}, "uri": "s3://lake/raw/'$date'/eu.parquet"}'
  ledgerctl publish raw_events -p date=$date -p region=us --uri s3://lake/raw/$date/us.parquet --version us-$date
done
ledgerctl partitions raw_events

step "Ask for us, 2 August"
curl -fsS "$LEDGER_URL/v1/artifacts/raw_events/latest?p.date=2026-08-02&p.region=us"
us_2_august
expect "$(us_2_august --uri)" s3://lake/raw/2026-08-02/us.parquet

step "Republish it: the new version is the latest, and the old one stays readable"
ledgerctl publish raw_events -p date=2026-08-02 -p region=us --uri s3://lake/raw/2026-08-02/us-fixed.parquet --version fix
ledgerctl versions raw_events -p date=2026-08-02 -p region=us
expect "$(us_2_august --uri)" s3://lake/raw/2026-08-02/us-fixed.parquet
expect "$(ledgerctl get raw_events us-2026-08-02 --uri)" s3://lake/raw/2026-08-02/us.parquet

step "A worker runs once for each of the seven landings"
# shellcheck disable=SC2016 # the worker sets these variables
ledgerctl work notify --max-runs 7 -- sh -c 'echo "notified: $LEDGER_P_date $LEDGER_P_region"' 2>"$scratch/work.log"
ledgerctl runs notify

step "Delete the new version: the old one is back"
ledgerctl delete raw_events fix --reason "bad load"
us_2_august
expect "$(us_2_august --uri)" s3://lake/raw/2026-08-02/us.parquet
