"""Prepares an error for the log: masks the secrets that only this process knows, and makes it fit a request.

The server masks what it can recognise by itself, such as a password in a URL, and then shortens the error.
"""

import json
import os
import re
from collections.abc import Iterator
from urllib.parse import quote

_MASK = "***"
# A shorter secret would match ordinary text.
_MIN_SECRET_LENGTH = 4
_LONG_VALUE_LENGTH = 16
# A request holds 64 KiB.
_MAX_ENCODED_BYTES = 63 * 1024

# The Go package events/redact holds the same lists.
_SECRET_WORD_ENDINGS = ("token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "apikey")
_SECRET_LAST_WORDS = ("pass", "pwd", "pat", "auth")
_HARMLESS_LAST_WORDS = ("file", "path", "dir", "url", "uri", "id", "name", "type")
_HARMLESS_VALUES = ("true", "false", "none", "null")


def report_text(text: str, token: str) -> str:
    """Return text without the token or the secrets of the environment, and short enough to send."""
    secrets = {secret for secret in (token, *_environment_secrets()) if len(secret) >= _MIN_SECRET_LENGTH}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, _MASK)
    text = text.encode(errors="replace").decode()
    # This keeps more of each end than the server will, so the server drops any secret that is split here.
    fitting, half = text, _MAX_ENCODED_BYTES // 2
    while len(json.dumps(fitting, ensure_ascii=False).encode()) > _MAX_ENCODED_BYTES:
        half = min(half, len(text) // 2) * 9 // 10
        fitting = f"{text[: half // 2]} … {text[-half * 3 // 2 :]}"
    return fitting


def _environment_secrets() -> Iterator[str]:
    for name, padded in os.environ.items():
        value = padded.strip()
        if _is_secret_variable(name, value):
            # An exception may show the value inside a URL, or as its repr.
            yield from (value, quote(os.fsencode(value), safe=""), repr(value)[1:-1])
        else:
            yield from re.findall(r"://[^\s/:]*:([^\s/]+)@", value)


def _is_secret_variable(name: str, value: str) -> bool:
    words = re.findall(r"[^_.-]+", name.lower())
    if not words or words[-1] in _HARMLESS_LAST_WORDS or value.lower() in _HARMLESS_VALUES:
        return False
    is_key = words[-1] == "key" and len(value) >= _LONG_VALUE_LENGTH
    if len(words) > 1 and (is_key or words[-1] in _SECRET_LAST_WORDS):
        return True
    return any(word.endswith(_SECRET_WORD_ENDINGS) for word in words)
