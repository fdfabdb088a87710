"""The loop that claims a trigger's runs and keeps their leases."""

import logging
import threading
import time
from collections.abc import Callable

from ._errors import LedgerError, Unavailable
from ._ids import new_id
from ._records import Json, Run, Version, decode
from ._redact import report_text
from ._transport import Transport, route

# A claim cannot be broken off, so this is also how long a worker takes to notice `stop`.
_CLAIM_WAIT = 5.0
_LONGEST_HEARTBEAT = 5.0

_log = logging.getLogger("partledger")


class Worker:
    def __init__(
        self, transport: Transport, trigger: str, handler: Callable[[Run], object], stop: threading.Event
    ) -> None:
        self._transport = transport
        self._trigger = trigger
        self._handler = handler
        self._stop = stop

    def work(self, max_runs: int | None, idle_exit: float | None) -> int:
        attempts, idle = 0, 0.0
        wait = _CLAIM_WAIT if idle_exit is None else min(idle_exit, _CLAIM_WAIT)
        while attempts != max_runs and not self._stop.is_set():
            query = [("wait", f"{wait:.3f}s"), ("id", new_id())]
            claimed = self._call_until_answered("POST", route("triggers", self._trigger, "claim"), query, wait=wait)
            if claimed:
                self._attempt(claimed)
                attempts, idle = attempts + 1, 0.0
            elif idle_exit is not None and (idle := idle + wait) >= idle_exit:
                break
        return attempts

    def _call_until_answered(
        self, method: str, path: str, query: list[tuple[str, str]], body: Json | None = None, wait: float = 0
    ) -> Json:
        """Make a call through any outage, unless the worker is stopped first."""
        while True:
            try:
                return self._transport.call(method, path, query, body, self._transport.timeout + wait)
            except Unavailable as outage:
                _log.warning("%s; trying again", outage)
                if self._stop.is_set():
                    return {}
                time.sleep(1)

    def _attempt(self, claimed: Json) -> None:
        run, done = decode(Run, {**claimed, "inputs": None}), threading.Event()
        threading.Thread(target=self._keep_lease, args=(run, done), daemon=True).start()
        try:
            self._handle(run, claimed.get("inputs", []))
        finally:
            done.set()

    def _handle(self, run: Run, inputs: list[Json]) -> None:
        failure: BaseException | None = None
        try:
            self._load_inputs(run, inputs)
            self._handler(run)
        except Exception as error:
            _log.exception("run %s failed in attempt %d", run.id, run.attempt)
            failure = error
        except BaseException as interrupt:
            # Saying so lets another worker start now, not when the lease lapses.
            failure = interrupt
            self._stop.set()
            raise
        finally:
            self._finish(run, failure)

    def _load_inputs(self, run: Run, inputs: list[Json]) -> None:
        for pinned in inputs:
            versions = pinned["versions"]
            if pinned.get("next"):
                versions += self._transport.pages(route("runs", run.id, "inputs"), cursor=pinned["next"])
            run.inputs.setdefault(pinned["artifact"], []).extend(decode(Version, version) for version in versions)

    def _keep_lease(self, run: Run, done: threading.Event) -> None:
        """Only the ledger can say that a lease is lost: through an outage the work goes on."""
        interval = min(run.lease_seconds / 3, _LONGEST_HEARTBEAT)
        while not done.wait(interval):
            try:
                path = route("runs", run.id, "heartbeat")
                self._transport.call("POST", path, body={"attempt": run.attempt}, timeout=max(interval, 1))
            except LedgerError as error:
                if _lost_lease(error):
                    run.lost.set()
                    return
                _log.warning("heartbeat of run %s: %s", run.id, error)

    def _finish(self, run: Run, failure: BaseException | None) -> None:
        result = {"type": "run.finish", "id": new_id(), "run": run.id, "attempt": run.attempt, "ok": failure is None}
        if failure is not None:
            result["error"] = report_text(f"{type(failure).__name__}: {failure}", self._transport.token)
        try:
            self._call_until_answered("POST", route("events"), [], result)
        except LedgerError as error:
            if not _lost_lease(error):
                raise
            _log.warning("run %s was abandoned: %s", run.id, error)


def _lost_lease(error: LedgerError) -> bool:
    return error.status in (404, 409)
