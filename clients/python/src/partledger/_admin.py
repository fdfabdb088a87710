"""Stored files, backups and access tokens."""

import hashlib
import http.client
import io
import os
from collections.abc import Callable, Iterable
from typing import BinaryIO, Literal

from ._client import Client, duration, query
from ._decode import decode
from ._errors import LedgerError, Unavailable
from ._ids import new_secret
from ._records import File, Head, Reclaimed, Token
from ._transport import route

_CHUNK_BYTES = 1 << 20


class Admin(Client):
    def upload(self, content: bytes | str | os.PathLike[str] | BinaryIO) -> File:
        """Store bytes, the file at a path, or all of an open file that can seek."""
        if isinstance(content, str | os.PathLike):
            with open(content, "rb") as file:
                return self.upload(file)
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        source.seek(0)
        return decode(File, self._transport.upload("PUT", route("files", _digest(source.read)), source))

    def download(self, digest: str, into: BinaryIO) -> None:
        """Write a stored file to an open one, and check its bytes. After an error, discard what was written."""
        with self._transport.open(route("files", digest)) as response:

            def copy(size: int) -> bytes:
                try:
                    chunk = response.read(size)
                except (OSError, http.client.HTTPException) as error:
                    raise Unavailable(f"the download of {digest} broke off: {error}") from error
                into.write(chunk)
                return chunk

            if (received := _digest(copy)) != digest:
                raise LedgerError(f"the bytes of file {digest} arrived with the digest {received}")

    def reclaim_files(self, *, older_than: float | None = None, dry_run: bool = False) -> Reclaimed:
        """Remove the stored files that no undeleted version uses, but for those of the last `older_than` seconds."""
        parameters = query(older_than=None if older_than is None else duration(older_than), dry_run=dry_run)
        return decode(Reclaimed, self._transport.call("POST", route("files", "reclaim"), parameters))

    def open_backup(self, after: Head | None = None) -> BinaryIO:
        """Stream a backup of everything, or of what follows a head. `ledgerctl` verifies and restores it."""
        return self._transport.open(route("backup"), query(after=after.position, hash=after.hash) if after else ())

    def create_token(
        self, name: str, role: Literal["read", "write", "admin"], *, prefixes: Iterable[str] = ()
    ) -> Token:
        """Make an access token, and return it with its secret. Once there is one, every request needs a token."""
        # With the secret chosen here, a retry after a lost answer gets the same token.
        secret = new_secret()
        confined = [prefixes] if isinstance(prefixes, str) else list(prefixes)
        request = {"name": name, "role": role, "prefixes": confined, "secret": secret}
        # The retry that follows a ledger's first token has to be made with that token.
        answer = self._transport.call("POST", route("tokens"), body=request, token=self._transport.token or secret)
        return decode(Token, answer)

    def tokens(self) -> list[Token]:
        """Return the access tokens, without their secrets."""
        return [*self._each(Token, route("tokens"))]

    def revoke_token(self, name: str) -> None:
        """End a token on every server."""
        self._transport.call("DELETE", route("tokens", name))


def _digest(read: Callable[[int], bytes]) -> str:
    sha256 = hashlib.sha256()
    while chunk := read(_CHUNK_BYTES):
        sha256.update(chunk)
    return "sha256:" + sha256.hexdigest()
