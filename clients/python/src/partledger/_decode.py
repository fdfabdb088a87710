"""Reads JSON into records, guided by their annotations. Members that a newer server adds are ignored."""

import re
from collections.abc import Callable
from dataclasses import is_dataclass
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from ._values import Member, Span

Json = dict[str, Any]
Record = TypeVar("Record")
_Reader = Callable[[Any], Any]

# These members have other names in JSON. One of them, "from", is a keyword in Python.
_JSON_NAMES = {"first": "from", "last": "to", "verdicts": "items"}


def decode(kind: type[Record], document: Json) -> Record:
    members = _members(kind)  # type: ignore[arg-type]  # mypy does not know that classes are hashable.
    return kind(**{name: read(document[key]) for name, key, read in members if document.get(key) is not None})


@cache
def _members(kind: type) -> list[tuple[str, str, _Reader]]:
    return [(name, _JSON_NAMES.get(name, name), _reader(hint)) for name, hint in get_type_hints(kind).items()]


def _reader(hint: Any) -> _Reader:
    if get_origin(hint) is UnionType:
        return _reader(next(option for option in get_args(hint) if option is not NoneType))
    if get_origin(hint) is list:
        read = _reader(get_args(hint)[0])
        return lambda items: [read(item) for item in items]
    if get_origin(hint) is dict and is_dataclass(get_args(hint)[1]):
        read = _reader(get_args(hint)[1])
        return lambda items: {item["artifact"]: read(item) for item in items}
    if isinstance(hint, type) and is_dataclass(hint):
        return lambda document: decode(hint, document)
    return _parse_time if hint is datetime else lambda value: value


def decode_member(entry: str | Json) -> Member:
    if isinstance(entry, str):
        return Member(entry)
    spans = []
    for span in entry.get("spans", [entry]):
        since, until = (_parse_time(span[end]) if end in span else None for end in ("from", "until"))
        spans.append(Span(since, until, span.get("optional", False)))
    return Member(entry["key"], tuple(spans))


def _parse_time(text: str) -> datetime:
    # Python 3.10 reads neither "Z" nor a fraction of any length.
    padded = re.sub(r"\.(\d+)", lambda fraction: "." + fraction[1].ljust(6, "0")[:6], text)
    return datetime.fromisoformat(padded.replace("Z", "+00:00"))
