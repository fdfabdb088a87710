"""Requests about artifacts and sets."""

import os
import warnings
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Literal

from ._client import Client, identified, query
from ._decode import Json, decode
from ._records import Plan, Verdict, Version
from ._run_records import Run
from ._transport import Query, route
from ._values import Dimension, Member, Value, encode_dimension, encode_member, encode_time, encode_value

Partition = Mapping[str, Value]


class Writes(Client):
    def send_batch(self, requests: Iterable[Mapping[str, Any]], *, atomic: bool = False) -> list[Verdict]:
        """Send up to 1,000 requests together. Each gets its verdict; a rejection raises nothing.

        With `atomic`, all of them are stored or all are rejected, and triggers see only the state after the last.
        """
        return self._batch(requests, query(atomic=atomic)).verdicts

    def plan(self, requests: Iterable[Mapping[str, Any]]) -> Plan:
        """Say what an atomic batch would do, and change nothing."""
        return self._batch(requests, query(atomic=True, dry_run=True))

    def _batch(self, requests: Iterable[Mapping[str, Any]], parameters: Query) -> Plan:
        body = [identified(request) for request in requests]
        return decode(Plan, self._transport.call("POST", route("events", "batch"), parameters, body))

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
        partitions: Partition | None = None,
        *,
        uri: str | None = None,
        version: str | None = None,
        digest: str | None = None,
        description: str | None = None,
        attrs: Mapping[str, str] | None = None,
        parents: Iterable[Version | Verdict] = (),
        run: Run | str | None = None,
        attempt: int | None = None,
        if_latest: str | None = None,
        strict: bool = False,
        quiet: bool = False,
    ) -> Verdict:
        """Record a new version. One that does not fit the keys is flagged, with a warning, unless `strict`.

        Citing a `run`, or its id, gives the version that run's inputs as its lineage. With `if_latest` it
        is rejected unless that version is the partition's latest, or with "" unless the partition has none.
        """
        request: Json = {
            "type": "publish",
            "artifact": artifact,
            "partitions": _encode(partitions),
            "uri": uri,
            "version": version,
            "digest": digest,
            "description": description,
            "attrs": attrs and dict(attrs),
            "parents": [{"artifact": parent.artifact, "version": parent.version} for parent in parents],
            **citation(run, attempt),
            "if_latest": if_latest,
            "strict": strict,
            "quiet": quiet,
        }
        verdict = self.send(request)
        if verdict.flagged:
            warnings.warn(f"version {verdict.version} of {artifact} is flagged: {verdict.reason}", stacklevel=2)
        return verdict

    def delete(self, artifact: str, version: str, *, reason: str | None = None, quiet: bool = False) -> Verdict:
        """Withdraw one version. Its partition falls back to the one before."""
        return self.send(
            {"type": "delete", "artifact": artifact, "version": version, "reason": reason, "quiet": quiet or None}
        )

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

    def waive(self, artifact: str, partitions: Partition | None = None, *, reason: str) -> Verdict:
        """Say that one partition will not come, so that it holds nothing up."""
        return self.send({"type": "waive", "artifact": artifact, "partitions": _encode(partitions), "reason": reason})

    def unwaive(self, artifact: str, partitions: Partition | None = None) -> Verdict:
        """Expect a waived partition again."""
        return self.send({"type": "unwaive", "artifact": artifact, "partitions": _encode(partitions)})

    def retire(self, artifact: str, *, reason: str | None = None) -> Verdict:
        """Take an artifact out of the lists and refuse its publishes. What has landed stays readable."""
        return self.send({"type": "artifact.retire", "artifact": artifact, "reason": reason})

    def revive(self, artifact: str) -> Verdict:
        """Undo `retire`."""
        return self.send({"type": "artifact.revive", "artifact": artifact})


def citation(run: Run | str | None, attempt: int | None = None) -> Json:
    """Name a run and an attempt. Left without one, the ledger takes the run's current attempt."""
    if isinstance(run, Run):
        return {"run": run.id, "attempt": attempt or run.attempt or None}
    if attempt is None and run and run == os.environ.get("LEDGER_RUN"):
        attempt = int(os.environ.get("LEDGER_ATTEMPT") or 0) or None
    return {"run": run, "attempt": attempt}


def _encode(partitions: Partition | None) -> Json:
    return {name: encode_value(name, value) for name, value in (partitions or {}).items()}


def _listed(keys: Iterable[str]) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)
