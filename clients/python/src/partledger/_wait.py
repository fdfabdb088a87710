"""Asks the ledger, which does the waiting, whether a selection has landed."""

from dataclasses import dataclass
from http import HTTPStatus

from ._client import duration
from ._decode import decode
from ._errors import LedgerError
from ._records import Landing
from ._transport import Transport, route
from ._values import Selection, selection_query


@dataclass
class Wait:
    artifact: str
    selection: Selection
    #: The ledger's time at the first answer. Sending it back keeps "yesterday" the same day past midnight.
    began: str = ""
    #: What the ledger last said is still to land.
    lacking: str = ""

    def ask(self, transport: Transport, seconds: float = 0) -> Landing | None:
        query = [*selection_query(self.selection), ("timeout", duration(seconds))]
        if self.began:
            query.append(("began", self.began))
        path = route("artifacts", self.artifact, "wait")
        try:
            return decode(Landing, transport.call("GET", path, query, timeout=transport.timeout + seconds))
        except LedgerError as error:
            if error.status != HTTPStatus.REQUEST_TIMEOUT:
                raise
            self.began, self.lacking = self.began or error.problem.get("began", ""), str(error)
            return None
