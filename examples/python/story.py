"""Three days of two regions land; one is corrected, and the correction withdrawn.

pip install ./clients/python && python examples/python/story.py
"""

from datetime import date

from partledger import Ledger, Range

ledger = Ledger()  # LEDGER_URL and LEDGER_TOKEN, or a ledgerd on this machine


def show_latest() -> None:
    latest = ledger.get("raw_events", {"date": date(2026, 8, 2), "region": "us"})
    print("latest:", latest.uri if latest else "none")


ledger.declare("raw_events", {"date": date, "region": str})
for day in (date(2026, 8, 1), date(2026, 8, 2), date(2026, 8, 3)):
    for region in ("us", "eu"):
        ledger.publish("raw_events", {"date": day, "region": region}, uri=f"s3://lake/raw/{day}/{region}.parquet")
print("partitions:", len(ledger.list("raw_events")))
show_latest()

fix = ledger.publish("raw_events", {"date": date(2026, 8, 2), "region": "us"}, uri="s3://lake/raw/fix.parquet")
show_latest()

ledger.delete("raw_events", fix.version, reason="bad load")
show_latest()

for slot in ledger.missing("raw_events", {"date": Range(date(2026, 8, 1), date(2026, 8, 4)), "region": "us"}):
    print("missing:", slot.partitions["date"], slot.partitions["region"])
