"""HTTP to one of several servers, over kept connections, with retries."""

import http.client
import json
import os
import random
import ssl
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from ._errors import LedgerError, NotFound, Rejected, Unavailable
from ._records import Json

Query = Sequence[tuple[str, str]]

_TRANSIENT = (429, 502, 503, 504)
_RETRY_FOR = 30.0
# A wrong address should not look like a hang.
_FIRST_CONTACT_RETRY_FOR = 1.0


def route(*segments: str) -> str:
    """Join a path under /v1. Each segment stays one segment, whatever it holds."""
    return "/v1/" + "/".join(quote(segment, safe="").replace(".", "%2E") for segment in segments)


class _Server:
    """One address and its idle connections, which any thread may take."""

    def __init__(self, url: str, ca_file: str | None) -> None:
        self.url = url if "://" in url else "http://" + url
        self._parts = urlsplit(self.url)
        if self._parts.scheme not in ("http", "https") or not self._parts.hostname:
            raise ValueError(f"{url!r} is not the address of a ledger, such as http://127.0.0.1:7420")
        self._tls = ssl.create_default_context(cafile=ca_file) if self._parts.scheme == "https" else None
        self._idle: deque[http.client.HTTPConnection] = deque()
        self._owner = os.getpid()

    def exchange(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str], timeout: float
    ) -> tuple[http.client.HTTPResponse, bytes]:
        while True:
            connection = self._take()
            reused, connection.timeout = connection.sock is not None, timeout
            try:
                if reused:
                    connection.sock.settimeout(timeout)
                try:
                    connection.request(method, self._parts.path.rstrip("/") + target, body, headers)
                except (BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                    # A server refuses a body that is too large, and hangs up, before all of it is sent.
                    if connection.sock is None:
                        raise
                response = connection.getresponse()
                content = response.read()
            except BaseException as error:
                connection.close()
                if reused and isinstance(error, ConnectionError | ssl.SSLEOFError):
                    continue  # the server had closed it while it lay idle
                raise
            self._idle.append(connection)
            return response, content

    def _take(self) -> http.client.HTTPConnection:
        if self._owner != os.getpid():  # a forked child must not speak on its parent's connections
            self.close()
            self._owner = os.getpid()
        try:
            return self._idle.pop()
        except IndexError:
            if self._tls:
                return http.client.HTTPSConnection(self._parts.netloc, context=self._tls)
            return http.client.HTTPConnection(self._parts.netloc)

    def close(self) -> None:
        idle, self._idle = self._idle, deque()
        for connection in list(idle):
            connection.close()


class Transport:
    """Makes calls that are safe to send more than once."""

    def __init__(
        self, urls: Sequence[str], token: str, ca_file: str | None, timeout: float, retry_for: float | None
    ) -> None:
        if not urls:
            raise ValueError("give at least one address of the ledger")
        if not token.isprintable():
            raise ValueError("the token holds a line break or another control character")
        self.timeout = timeout
        self.token = token
        self._servers = [_Server(url, ca_file) for url in urls]
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._retry_for = retry_for
        self._preferred = 0
        self._answered = False

    def call(self, method: str, path: str, query: Query = (), body: Any = None, timeout: float | None = None) -> Json:
        """Try one server after another, pausing between rounds, until there is a lasting outcome."""
        target = f"{path}?{urlencode(query)}" if query else path
        data = None if body is None else json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        began, backoff = time.monotonic(), 0.05
        while True:
            pause, first = backoff * random.uniform(0.5, 1), self._preferred
            for index in ((first + step) % len(self._servers) for step in range(len(self._servers))):
                server = self._servers[index]
                try:
                    response, content = server.exchange(method, target, data, self._headers, timeout or self.timeout)
                except ssl.SSLCertVerificationError as error:
                    raise LedgerError(f"{server.url}: {error}; to trust a private CA, set LEDGER_CA_FILE") from error
                except (OSError, http.client.HTTPException) as error:
                    failure = Unavailable(f"cannot reach the ledger at {server.url}: {error}")
                    continue
                self._answered = True
                try:
                    answer = _read(server.url, response.status, content)
                except Unavailable as busy:
                    after = response.getheader("Retry-After", "")
                    failure, pause = busy, max(pause, int(after) if after.isdigit() else 0)
                    continue
                self._preferred = index
                return answer
            if time.monotonic() - began + pause > self._retry_budget():
                raise failure
            time.sleep(pause)
            backoff = min(backoff * 2, 2)

    def _retry_budget(self) -> float:
        if self._retry_for is not None:
            return self._retry_for
        return _RETRY_FOR if self._answered else _FIRST_CONTACT_RETRY_FOR

    def pages(self, path: str, query: Query = (), cursor: str = "") -> Iterator[Any]:
        """Yield the items of a list, fetching each page as it is needed."""
        while True:
            page = self.call("GET", path, [*query, ("cursor", cursor)] if cursor else query)
            yield from page["items"]
            if not (cursor := page.get("next", "")):
                return

    def close(self) -> None:
        for server in self._servers:
            server.close()


def _read(url: str, status: int, content: bytes) -> Json:
    try:
        document = json.loads(content or b"{}")
    except ValueError:
        document = None
    if not isinstance(document, dict):
        document = {"detail": f"{url} answered {status}, and not as a ledger does; check the address"}
    elif status // 100 == 2:
        return document
    detail = document.get("detail", f"{url} answered {status}")
    if status in _TRANSIENT:
        raise Unavailable(detail, status)
    if document.get("status") == "rejected":
        raise Rejected(detail, status)
    raise (NotFound if status in (404, 410) else LedgerError)(detail, status)
