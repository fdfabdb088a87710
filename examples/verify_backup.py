#!/usr/bin/env python3
"""Verify a partledger backup, following docs/format.md.

Usage: verify_backup.py BACKUP [CHECKPOINT]
"""

from __future__ import annotations

import hashlib
import json
import sys
from pathlib import Path
from typing import Any, BinaryIO

Json = dict[str, Any]


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def read_line(file: BinaryIO) -> bytes:
    line = file.readline(2 << 20)
    require(line.endswith(b"\n"), "the backup is cut short")
    return line[:-1]


def instant(time: str) -> tuple[str, str]:
    """Make a time comparable, whatever its number of decimals."""
    seconds, _, fraction = time.removesuffix("Z").partition(".")
    return seconds, fraction.ljust(6, "0")


def extend(head: Json, line: bytes) -> Json:
    """Return the head of the chain with one more commit."""
    commit, position, time = json.loads(line), head["position"], head.get("time", "")
    place = f"the commit after position {position}"
    require(commit["format"] in (1, 2), f"{place} has an unknown format")
    require(head["ledger"] in ("", commit["ledger"]), f"{place} is of another ledger")
    require(commit["prev"] == head["hash"], f"{place} does not name the hash of the one before")
    require(commit["events"], f"{place} has no events")
    for event in commit["events"]:
        position += 1
        require(event["position"] == position, f"position {position} is missing")
        require(instant(event["time"]) >= instant(time), f"time goes backwards at position {position}")
        time = event["time"]
    cursor = {"cursor": commit["cursor"]} if commit["cursor"] else {}
    return {"ledger": commit["ledger"], "position": position, "time": time, "commits": head["commits"] + 1,
            "hash": hashlib.sha256(line).hexdigest(), **cursor}


def check_file(file: BinaryIO, digest: str, size: int) -> None:
    content = hashlib.sha256()
    while size > 0:
        chunk = file.read(min(size, 1 << 20))
        require(chunk, "the backup is cut short")
        content.update(chunk)
        size -= len(chunk)
    require(digest == "sha256:" + content.hexdigest() and file.read(1) == b"\n", f"file {digest} is damaged")


def passes(head: Json, checkpoint: Json) -> bool:
    return all(head[name] == checkpoint[name] for name in ("ledger", "position", "hash"))


def verify(file: BinaryIO, checkpoint: Json | None) -> Json:
    """Return the head of a sound backup, or raise ValueError."""
    header = json.loads(read_line(file))
    require(header["backup"] == 1, "the backup has an unknown format")
    head: Json = header["after"]
    passed = checkpoint is None or passes(head, checkpoint)
    for _ in range(header["head"]["commits"] - head["commits"]):
        head = extend(head, read_line(file))
        passed = passed or checkpoint is not None and passes(head, checkpoint)
    require(head == header["head"], "the last commit is not the one that the header names")

    count, digests = 0, hashlib.sha256()
    while "file" in (record := json.loads(read_line(file))):
        check_file(file, record["file"]["digest"], record["file"]["size"])
        digests.update(record["file"]["digest"].encode() + b"\n")
        count += 1
    trailer = {"end": {"hash": head["hash"], "files": count, "files_hash": digests.hexdigest()}}
    require(record == trailer, "the trailer does not match the contents")
    require(not file.read(1), "something follows the trailer")
    require(passed, "the chain does not pass the checkpoint")
    return head


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        checkpoint = json.loads(Path(sys.argv[2]).read_bytes()) if len(sys.argv) == 3 else None
        with open(sys.argv[1], "rb") as file:
            head = verify(file, checkpoint)
    except (OSError, ValueError) as fault:
        sys.exit(f"not verified: {fault}")
    except (KeyError, TypeError) as fault:
        sys.exit(f"not verified: a member is missing or of the wrong type: {fault}")
    print(f"verified ledger {head['ledger']} to position {head['position']}, hash {head['hash']}")


if __name__ == "__main__":
    main()
