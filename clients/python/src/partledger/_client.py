"""What every group of the client's methods is built on."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from ._decode import Json, Record, decode
from ._ids import new_id
from ._records import Verdict
from ._transport import Query, Transport, route
from ._values import Where, encode_selection, selection_query

#: A point in the ledger's history: a position or a time.
Moment = int | datetime | str


class Client:
    _transport: Transport

    def send(self, request: Mapping[str, Any], *, dry_run: bool = False) -> Verdict:
        """Send any request, such as {"type": "trigger.set", ...}. A rejection raises Rejected."""
        return decode(
            Verdict, self._transport.call("POST", route("events"), query(dry_run=dry_run), identified(request))
        )

    def _get(self, kind: type[Record], path: str, parameters: Query = ()) -> Record:
        return decode(kind, self._transport.call("GET", path, parameters))

    def _each(self, kind: type[Record], path: str, parameters: Query = ()) -> Iterator[Record]:
        return (decode(kind, item) for item in self._transport.pages(path, parameters))


def identified(request: Mapping[str, Any]) -> Json:
    """Name a request before it is first sent, so that a retry has no second effect."""
    members = given(request)
    identity = "version" if members.get("type") == "publish" else "id"
    return members | {identity: members.get(identity) or new_id()}


def given(members: Mapping[str, Any]) -> Json:
    return {name: value for name, value in members.items() if value is not None}


def query(where: Where | None = None, **parameters: Moment | None) -> Query:
    """Write a selection and other parameters. Those that are None or False are left to the ledger."""
    pairs = selection_query(encode_selection(where))
    for name, value in parameters.items():
        if isinstance(value, datetime):
            pairs.append((name, value.astimezone().isoformat()))  # As everywhere in Python, a naive time is local.
        elif value is not None and value is not False:
            pairs.append((name, "true" if value is True else str(value)))
    return pairs


def order(descending: bool) -> str | None:
    return "desc" if descending else None


def duration(seconds: float) -> str:
    return f"{seconds:.3f}s"
