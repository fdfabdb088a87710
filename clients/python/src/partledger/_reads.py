"""Reads of artifacts and sets."""

from __future__ import annotations

import builtins
import math
import time
from collections.abc import Iterator

from ._client import Client, Moment, order, query
from ._decode import Json, decode, decode_member
from ._errors import NotFound, Unavailable
from ._records import Coverage, Landing, Lineage, Schema, Slot, StatusItem, Verdict, Version, Waiver, Why
from ._transport import route
from ._values import Member, Where, encode_selection
from ._wait import Wait

_LONG_POLL = 25.0


class Reads(Client):
    def artifacts(self, prefix: str = "", *, retired: bool = False, as_of: Moment | None = None) -> builtins.list[str]:
        """Return the names of artifacts, or of those that are retired."""
        return [*self._transport.pages(route("artifacts"), query(prefix=prefix, retired=retired, as_of=as_of))]

    def schema(self, artifact: str, *, as_of: Moment | None = None) -> Schema:
        """Return an artifact's keys, description and owner."""
        return self._get(Schema, route("artifacts", artifact, "schema"), query(as_of=as_of))

    def zones(self, artifact: str, *, as_of: Moment | None = None) -> Json:
        """Return the rules that the ledger has recorded for the time zones of an artifact's keys."""
        return self._transport.call("GET", route("artifacts", artifact, "zones"), query(as_of=as_of))

    def get(
        self, artifact: str, where: Where | None = None, *, version: str | None = None, as_of: Moment | None = None
    ) -> Version | None:
        """Return the newest live version that matches, or the one with that id, or None."""
        path = route("artifacts", artifact, *(("latest",) if version is None else ("versions", version)))
        try:
            return self._get(Version, path, query(where, as_of=as_of))
        except NotFound:
            return None

    def list(
        self, artifact: str, where: Where | None = None, *, descending: bool = False, as_of: Moment | None = None
    ) -> builtins.list[Version]:
        """Return the latest version of each selected partition, in key order."""
        parameters = query(where, order=order(descending), as_of=as_of)
        return [*self._each(Version, route("artifacts", artifact, "partitions"), parameters)]

    def versions(
        self,
        artifact: str,
        where: Where | None = None,
        *,
        flagged: bool = False,
        deleted: bool = False,
        as_of: Moment | None = None,
    ) -> Iterator[Version]:
        """Yield every selected version, newest first. `flagged` keeps only those; `deleted` includes those."""
        parameters = query(where, flagged=flagged, deleted=deleted, as_of=as_of)
        return self._each(Version, route("artifacts", artifact, "versions"), parameters)

    def values(
        self, artifact: str, key: str, where: Where | None = None, *, as_of: Moment | None = None
    ) -> builtins.list[str]:
        """Return the distinct values of one key that have landed, in order."""
        return [*self._transport.pages(route("artifacts", artifact, "values", key), query(where, as_of=as_of))]

    def defined(self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None) -> Iterator[Slot]:
        """Yield the selected partitions that should exist, in key order."""
        return self._each(Slot, route("artifacts", artifact, "defined"), query(where, as_of=as_of))

    def missing(self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None) -> builtins.list[Slot]:
        """Return the selected partitions that are defined, have ended, and have no live version."""
        return [*self._each(Slot, route("artifacts", artifact, "missing"), query(where, as_of=as_of))]

    def late(self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None) -> builtins.list[Slot]:
        """Return the selected partitions that are missing and past due."""
        return [*self._each(Slot, route("artifacts", artifact, "late"), query(where, as_of=as_of))]

    def waived(
        self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None
    ) -> builtins.list[Waiver]:
        """Return the selected partitions that will not come."""
        return [*self._each(Waiver, route("artifacts", artifact, "waived"), query(where, as_of=as_of))]

    def stale(
        self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None
    ) -> builtins.list[Version]:
        """Return the latest versions whose inputs have changed since they were made."""
        return [*self._each(Version, route("artifacts", artifact, "stale"), query(where, as_of=as_of))]

    def coverage(
        self,
        artifact: str,
        where: Where | None = None,
        *,
        bucket: str | None = None,
        by: str | None = None,
        columns: int | None = None,
        rows: int | None = None,
        as_of: Moment | None = None,
    ) -> Coverage:
        """Count partitions by time bucket and by one other key. The ledger chooses what is left out."""
        parameters = query(where, bucket=bucket, by=by, columns=columns, rows=rows, as_of=as_of)
        return self._get(Coverage, route("artifacts", artifact, "coverage"), parameters)

    def why(self, artifact: str, where: Where | None = None, *, as_of: Moment | None = None) -> Why:
        """Say what state one partition is in, and what upstream is the cause."""
        return self._get(Why, route("artifacts", artifact, "why"), query(where, as_of=as_of))

    def status(self, *, as_of: Moment | None = None) -> builtins.list[StatusItem]:
        """Return what needs a person now."""
        return [*self._each(StatusItem, route("status"), query(as_of=as_of))]

    def lineage(self, version: Version | Verdict, *, depth: int | None = None, as_of: Moment | None = None) -> Lineage:
        """Return what a version was made from and what was made from it, to `depth` steps in each direction."""
        path = route("artifacts", version.artifact, "versions", version.version, "lineage")
        whole, cursor = Lineage(), None
        while True:
            answer = self._transport.call("GET", path, query(depth=depth, as_of=as_of, cursor=cursor))
            page = decode(Lineage, answer)
            whole.upstream.extend(page.upstream)
            whole.downstream.extend(page.downstream)
            if not (cursor := answer.get("next")):
                return whole

    def sets(self, *, as_of: Moment | None = None) -> builtins.list[str]:
        """Return the names of the dynamic sets."""
        return [*self._transport.pages(route("sets"), query(as_of=as_of))]

    def keys_of(self, set_name: str, *, as_of: Moment | None = None) -> builtins.list[str]:
        """Return the keys of a dynamic set that have not been removed."""
        return [*self._transport.pages(route("sets", set_name), query(as_of=as_of))]

    def has_key(self, set_name: str, key: str, *, as_of: Moment | None = None) -> bool:
        """Say whether `keys_of` lists a key."""
        try:
            self._transport.call("GET", route("sets", set_name, key), query(as_of=as_of))
        except NotFound:
            return False
        return True

    def members(self, set_name: str, *, as_of: Moment | None = None) -> builtins.list[Member]:
        """Return a dynamic set's keys with their spans, including removed keys that have a past."""
        entries = self._transport.pages(route("sets", set_name), query(spans=True, as_of=as_of))
        return [decode_member(entry) for entry in entries]

    def wait(self, artifact: str, where: Where | None = None, *, timeout: float | None = None) -> Landing:
        """Block until every defined partition of a selection has landed or is waived, or raise TimeoutError.

        Windows that have not ended count too. The artifact need not exist yet. Once the ledger has
        answered, the wait outlasts any outage.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        wait = Wait(artifact, encode_selection(where))
        landing = wait.ask(self._transport)
        while landing is None:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(wait.lacking)
            try:
                landing = wait.ask(self._transport, min(left, _LONG_POLL))
            except Unavailable:
                time.sleep(min(left, 1))
        return landing
