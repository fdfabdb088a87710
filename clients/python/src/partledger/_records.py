"""What the ledger answers. Members that a newer server adds are ignored."""

import re
import threading
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

from ._values import Member, Span

Json = dict[str, Any]
_Record = TypeVar("_Record", "Verdict", "Version", "Slot", "Run", "Effect", "Impact")


@dataclass(frozen=True)
class Window:
    """The time from `start` up to, but not including, `end`."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Effect:
    """The net change in `missing` partitions, the outputs that turn `stale`, and the `runs` that start.

    `reruns` counts those of the runs whose output has been built already.
    """

    missing: int = 0
    stale: int = 0
    runs: int = 0
    reruns: int = 0


@dataclass(frozen=True)
class Impact(Effect):
    """What a change of sets, keys or triggers does, in all and by artifact. If `partial`, it may do more."""

    artifacts: dict[str, Effect] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    partial: bool = False


@dataclass(frozen=True)
class Verdict:
    """What became of a request."""

    status: Literal["landed", "flagged", "applied", "unchanged", "rejected"]
    position: int = 0
    time: datetime | None = None
    artifact: str = ""
    version: str = ""
    partitions: dict[str, str] = field(default_factory=dict)
    flagged: bool = False
    reason: str = ""
    #: Set where keys were added without a date.
    impact: Impact | None = None


@dataclass(frozen=True)
class Plan:
    """What an atomic batch would do. It has an `impact` if it changes sets, keys or triggers and none is rejected."""

    verdicts: list[Verdict]
    impact: Impact | None


@dataclass(frozen=True)
class Version:
    """One published version of one partition. `partitions` holds key text."""

    artifact: str
    version: str
    position: int
    time: datetime
    actor: str
    partitions: dict[str, str] = field(default_factory=dict)
    window: Window | None = None
    uri: str = ""
    digest: str = ""
    description: str = ""
    attrs: dict[str, str] = field(default_factory=dict)
    parents: list[dict[str, str]] = field(default_factory=list)
    run: str = ""
    flagged: bool = False
    reason: str = ""


@dataclass(frozen=True)
class Slot:
    """A partition without a version."""

    partitions: dict[str, str]
    window: Window | None = None


@dataclass(frozen=True)
class Run:
    """One attempt at a piece of downstream work. `inputs` maps each artifact to its pinned versions."""

    id: str
    trigger: str
    attempt: int
    position: int
    output: str = ""
    partitions: list[dict[str, str]] = field(default_factory=list)
    window: Window | None = None
    inputs: dict[str, list[Version]] = field(default_factory=dict)
    lease_seconds: float = 30
    #: Set once the run was cancelled or went to another worker. Long work should check it and stop.
    lost: threading.Event = field(default_factory=threading.Event, repr=False, compare=False)


def decode(kind: type[_Record], document: Json) -> _Record:
    known = {member.name: document[member.name] for member in fields(kind) if document.get(member.name) is not None}
    if "time" in known:
        known["time"] = _parse_time(known["time"])
    if "window" in known:
        known["window"] = Window(_parse_time(known["window"]["start"]), _parse_time(known["window"]["end"]))
    if "impact" in known:
        known["impact"] = decode_impact(known["impact"])
    return kind(**known)


def decode_impact(document: Json | None) -> Impact | None:
    if document is None:
        return None
    artifacts = {item["artifact"]: decode(Effect, item) for item in document["artifacts"]}
    return decode(Impact, document | {"artifacts": artifacts})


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
