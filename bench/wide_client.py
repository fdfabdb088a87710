"""Prints a table row with the median time of each call of the Python client."""

import statistics
import sys
import time
from collections.abc import Callable
from datetime import date

from partledger import Ledger

ledger = Ledger(sys.argv[1])
day = date(2023, 1, 2)
calls: dict[str, Callable[[], object]] = {
    "`get`": lambda: ledger.get("lake", {"date": day, "region": "r0001"}),
    "`publish`": lambda: ledger.publish("small", {"date": day, "region": "r0000"}),
    "`list`, 6 partitions": lambda: ledger.list("small"),
    "`list`, 1,000 partitions": lambda: ledger.list("lake", {"date": day}),
    "`missing` over the million": lambda: ledger.missing("lake"),
    "`coverage` of the million": lambda: ledger.coverage("lake"),
    "`why`": lambda: ledger.why("totals", {"date": date(2023, 1, 11)}),
    "`status`": ledger.status,
}
for name, call in calls.items():
    took: list[float] = []
    while len(took) < 3 or sum(took) < 1:
        before = time.perf_counter()
        call()
        took.append(time.perf_counter() - before)
    print(f"| {name} | {1000 * statistics.median(took):.3g} ms |")
