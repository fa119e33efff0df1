"""The change log: lines of `A quad .` and `D quad .`, with a `V version` line after each commit.

The log only grows, so snapshots share one file, and each knows how much of it is its own.
"""

import mmap
import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import Quad, RdfFormat, parse

LOG = "changes"
# The log starts again past this size, which keeps the disk flat. It is about 100,000 changes.
LOG_BYTES = 16 << 20


class Change(NamedTuple):
    added: bool
    quad: Quad


def new_version(changes: int) -> str:
    """The number of changes since the folder was made, and a random part that no copy of the folder can repeat."""
    return f"{changes}-{secrets.token_hex(8)}"


def changes_before(version: str) -> int:
    return int(version.partition("-")[0])


def changes_between(older: str, newer: str) -> int:
    """How many triples were added or removed from one version to another. It reads nothing."""
    return abs(changes_before(newer) - changes_before(older))


def append(log: Path, changes: Sequence[Change] | None, version: str) -> int:
    """Records a commit, and returns the size of the log. With `None`, what came before is forgotten."""
    if changes is None or log.stat().st_size > LOG_BYTES:
        log.unlink(missing_ok=True)
        changes = ()
    with log.open("ab") as file:
        file.writelines(f"\n{'A' if added else 'D'} {quad} .".encode() for added, quad in changes)
        file.write(f"\nV {version}".encode())
        return file.tell()


def resume(log: Path, size: int) -> bool:
    """Cuts off what a crash left after the last commit. Says whether the log can be continued."""
    if whole := _holds(log, size):
        os.truncate(log, size)
    return whole


def read(log: Path, size: int, since: str) -> list[Change] | None:
    """The changes after a version, or `None` if the log does not reach back to it."""
    if not _holds(log, size):
        return None
    with log.open("rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as content:
        start = content.rfind(f"\nV {since}".encode())
        if start < 0:
            return None
        lines = [line for line in content[start:].split(b"\n") if line.startswith((b"A", b"D"))]
    quads = parse(b"\n".join(line[2:] for line in lines), RdfFormat.N_QUADS, lenient=True)
    try:
        return [Change(line.startswith(b"A"), quad) for line, quad in zip(lines, quads, strict=True)]
    except SyntaxError, ValueError, MemoryError:  # It is damaged, or has a term that is too large for the parser.
        return None


def _holds(log: Path, size: int) -> bool:
    return log.exists() and log.stat().st_size >= size
