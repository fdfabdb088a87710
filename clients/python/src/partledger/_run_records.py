"""What the ledger answers of triggers, runs and backfills. Members are named as in the HTTP API."""

import threading
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from ._decode import Json
from ._records import Key, Version, Window
from ._values import Where

RunState = Literal["waiting", "running", "succeeded", "failed", "superseded", "cancelled"]


@dataclass(frozen=True)
class Input:
    """An artifact that a trigger reads. `mapping` is as in {"kind": "time_window", "offset": -1}."""

    artifact: str
    where: Where = field(default_factory=dict)
    mapping: Json | None = None
    optional: bool = False
    wait_until: str = ""


@dataclass(frozen=True)
class Trigger:
    """A trigger as it is set, with the ledger's defaults filled in."""

    trigger: str
    inputs: list[Input] = field(default_factory=list)
    output: str = ""
    on: str = "landed"
    on_republish: str = ""
    attempts: int = 0
    concurrency: int = 0
    lease_seconds: float = 0
    backoff_seconds: float = 0
    delay_seconds: float = 0
    revision: str = ""
    paused: bool = False
    position: int = 0


@dataclass(frozen=True)
class Handover:
    """The last handing over of one of a run's attempts to a job elsewhere."""

    attempt: int
    since: datetime
    timeout_seconds: float
    until_landed: bool = False
    ended: bool = False


@dataclass(frozen=True)
class Run:
    """One attempt at a piece of downstream work.

    `inputs` maps each artifact to its pinned versions. `waived` and `missing` map artifacts to the partitions
    that the run goes without. All three are empty in a list of runs.
    """

    id: str
    trigger: str
    attempt: int
    position: int
    output: str = ""
    partitions: list[Key] = field(default_factory=list)
    window: Window | None = None
    inputs: dict[str, list[Version]] = field(default_factory=dict)
    lease_seconds: float = 30
    #: Set once the run was cancelled or went to another worker. Long work should check it and stop.
    lost: threading.Event = field(default_factory=threading.Event, repr=False, compare=False)
    waived: dict[str, list[Key]] = field(default_factory=dict)
    missing: dict[str, list[Key]] = field(default_factory=dict)
    state: RunState = "running"
    attempts: int = 0
    cause: str = ""
    revision: str = ""
    backfill: str = ""
    handover: Handover | None = None
    url: str = ""
    released: bool = False
    no_output: bool = False
    not_before: datetime | None = None
    error: str = ""
    error_line: str = ""
    updated: datetime | None = None
    # Set once a handler has itself handed the run over, given it back or finished it.
    _reported: threading.Event = field(default_factory=threading.Event, repr=False, compare=False)


@dataclass(frozen=True)
class InputExplanation:
    """Which partitions of one input are there. The lists may stop short of their counts."""

    artifact: str
    optional: bool = False
    present: list[Key] = field(default_factory=list)
    missing: list[Key] = field(default_factory=list)
    present_count: int = 0
    missing_count: int = 0


@dataclass(frozen=True)
class Explanation:
    """Why an output partition waits, or why it ran. `runs` are newest first."""

    ready: bool
    partitions: Key = field(default_factory=dict)
    reason: str = ""
    inputs: list[InputExplanation] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)


@dataclass(frozen=True)
class Backfill:
    """A backfill's plan, and under `progress` how many of its runs are in each state."""

    trigger: str
    id: str = ""
    state: str = ""
    error: str = ""
    where: Where = field(default_factory=dict)
    only: str = ""
    partitions: int = 0
    runs: int = 0
    not_ready: int = 0
    not_ready_sample: list[Key] = field(default_factory=list)
    not_due: int = 0
    underway: int = 0
    chain: bool = False
    progress: dict[RunState, int] = field(default_factory=dict)
