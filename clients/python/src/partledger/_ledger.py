"""The client."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ._admin import Admin
from ._history import History
from ._reads import Reads
from ._transport import Transport
from ._triggers import Triggers
from ._worker import Work
from ._writes import Writes


class Ledger(Writes, Reads, History, Triggers, Work, Admin):
    """One ledger, reached through any of its servers. Threads may share it.

    The defaults come from LEDGER_URL (several are comma-separated), LEDGER_TOKEN and LEDGER_CA_FILE.
    `timeout` bounds one try; `retry_for` bounds the retries of one call (default 30 seconds, or one
    second while no server has ever answered).
    """

    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        token: str | None = None,
        *,
        ca_file: str | None = None,
        timeout: float = 60,
        retry_for: float | None = None,
    ) -> None:
        if url is None:
            url = os.environ.get("LEDGER_URL") or "http://127.0.0.1:7420"
        if token is None:
            token = os.environ.get("LEDGER_TOKEN", "")
        urls = url.replace(",", " ").split() if isinstance(url, str) else url
        ca_file = ca_file or os.environ.get("LEDGER_CA_FILE") or None
        self._transport = Transport(urls, token.strip(), ca_file, timeout, retry_for)

    def __enter__(self) -> Ledger:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop idle connections."""
        self._transport.close()
