#!/bin/sh
# Fills the ledger at $LEDGER_URL with some of everything. TestMakeFixture runs it.
set -eu

post() { curl -fsS -H "Authorization: Bearer $LEDGER_TOKEN" "$LEDGER_URL$1" -d "${2:-}"; }
# The run's own id is the first in the answer.
claim() { post "/v1/triggers/$1/claim?wait=1m" | sed 's/^{"id":"\([^"]*\)".*/\1/'; }
finish() { post "/v1/runs/$1/finish" "{\"attempt\":1,$2}"; }
raw() { ledgerctl publish raw -p "date=$1" -p "region=$2" --version "$3" --uri "${4:-s3://lake/raw/$3}"; }

ledgerctl token create reader --role read >"$FIXTURE/reader.token"
ledgerctl token create loader --role write --prefix raw >"$FIXTURE/loader.token"
ledgerctl token create leaver --role admin >"$FIXTURE/revoked.token"
ledgerctl token revoke leaver

ledgerctl keys add customers acme globex 'Zürich AG'
ledgerctl keys remove customers globex
ledgerctl declare orders customer=dynamic:customers
ledgerctl publish orders -p 'customer=Zürich AG' --version o1 --attr rows=7 --description 'first <load>'
ledgerctl publish orders -p customer=globex --version flagged
printf 'weights\n\000\377' | ledgerctl publish model --version m1 --from-file -

# New York's 8 March 2026 has 23 hours.
days=date=day,start=2026-03-06,end=2026-03-12,timezone=America/New_York
ledgerctl declare raw $days region=static:us,eu
ledgerctl declare report $days
raw 2026-03-06 us us-06 && raw 2026-03-06 eu eu-06
raw 2026-03-07 us us-07 && raw 2026-03-07 eu eu-07
# Later releases reject such a uri, and must still replay it.
raw 2026-03-10 us us-10 'postgres://etl:not-a-real-password@db/raw'

ledgerctl trigger set report --output report --input raw --attempts 1 --lease 168h
ledgerctl trigger set notify --input orders --attempts 1 --lease 168h
raw 2026-03-08 us us-08 && raw 2026-03-08 eu eu-08
run=$(claim report)
LEDGER_RUN=$run LEDGER_ATTEMPT=1 ledgerctl publish report -p date=2026-03-08 --version r8
finish "$run" '"ok":true'

# A correction makes r8 stale. Its run stays running.
raw 2026-03-08 us fix
claim report >"$FIXTURE/running.run"
raw 2026-03-07 us bad && ledgerctl delete raw bad --reason 'bad load'

ledgerctl publish orders -p customer=acme --version o2 --parent raw@us-06
finish "$(claim notify)" '"ok":false,"error":"exit status 3"'
ledgerctl trigger pause notify
ledgerctl publish orders -p customer=acme --version o3

ledgerctl backfill report -p date=2026-03-06..2026-03-06
