"""What can go wrong."""

from typing import Any


class LedgerError(Exception):
    """A call that failed. `status` is the HTTP status, or 0 if no server answered. `problem` is the whole answer."""

    def __init__(self, detail: str, status: int = 0, problem: dict[str, Any] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.problem = problem or {}


class NotFound(LedgerError):
    """A read of something that the ledger does not hold, or has deleted."""


class Rejected(LedgerError):
    """A write that the ledger refused. Nothing was logged."""


class Unavailable(LedgerError):
    """No server could answer in time. A write may have landed: repeat it with the same version or id."""
