"""HTTP to one of several servers, over kept connections, with retries."""

import http.client
import json
import os
import random
import ssl
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode, urlsplit

from ._decode import Json
from ._errors import LedgerError, NotFound, Rejected, Unavailable

Query = Sequence[tuple[str, str]]

_TRANSIENT = (429, 502, 503, 504)
_RETRY_FOR = 30.0
# A wrong address should not look like a hang.
_FIRST_CONTACT_RETRY_FOR = 1.0


def route(*segments: str) -> str:
    """Join a path under /v1. Each segment stays one segment, whatever it holds."""
    return "/v1/" + "/".join(quote(segment, safe="").replace(".", "%2E") for segment in segments)


@dataclass(frozen=True)
class _Request:
    method: str
    target: str
    headers: dict[str, str]
    timeout: float
    # A file is sent from its start on each try.
    body: bytes | BinaryIO | None = None
    # The caller reads a successful answer, and closes it.
    streamed: bool = False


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

    def exchange(self, request: _Request) -> tuple[http.client.HTTPResponse, bytes]:
        target = self._parts.path.rstrip("/") + request.target
        while True:
            connection = self._take()
            reused, connection.timeout = connection.sock is not None, request.timeout
            try:
                if reused:
                    connection.sock.settimeout(request.timeout)
                if not isinstance(request.body, bytes | None):
                    request.body.seek(0)
                try:
                    connection.request(request.method, target, request.body, request.headers)
                except (BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                    # A server refuses a body that is too large, and hangs up, before all of it is sent.
                    if connection.sock is None:
                        raise
                response = connection.getresponse()
                if request.streamed and response.status // 100 == 2:
                    if connection.sock:
                        connection.sock.close()  # The socket stays open until the response is closed too.
                    return response, b""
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
        self._headers = {"Content-Type": "application/json"} | _authorization(token)
        self._retry_for = retry_for
        self._preferred = 0
        self._answered = False

    def call(
        self, method: str, path: str, query: Query = (), body: Any = None, timeout: float | None = None, token: str = ""
    ) -> Json:
        data = None if body is None else json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        headers = self._headers | _authorization(token)
        return self._send(_Request(method, _target(path, query), headers, timeout or self.timeout, data))[1]

    def upload(self, method: str, path: str, content: BinaryIO) -> Json:
        size = content.seek(0, os.SEEK_END)
        headers = self._headers | {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        return self._send(_Request(method, path, headers, self.timeout, content))[1]

    def open(self, path: str, query: Query = (), timeout: float | None = None) -> http.client.HTTPResponse:
        """Return a long answer unread. The time-out bounds each silence in it."""
        request = _Request("GET", _target(path, query), self._headers, timeout or self.timeout, streamed=True)
        return self._send(request)[0]

    def _send(self, request: _Request) -> tuple[http.client.HTTPResponse, Json]:
        """Try one server after another, pausing between rounds, until there is a lasting outcome."""
        began, backoff = time.monotonic(), 0.05
        while True:
            pause, first = backoff * random.uniform(0.5, 1), self._preferred
            for index in ((first + step) % len(self._servers) for step in range(len(self._servers))):
                server = self._servers[index]
                try:
                    response, content = server.exchange(request)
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
                return response, answer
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


def _authorization(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def _target(path: str, query: Query) -> str:
    return f"{path}?{urlencode(query)}" if query else path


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
        raise Rejected(detail, status, document)
    raise (NotFound if status in (404, 410) else LedgerError)(detail, status, document)
