"""Client of partledger, a ledger of data partitions. The rules stay in the server."""

from ._errors import LedgerError, NotFound, Rejected, Unavailable
from ._ledger import Ledger
from ._records import Effect, Impact, Plan, Run, Slot, Verdict, Version, Window
from ._values import Member, Range, Span, TimePartition

__all__ = [
    "Effect",
    "Impact",
    "Ledger",
    "LedgerError",
    "Member",
    "NotFound",
    "Plan",
    "Range",
    "Rejected",
    "Run",
    "Slot",
    "Span",
    "TimePartition",
    "Unavailable",
    "Verdict",
    "Version",
    "Window",
]
