"""Runs, and the requests of one attempt."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ._client import Client, Moment, duration, order, query
from ._decode import Json, decode
from ._ids import new_id
from ._records import Verdict, Version
from ._redact import report_text
from ._run_records import Run, RunState
from ._transport import route
from ._writes import citation

_LONGEST_HEARTBEAT = 5.0


class Runs(Client):
    def run(self, run: str, *, as_of: Moment | None = None) -> Run:
        """Return a run as it stands, with all of its inputs. A job should use `current_run`."""
        return self._with_inputs(self._transport.call("GET", route("runs", run), query(as_of=as_of)))

    def current_run(self, ledger_run: Mapping[str, Any] | None = None) -> Run:
        """Return the run that this job was started for, with all of its inputs.

        Pass what the worker gave the job, or nothing under `ledgerctl work -- COMMAND`. The result keeps this
        job's attempt, so that what it publishes is flagged if a later attempt has taken over.
        """
        if ledger_run is None:
            if "LEDGER_RUN" not in os.environ:
                raise LookupError("LEDGER_RUN is not set: pass the job's ledger_run, or start it with ledgerctl work")
            ledger_run = {"id": os.environ["LEDGER_RUN"], "attempt": os.environ["LEDGER_ATTEMPT"]}
        return replace(self.run(ledger_run["id"]), attempt=int(ledger_run["attempt"]))

    def runs(
        self,
        trigger: str | None = None,
        *,
        state: RunState | None = None,
        backfill: str | None = None,
        handed_over: bool = False,
        descending: bool = False,
        as_of: Moment | None = None,
    ) -> Iterator[Run]:
        """Yield runs, oldest first, without their inputs."""
        chosen = query(trigger=trigger, state=state, backfill=backfill, handed_over=handed_over)
        return self._each(Run, route("runs"), [*chosen, *query(order=order(descending), as_of=as_of)])

    def cancel_run(self, run: Run | str) -> Verdict:
        """End a waiting or running run."""
        return self.send({"type": "run.cancel", "run": citation(run)["run"]})

    def retry_run(self, run: Run | str) -> Verdict:
        """Put a failed or cancelled run back to waiting."""
        return self.send({"type": "run.retry", "run": citation(run)["run"]})

    def claim(self, trigger: str, *, wait: float = 0) -> Run | None:
        """Start a trigger's next run, waiting up to `wait` seconds for one. Most workers want `work`."""
        claimed = self._claim(trigger, wait, new_id())
        return self._with_inputs(claimed) if claimed else None

    def heartbeat(self, run: Run) -> None:
        """Extend the lease of a claimed run. Once it is lost, the error's status is 409."""
        # A short time-out leaves time to try another server before the lease ends.
        timeout = max(heartbeat_interval(run), 1)
        self._transport.call("POST", route("runs", run.id, "heartbeat"), body={"attempt": run.attempt}, timeout=timeout)

    def handover(
        self, run: Run, *, url: str | None = None, timeout: float | None = None, until_landed: bool = False
    ) -> Verdict:
        """Say that a run's job goes on elsewhere. It ends by `finish`, or fails after `timeout` seconds."""
        job = {"url": url, "timeout_seconds": timeout, "until_landed": until_landed}
        return self._report(run, {"type": "run.handover", **job})

    def release(self, run: Run, reason: str, *, delay: float | None = None) -> Verdict:
        """Give back a run whose job could not be started. That costs no attempt."""
        reason = report_text(reason, self._transport.token)
        return self._report(run, {"type": "run.release", "reason": reason, "delay_seconds": delay})

    def finish(self, run: Run | str, *, error: str | BaseException | None = None) -> Verdict:
        """Report an attempt's result: success, unless there is an `error`."""
        return self._report(run, self._result(error))

    def _result(self, error: str | BaseException | None) -> Json:
        if isinstance(error, BaseException):
            error = f"{type(error).__name__}: {error}"
        return {"type": "run.finish", "ok": error is None, "error": error and report_text(error, self._transport.token)}

    def _report(self, run: Run | str, request: Json) -> Verdict:
        verdict = self.send(request | citation(run))
        if isinstance(run, Run):
            run._reported.set()
        return verdict

    def _claim(self, trigger: str, wait: float, claim_id: str) -> Json:
        path, timeout = route("triggers", trigger, "claim"), self._transport.timeout + wait
        return self._transport.call("POST", path, query(wait=duration(wait), id=claim_id), timeout=timeout)

    def _with_inputs(self, document: Json) -> Run:
        run = without_inputs(document)
        self._load_inputs(run, document)
        return run

    def _load_inputs(self, run: Run, document: Json) -> None:
        for pinned in document.get("inputs", []):
            artifact, versions = pinned["artifact"], pinned["versions"]
            if pinned.get("next"):
                versions += self._transport.pages(route("runs", run.id, "inputs"), cursor=pinned["next"])
            run.inputs.setdefault(artifact, []).extend(decode(Version, version) for version in versions)
            for name, absent in (("waived", run.waived), ("missing", run.missing)):
                if pinned.get(name):
                    absent.setdefault(artifact, []).extend(pinned[name])


def without_inputs(document: Json) -> Run:
    return decode(Run, {**document, "inputs": None})


def heartbeat_interval(run: Run) -> float:
    """A third of the lease, so that a heartbeat may be lost, and short enough to notice a cancelled run soon."""
    return min(run.lease_seconds / 3, _LONGEST_HEARTBEAT)
