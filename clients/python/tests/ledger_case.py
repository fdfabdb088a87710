"""The base of the tests against the ledger at LEDGER_URL."""

import unittest
from typing import Any

from partledger import Ledger, Version


class LedgerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.ledger = Ledger()
        self.addCleanup(self.ledger.close)
        self.name = self.id().rsplit(".", 1)[-1]

    def latest(self, artifact: str, where: Any = None, **options: Any) -> Version:
        version = self.ledger.get(artifact, where, **options)
        assert version is not None
        return version
