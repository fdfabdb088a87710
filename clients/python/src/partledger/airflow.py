"""For Airflow 3: a sensor, and a task's way to its run's inputs and outputs.

The ledger is found through LEDGER_URL, LEDGER_TOKEN and LEDGER_CA_FILE, in the environment of Airflow's
workers and its triggerer.
"""

# Airflow is an extra, so this file has to pass type checks without it.
# mypy: disable-error-code="import-not-found", allow-subclassing-any

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from airflow.sdk import BaseSensorOperator, PokeReturnValue, get_current_context
from airflow.triggers.base import BaseTrigger, TriggerEvent

from ._errors import LedgerError, Unavailable
from ._ledger import Ledger
from ._records import Landing, Verdict, Version
from ._run_records import Run
from ._values import Selection, Where, encode_selection
from ._wait import Wait
from ._writes import Partition

__all__ = ["PartitionSensor", "PartitionTrigger", "current_run", "inputs", "publish"]


def current_run() -> Run:
    """Return the run for which `ledgerctl work --airflow` started this DAG run."""
    conf = get_current_context()["dag_run"].conf or {}
    if "ledger_run" not in conf:
        raise LookupError("this DAG run's conf has no ledger_run, so `ledgerctl work --airflow` did not start it")
    with Ledger() as ledger:
        return ledger.current_run(conf["ledger_run"])


def inputs(artifact: str | None = None) -> list[Version]:
    """Return the versions that this task's run reads, of one input or of all."""
    pinned = current_run().inputs
    if artifact is None:
        return [version for versions in pinned.values() for version in versions]
    if artifact not in pinned:
        raise LookupError(f"{artifact} is not an input of this run, which reads {', '.join(pinned) or 'nothing'}")
    return pinned[artifact]


def publish(uri: str, *, partitions: Partition | None = None, artifact: str | None = None, **options: Any) -> Verdict:
    """Publish the output of this task's run, with its lineage. The options are those of `Ledger.publish`."""
    run = current_run()
    if not (artifact := artifact or run.output):
        raise ValueError(f"the trigger {run.trigger} has no output, so name the artifact")
    if partitions is None and len(run.partitions) != 1:
        raise ValueError(f"the run has {len(run.partitions)} partitions, so publish each of current_run().partitions")
    with Ledger() as ledger:
        return ledger.publish(
            artifact, run.partitions[0] if partitions is None else partitions, uri=uri, run=run, **options
        )


class PartitionSensor(BaseSensorOperator):
    """Waits until every partition of a selection has landed or is waived, as `Ledger.wait` does.

    The artifact and the selection's text are templates. The task's result is the Landing, as a dict.
    """

    template_fields: Sequence[str] = ("artifact", "where")

    def __init__(
        self,
        *,
        artifact: str,
        where: Where | None = None,
        deferrable: bool = True,
        poke_interval: float | timedelta = 10,
        **options: Any,
    ) -> None:
        super().__init__(poke_interval=poke_interval, **options)
        self.artifact = artifact
        # As JSON, a range's ends are rendered and serialised too.
        self.where: Any = encode_selection(where)
        self.deferrable = deferrable
        self._began = ""

    def poke(self, context: Any) -> Any:
        wait = Wait(self.artifact, encode_selection(self.where), self._began)
        landing = _look(wait)
        self._began = wait.began
        if landing is None:
            self.log.info("%s", wait.lacking)
        return PokeReturnValue(is_done=landing is not None, xcom_value=landing and asdict(landing))

    def execute(self, context: Any) -> Any:
        if not self.deferrable:
            return super().execute(context)
        if first := self.poke(context):
            return first.xcom_value
        trigger = PartitionTrigger(self.artifact, encode_selection(self.where), self._began, self.poke_interval)
        self.defer(trigger=trigger, method_name="execute_complete", timeout=timedelta(seconds=self.timeout))

    def execute_complete(self, context: Any, event: dict[str, Any]) -> Any:
        if "error" in event:
            raise LedgerError(event["error"], event["status"])
        return event


class PartitionTrigger(BaseTrigger):
    """The part of a PartitionSensor that runs in the triggerer."""

    def __init__(self, artifact: str, selection: Selection, began: str, interval: float) -> None:
        super().__init__()
        self.wait = Wait(artifact, selection, began)
        self.interval = interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        wait = self.wait
        arguments = {"artifact": wait.artifact, "selection": wait.selection, "began": wait.began}
        return "partledger.airflow.PartitionTrigger", {**arguments, "interval": self.interval}

    async def run(self) -> AsyncIterator[Any]:
        # A long poll would hold one of the few threads that all of a triggerer's sensors share.
        try:
            while (landing := await asyncio.to_thread(_look, self.wait)) is None:
                await asyncio.sleep(self.interval)
        except LedgerError as error:
            yield TriggerEvent({"error": str(error), "status": error.status})
        else:
            yield TriggerEvent(asdict(landing))


def _look(wait: Wait) -> Landing | None:
    """Ask once. An outage only means that the sensor goes on waiting."""
    with Ledger(timeout=10, retry_for=0) as ledger:
        try:
            return wait.ask(ledger._transport)
        except Unavailable as outage:
            wait.lacking = str(outage)
            return None
