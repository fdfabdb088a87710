"""What the ledger answers of artifacts, history and itself. Members are named as in the HTTP API."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from ._decode import Json

#: A partition, as the text of each key.
Key = dict[str, str]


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
    """What became of a request. `code` is the HTTP status of a rejection in a batch."""

    status: Literal["landed", "flagged", "applied", "unchanged", "rejected"]
    position: int = 0
    time: datetime | None = None
    artifact: str = ""
    version: str = ""
    partitions: Key = field(default_factory=dict)
    flagged: bool = False
    reason: str = ""
    code: int = 0
    run: str = ""
    attempt: int = 0
    impact: Impact | None = None


@dataclass(frozen=True)
class Plan:
    """What an atomic batch would do. If it changes definitions and none is rejected, it has `impact` and `events`."""

    verdicts: list[Verdict]
    impact: Impact | None = None
    events: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Deletion:
    """Who withdrew a version, when and why."""

    position: int
    time: datetime
    actor: str
    reason: str = ""
    expired: bool = False


@dataclass(frozen=True)
class Version:
    """One published version of one partition. `partitions` holds key text."""

    artifact: str
    version: str
    position: int
    time: datetime
    actor: str
    partitions: Key = field(default_factory=dict)
    window: Window | None = None
    uri: str = ""
    digest: str = ""
    description: str = ""
    attrs: dict[str, str] = field(default_factory=dict)
    parents: list[dict[str, str]] = field(default_factory=list)
    run: str = ""
    flagged: bool = False
    reason: str = ""
    attempt: int = 0
    deleted: Deletion | None = None


@dataclass(frozen=True)
class Slot:
    """A partition, whether or not it has a version. A late one says when it was `due`."""

    partitions: Key
    window: Window | None = None
    due: datetime | None = None


@dataclass(frozen=True)
class Waiver:
    """A partition that will not come. `trigger` is set where it is waived because its inputs are."""

    partitions: Key
    reason: str
    position: int
    time: datetime
    actor: str
    window: Window | None = None
    trigger: str = ""


@dataclass(frozen=True)
class Landing:
    """The end of a wait. Reads as of `position` see all of its partitions."""

    artifact: str
    partitions: int
    position: int
    waived: int = 0


@dataclass(frozen=True)
class Schema:
    """An artifact's keys, which `declare` takes back as they are."""

    keys: Json = field(default_factory=dict)
    declared: bool = False
    description: str = ""
    owner: str = ""
    retired: bool = False


@dataclass(frozen=True, kw_only=True)
class Counts:
    """How many partitions are in each state."""

    defined: int = 0
    landed: int = 0
    missing: int = 0
    late: int = 0
    waived: int = 0
    stale: int = 0
    running: int = 0
    failed: int = 0


@dataclass(frozen=True)
class Band(Counts):
    """A row or column of a coverage table, for the values from `first` to `last`."""

    label: str
    first: str
    last: str


@dataclass(frozen=True)
class Coverage(Counts):
    """Counts in all, and in a table by time and one other key."""

    time_key: str = ""
    bucket: str = ""
    by: str = ""
    columns: list[Band] = field(default_factory=list)
    rows: list[Band] = field(default_factory=list)
    cells: list[list[Counts]] = field(default_factory=list)


@dataclass(frozen=True)
class Lineage:
    """What a version was made from, and what was made from it, nearest first."""

    upstream: list[Version] = field(default_factory=list)
    downstream: list[Version] = field(default_factory=list)


@dataclass(frozen=True)
class Cause:
    """One root of a partition's state. `read` and `latest` are the ids of a changed input's versions."""

    reason: str
    artifact: str = ""
    partitions: Key = field(default_factory=dict)
    trigger: str = ""
    run: str = ""
    error: str = ""
    due: datetime | None = None
    read: str = ""
    latest: str = ""


@dataclass(frozen=True)
class Why:
    """A partition's state, and what upstream is the cause of it."""

    artifact: str
    state: Literal["landed", "stale", "waived", "missing", "late", "not_due"]
    partitions: Key = field(default_factory=dict)
    due: datetime | None = None
    causes: list[Cause] = field(default_factory=list)
    truncated: bool = False


@dataclass(frozen=True)
class StatusItem:
    """Something that needs a person now."""

    kind: str
    count: int = 0
    since: datetime | None = None
    artifact: str = ""
    trigger: str = ""
    owner: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Event:
    """One entry of the history. `document` is all of it, with the members that only some types have."""

    type: str
    position: int
    time: datetime
    document: Json = field(repr=False)
    actor: str = ""
    artifact: str = ""
    version: str = ""
    partitions: Key = field(default_factory=dict)
    window: Window | None = None
    uri: str = ""
    trigger: str = ""
    run: str = ""
    flagged: bool = False
    reason: str = ""


@dataclass(frozen=True)
class Change:
    """One net difference between two moments."""

    change: str
    position: int
    actor: str = ""
    artifact: str = ""
    partitions: Key = field(default_factory=dict)
    before: Version | None = None
    after: Version | None = None
    schema_before: Schema | None = None
    schema_after: Schema | None = None
    set: str = ""
    keys: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Head:
    """The ledger's id, and the position and hash of one commit."""

    ledger: str
    position: int
    hash: str
    time: datetime | None = None


@dataclass(frozen=True)
class File:
    """Bytes that the ledger stores. Publish `uri` and `digest` within an hour, or they may be reclaimed."""

    digest: str
    size: int
    uri: str


@dataclass(frozen=True)
class Reclaimed:
    """What a reclaim removed. `recent` counts the unused files that were too new to go."""

    files: int
    bytes: int
    recent: int


@dataclass(frozen=True)
class Token:
    """An access token. Only a new one has its `secret`."""

    name: str
    role: str
    prefixes: list[str] = field(default_factory=list)
    created: datetime | None = None
    secret: str = field(default="", repr=False)
