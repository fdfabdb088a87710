"""The client."""

from __future__ import annotations

import builtins
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal

from ._errors import NotFound
from ._ids import new_id
from ._records import Json, Plan, Run, Slot, Verdict, Version, decode, decode_impact, decode_member
from ._transport import Query, Transport, route
from ._values import (
    Dimension,
    Member,
    Value,
    Where,
    encode_dimension,
    encode_member,
    encode_time,
    encode_value,
    encode_where,
)
from ._worker import Worker

Moment = int | datetime | str


class Ledger:
    """One ledger, reached through any of its servers. Threads may share it.

    The defaults come from LEDGER_URL (several are comma-separated), LEDGER_TOKEN and LEDGER_CA_FILE.
    `timeout` bounds one try; `retry_for` bounds the retries of one call (default 30 seconds, or one
    second while no server has ever answered).
    """

    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        timeout: float = 60,
        retry_for: float | None = None,
    ) -> None:
        if url is None:
            url = os.environ.get("LEDGER_URL") or "http://127.0.0.1:7420"
        if token is None:
            token = os.environ.get("LEDGER_TOKEN", "")
        urls = url.replace(",", " ").split() if isinstance(url, str) else url
        ca_file = ca_file or os.environ.get("LEDGER_CA_FILE") or None
        self._transport = Transport(urls, token.strip(), ca_file, timeout, retry_for)

    def __enter__(self) -> Ledger:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop idle connections."""
        self._transport.close()

    def send(self, request: Mapping[str, Any]) -> Verdict:
        """Send any request, such as {"type": "trigger.set", ...}. A rejection raises Rejected."""
        return decode(Verdict, self._transport.call("POST", route("events"), body=_identified(request)))

    def send_batch(self, requests: Iterable[Mapping[str, Any]], *, atomic: bool = False) -> builtins.list[Verdict]:
        """Send up to 1,000 requests together. Each gets its verdict; a rejection raises nothing.

        With `atomic`, all of them are stored or all are rejected, and triggers see only the state after the last.
        """
        return [decode(Verdict, verdict) for verdict in self._batch(requests, atomic=atomic)["items"]]

    def plan(self, requests: Iterable[Mapping[str, Any]]) -> Plan:
        """Say what an atomic batch would do, and change nothing."""
        answer = self._batch(requests, atomic=True, dry_run=True)
        return Plan([decode(Verdict, verdict) for verdict in answer["items"]], decode_impact(answer.get("impact")))

    def _batch(self, requests: Iterable[Mapping[str, Any]], **flags: bool) -> Any:
        query = [(name, "true") for name, is_set in flags.items() if is_set]
        return self._transport.call("POST", route("events", "batch"), query, body=[_identified(r) for r in requests])

    def declare(
        self,
        artifact: str,
        keys: Mapping[str, Dimension],
        *,
        amend: bool = False,
        description: str | None = None,
        owner: str | None = None,
    ) -> Verdict:
        """Fix an artifact's keys, as in {"date": date, "region": str}. It keeps a description or owner not given."""
        encoded = {name: encode_dimension(name, dimension) for name, dimension in keys.items()}
        about = {"description": description, "owner": owner}
        return self.send({"type": "declare", "artifact": artifact, "keys": encoded, "amend": amend, **about})

    def publish(
        self,
        artifact: str,
        partitions: Mapping[str, Value] | None = None,
        *,
        uri: str | None = None,
        version: str | None = None,
        digest: str | None = None,
        description: str | None = None,
        attrs: Mapping[str, str] | None = None,
        parents: Iterable[Version | Verdict] = (),
        run: Run | None = None,
        strict: bool = False,
        quiet: bool = False,
    ) -> Verdict:
        """Record a new version. One that does not fit the keys is flagged, with a warning, unless `strict`."""
        request: Json = {
            "type": "publish",
            "artifact": artifact,
            "partitions": {name: encode_value(name, value) for name, value in (partitions or {}).items()},
            "uri": uri,
            "version": version,
            "digest": digest,
            "description": description,
            "attrs": attrs and dict(attrs),
            "parents": [{"artifact": parent.artifact, "version": parent.version} for parent in parents],
            "run": run and run.id,
            "attempt": run and run.attempt,
            "strict": strict,
            "quiet": quiet,
        }
        verdict = self.send(request)
        if verdict.flagged:
            warnings.warn(f"version {verdict.version} of {artifact} is flagged: {verdict.reason}", stacklevel=2)
        return verdict

    def delete(self, artifact: str, version: str, *, reason: str | None = None) -> Verdict:
        """Withdraw one version. Its partition falls back to the one before."""
        return self.send({"type": "delete", "artifact": artifact, "version": version, "reason": reason})

    def add_keys(self, set_name: str, keys: Iterable[str], *, since: date | Literal["always"] | None = None) -> Verdict:
        """Add keys to a dynamic set. They are expected from `since`, or else always."""
        return self.send({"type": "keys.add", "set": set_name, "keys": _listed(keys), "from": encode_time(since)})

    def remove_keys(
        self, set_name: str, keys: Iterable[str], *, since: date | Literal["always"] | None = None
    ) -> Verdict:
        """Remove keys from a dynamic set, from `since` or else after their last live window. What has landed stays."""
        return self.send({"type": "keys.remove", "set": set_name, "keys": _listed(keys), "from": encode_time(since)})

    def set_members(self, set_name: str, members: Iterable[str | Member]) -> Verdict:
        """Give these keys of a dynamic set exactly these spans. Its other keys stay as they are."""
        return self.send({"type": "keys.add", "set": set_name, "members": [encode_member(m) for m in members]})

    def members(self, set_name: str, *, as_of: Moment | None = None) -> builtins.list[Member]:
        """Return a dynamic set's keys with their spans, including removed keys that have a past."""
        entries = self._transport.pages(route("sets", set_name), [*_query(None, as_of), ("spans", "true")])
        return [decode_member(entry) for entry in entries]

    def get(
        self, artifact: str, where: Where | None = None, *, version: str | None = None, as_of: Moment | None = None
    ) -> Version | None:
        """Return the newest live version that matches, or the one with that id, or None."""
        path = route("artifacts", artifact, *(("latest",) if version is None else ("versions", version)))
        try:
            return decode(Version, self._transport.call("GET", path, _query(where, as_of)))
        except NotFound:
            return None

    def list(self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None) -> builtins.list[Version]:
        """Return the latest version of each selected partition, in key order."""
        return [decode(Version, item) for item in self._items(artifact, "partitions", where, as_of)]

    def versions(self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None) -> Iterator[Version]:
        """Yield every selected version, newest first."""
        return (decode(Version, item) for item in self._items(artifact, "versions", where, as_of))

    def missing(self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None) -> builtins.list[Slot]:
        """Return the selected partitions that are defined, have ended, and have no live version."""
        return [decode(Slot, item) for item in self._items(artifact, "missing", where, as_of)]

    def artifacts(self, prefix: str = "") -> builtins.list[str]:
        """Return the names of artifacts."""
        return [*self._transport.pages(route("artifacts"), [("prefix", prefix)])]

    def _items(self, artifact: str, kind: str, where: Where | None, as_of: Moment | None) -> Iterator[Json]:
        return self._transport.pages(route("artifacts", artifact, kind), _query(where, as_of))

    def wait(self, artifact: str, where: Where | None = None, *, timeout: float | None = None) -> None:
        """Block until every defined partition of a selection has landed, or raise TimeoutError.

        Windows that have not ended count too. The artifact need not exist yet.
        """
        query = [*encode_where(where), ("columns", "1"), ("rows", "1")]
        deadline, pause = time.monotonic() + (float("inf") if timeout is None else timeout), 0.05
        while True:
            try:
                counts = self._transport.call("GET", route("artifacts", artifact, "coverage"), query)
            except NotFound:
                counts = {"defined": 0, "landed": 0}
            if 0 < counts["defined"] <= counts["landed"]:
                return
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"{artifact} has {counts['landed']} of {counts['defined']} selected partitions")
            time.sleep(min(pause, left))
            pause = min(pause * 2, 1)

    def work(
        self,
        trigger: str,
        handler: Callable[[Run], object],
        *,
        max_runs: int | None = None,
        idle_exit: float | None = None,
        stop: threading.Event | None = None,
    ) -> int:
        """Hand each run of a trigger to `handler`, and return how many attempts were made.

        An exception fails the attempt. A run executes at least once, so a handler should be safe to
        repeat. The loop outlasts outages; it ends after `max_runs` attempts, after `idle_exit` seconds
        with nothing to do, or once `stop` is set.
        """
        return Worker(self._transport, trigger, handler, stop or threading.Event()).work(max_runs, idle_exit)


def _identified(request: Mapping[str, Any]) -> Json:
    """Name a request before it is first sent, so that a retry has no second effect."""
    given = {name: value for name, value in request.items() if value is not None}
    identity = "version" if given.get("type") == "publish" else "id"
    return given | {identity: given.get(identity) or new_id()}


def _listed(keys: Iterable[str]) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)


def _query(where: Where | None, as_of: Moment | None) -> Query:
    query = encode_where(where)
    if isinstance(as_of, datetime):
        as_of = as_of.astimezone().isoformat()  # as everywhere in Python, a naive time is local
    return query if as_of is None else [*query, ("as_of", str(as_of))]
