"""The loop that claims triggers' runs and keeps their leases."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ._client import identified
from ._decode import Json
from ._errors import LedgerError, Unavailable
from ._ids import new_id
from ._run_records import Run
from ._runs import Runs, heartbeat_interval, without_inputs

# A claim cannot be broken off, so this is also how long a worker takes to notice `stop`.
_CLAIM_WAIT = 5.0
# Several triggers share this wait, so that none of them goes unasked for longer.
_ROUND_WAIT = 1.0

_Answer = TypeVar("_Answer")
_log = logging.getLogger("partledger")


class Work(Runs):
    def work(
        self,
        trigger: str | Sequence[str],
        handler: Callable[[Run], object],
        *,
        max_runs: int | None = None,
        idle_exit: float | None = None,
        stop: threading.Event | None = None,
    ) -> int:
        """Hand each run of one or more triggers to `handler`, and return how many attempts were made.

        An exception fails the attempt. A run executes at least once, so a handler should be safe to
        repeat. The loop outlasts outages; it ends after `max_runs` attempts, after `idle_exit` seconds
        with nothing to do, or once `stop` is set.
        """
        turns, stop = deque([trigger] if isinstance(trigger, str) else trigger), stop or threading.Event()
        if not turns:
            raise ValueError("name at least one trigger to work for")
        round_wait = _CLAIM_WAIT if len(turns) == 1 else _ROUND_WAIT
        if idle_exit is not None:
            round_wait = min(round_wait, idle_exit)
        attempts, idle = 0, 0.0
        while attempts != max_runs and not stop.is_set():
            # A trigger with no run must not hold up those that have some, so the first round does not wait.
            waits = [round_wait] if len(turns) == 1 else [0.0] * len(turns) + [round_wait / len(turns)] * len(turns)
            for wait in waits:
                claimed = _until_answered(partial(self._claim, turns[0], wait, new_id()), stop)
                turns.rotate(-1)
                if claimed:
                    self._attempt(claimed, handler, stop)
                    attempts, idle = attempts + 1, 0.0
                    break
            else:
                if idle_exit is not None and (idle := idle + round_wait) >= idle_exit:
                    break
        return attempts

    def _attempt(self, claimed: Json, handler: Callable[[Run], object], stop: threading.Event) -> None:
        run, done = without_inputs(claimed), threading.Event()
        threading.Thread(target=self._keep_lease, args=(run, done), daemon=True).start()
        failure: BaseException | None = None
        try:
            self._load_inputs(run, claimed)
            handler(run)
        except Exception as error:
            _log.exception("run %s failed in attempt %d", run.id, run.attempt)
            failure = error
        except BaseException as interrupt:
            # Saying so lets another worker start now, not when the lease lapses.
            failure = interrupt
            stop.set()
            raise
        finally:
            try:
                if failure is not None or not run._reported.is_set():
                    self._end_attempt(run, failure, stop)
            finally:
                done.set()

    def _keep_lease(self, run: Run, done: threading.Event) -> None:
        """Only the ledger can say that a lease is lost: through an outage the work goes on."""
        while not done.wait(heartbeat_interval(run)):
            try:
                self.heartbeat(run)
            except LedgerError as error:
                if _lost_lease(error):
                    run.lost.set()
                    return
                _log.warning("heartbeat of run %s: %s", run.id, error)

    def _end_attempt(self, run: Run, failure: BaseException | None, stop: threading.Event) -> None:
        try:
            verdict = _until_answered(partial(self._report, run, identified(self._result(failure))), stop)
        except LedgerError as error:
            if not _lost_lease(error):
                raise
            _log.warning("run %s was abandoned: %s", run.id, error)
            return
        # The ledger fails an attempt whose only outputs were flagged.
        if verdict and verdict.reason:
            _log.error("run %s failed: %s", run.id, verdict.reason)


def _until_answered(call: Callable[[], _Answer], stop: threading.Event) -> _Answer | None:
    """Make a call through any outage, unless the worker is stopped first."""
    while True:
        try:
            return call()
        except Unavailable as outage:
            _log.warning("%s; trying again", outage)
            if stop.is_set():
                return None
            time.sleep(1)


def _lost_lease(error: LedgerError) -> bool:
    return error.status in (404, 409)
