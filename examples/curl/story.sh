#!/bin/sh
# Three days of two regions land; one is corrected, and the correction withdrawn.
# Naming each version makes a request safe to send again.
set -eu

call() {
  path=$1
  shift
  curl --silent --show-error --fail-with-body --header "Authorization: Bearer ${LEDGER_TOKEN:-}" \
    "$@" "${LEDGER_URL:-http://127.0.0.1:7420}/v1/$path"
}

publish() {
  call events --data @- <<JSON
{"type":"publish","artifact":"raw_events","partitions":{"date":"$1","region":"$2"},"version":"$3","uri":"$4"}
JSON
}

latest() { call 'artifacts/raw_events/latest?p.date=2026-08-02&p.region=us'; }

call events --data '{"type":"declare","artifact":"raw_events","keys":{"date":"day","region":"string"}}'
for day in 2026-08-01 2026-08-02 2026-08-03; do
  for region in us eu; do
    publish $day $region $day-$region s3://lake/raw/$day/$region.parquet
  done
done
latest

publish 2026-08-02 us fix s3://lake/raw/fix.parquet
latest

call events --data '{"type":"delete","artifact":"raw_events","version":"fix","reason":"bad load"}'
latest

call 'artifacts/raw_events/missing?from.date=2026-08-01&to.date=2026-08-04&p.region=us'
