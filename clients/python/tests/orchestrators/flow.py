"""The flow that the tests in internal/test/orchestrators give to Prefect."""

from typing import Any

from job import obey
from prefect import flow

from partledger import Ledger


@flow
def report(date: str, ledger_run: dict[str, Any]) -> None:
    ledger = Ledger()
    run = ledger.current_run(ledger_run)
    obey(run)
    ledger.publish(run.output, run.partitions[0], uri=f"{run.inputs['raw'][0].uri}/report/{date}", run=run)


@flow
def mistyped(date: int) -> None:
    """Prefect refuses a day as this flow's date."""


if __name__ == "__main__":
    mistyped.to_deployment("mistyped").apply()
    report.serve("daily")
