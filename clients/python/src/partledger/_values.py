"""Python values as the ledger's partition values, keys and selections."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

Granularity = Literal["hour", "day", "week", "month"]


@dataclass(frozen=True)
class TimePartition:
    """The hour, day, week or month that holds a date or time."""

    value: date
    granularity: Granularity


Value = str | int | float | date | TimePartition


@dataclass(frozen=True)
class Range:
    """The values from `first` to `last`, both included. None leaves an end open."""

    first: Value | None = None
    last: Value | None = None


@dataclass(frozen=True)
class Span:
    """A time over which a key is expected. None leaves an end open, and a naive time is in UTC.

    In an optional span the key may land, but its gaps are excused.
    """

    since: date | None = None
    until: date | None = None
    optional: bool = False


@dataclass(frozen=True)
class Member:
    """A key of a set or a static list, and when it is expected."""

    key: str
    spans: Sequence[Span] = (Span(),)


Where = Mapping[str, Value | Range | Iterable[Value]]
Selection = dict[str, list[str] | dict[str, str]]
Dimension = type[str] | type[date] | str | Mapping[str, Any] | Sequence[str | Member]

_KINDS: dict[type, str] = {str: "string", date: "day", datetime: "hour"}


def encode_dimension(name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, type) and dimension in _KINDS:
        return _KINDS[dimension]
    if isinstance(dimension, list | tuple):
        return {"kind": "static", "keys": [encode_member(member) for member in dimension]}
    if isinstance(dimension, str | Mapping):
        return dimension
    raise TypeError(f'key {name}: use date, datetime, str, a list of values, a kind such as "month", or a dict')


def encode_member(member: str | Member) -> Any:
    if not isinstance(member, Member):
        return member
    spans = [
        {"from": encode_time(span.since), "until": encode_time(span.until), "optional": span.optional}
        for span in member.spans
    ]
    return {"key": member.key, "spans": [{name: value for name, value in span.items() if value} for span in spans]}


def encode_time(time: date | str | None) -> str | None:
    return time.isoformat() if isinstance(time, date) else time


def encode_value(name: str, value: Value) -> Any:
    if isinstance(value, TimePartition):
        return {"time": value.value.isoformat(), "granularity": value.granularity}
    if isinstance(value, str):
        return {"string": value}
    return _text(name, value)


def encode_selection(where: Where | None) -> Selection:
    """Write a selection as JSON. One that is in that form already stays as it is."""
    selection: Selection = {}
    for name, wanted in (where or {}).items():
        if isinstance(wanted, Range | Mapping):
            ends = {"from": wanted.first, "to": wanted.last} if isinstance(wanted, Range) else wanted
            if ends.keys() - {"from", "to"}:
                raise TypeError(f"key {name}: give a value, a list of values or a Range")
            if closed := {end: _text(name, value) for end, value in ends.items() if value is not None}:
                selection[name] = closed
            continue
        values = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes) else [wanted]
        if not values:
            # Left out of the query, the key would select everything.
            raise ValueError(f"key {name}: the list of values is empty; leave the key out to take all")
        selection[name] = [_text(name, value) for value in values]
    return selection


def selection_query(selection: Selection) -> list[tuple[str, str]]:
    query: list[tuple[str, str]] = []
    for name, wanted in selection.items():
        pairs = wanted.items() if isinstance(wanted, dict) else (("p", value) for value in wanted)
        query += [(f"{prefix}.{name}", text) for prefix, text in pairs]
    return query


def _text(name: str, value: object) -> str:
    if isinstance(value, TimePartition):
        return _window_text(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and value == value:  # NaN is how data frames say "no value"
        return str(value)
    raise TypeError(f"key {name}: {value!r} is not a str, number, date, datetime or TimePartition")


def _window_text(window: TimePartition) -> str:
    if window.granularity == "hour":
        return window.value.isoformat()
    if window.granularity == "week":
        year, week, _ = window.value.isocalendar()
        return f"{year:04}-W{week:02}"
    return window.value.isoformat()[: len("2026-08" if window.granularity == "month" else "2026-08-02")]
