"""Reads of the ledger's history."""

import http.client
import json
import time
from collections.abc import Iterable, Iterator
from datetime import datetime

from ._client import Client, Moment, order, query
from ._decode import Json, decode
from ._errors import Unavailable
from ._records import Change, Event, Head
from ._transport import Query, route
from ._values import Where

# The ledger sends a comment after 15 quiet seconds, so a longer silence is a dead connection.
_LONGEST_SILENCE = 45.0


class History(Client):
    def head(self, *, as_of: Moment | None = None) -> Head:
        """Return the ledger's id, and the position and hash of the commit that holds a moment."""
        return self._get(Head, route("head"), query(as_of=as_of))

    def position(self) -> int:
        """Return the position of the newest event: 0 for an empty ledger."""
        with self._transport.open(route("artifacts"), query(limit=1)) as response:
            return int(response.headers["Ledger-Position"])

    def history(
        self,
        artifact: str | None = None,
        where: Where | None = None,
        *,
        types: Iterable[str] = (),
        trigger: str | None = None,
        actor: str | None = None,
        after: int | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        descending: bool = False,
        as_of: Moment | None = None,
    ) -> Iterator[Event]:
        """Yield the events that match, oldest first."""
        period = query(after=after, since=since, until=until, order=order(descending), as_of=as_of)
        events = self._transport.pages(route("events"), [*_filter(artifact, where, types, trigger, actor), *period])
        return map(_event, events)

    def watch(
        self,
        artifact: str | None = None,
        where: Where | None = None,
        *,
        types: Iterable[str] = (),
        trigger: str | None = None,
        actor: str | None = None,
        after: int | None = None,
    ) -> Iterator[Event]:
        """Yield the events after a position, or after this call, as they happen: in order, and once each.

        Once connected it outlasts any outage, and resumes where it was.
        """
        return self._follow(
            _filter(artifact, where, types, trigger, actor), self.position() if after is None else after
        )

    def _follow(self, parameters: Query, after: int) -> Iterator[Event]:
        connected = False
        while True:
            try:
                with self._transport.open(
                    route("watch"), [*parameters, *query(after=after)], _LONGEST_SILENCE
                ) as lines:
                    connected = True
                    for line in lines:
                        # A line that was cut short is fetched again.
                        if line.startswith(b"data:") and line.endswith(b"\n"):
                            event = _event(json.loads(line.removeprefix(b"data:")))
                            after = event.position
                            yield event
            except (Unavailable, OSError, http.client.HTTPException):
                if not connected:
                    raise
            time.sleep(0.5)

    def diff(
        self, base: Moment, artifact: str | None = None, where: Where | None = None, *, as_of: Moment | None = None
    ) -> Iterator[Change]:
        """Yield what differs between the moment `base` and the later `as_of`, in one artifact or in all."""
        return self._each(Change, route("diff"), query(where, base=base, artifact=artifact, as_of=as_of))


def _filter(
    artifact: str | None, where: Where | None, types: Iterable[str], trigger: str | None, actor: str | None
) -> Query:
    kinds = [types] if isinstance(types, str) else types
    return [*query(where, artifact=artifact, trigger=trigger, actor=actor), *(("type", kind) for kind in kinds)]


def _event(document: Json) -> Event:
    return decode(Event, {**document, "document": document})
