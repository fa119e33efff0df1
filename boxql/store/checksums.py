"""Checksums of a snapshot's files. RocksDB takes a cut manifest for an older state, and may loop on a damaged table."""

import os
from collections.abc import Mapping
from pathlib import Path

from xxhash import xxh3_64

from boxql.store import table

# Files that never change once written, and that snapshots share by hard links.
SHARED = (".sst", table.SUFFIX)
_OTHERS = ("CURRENT", "MANIFEST")
_BLOCK = 1 << 18
# The checksums that this process has computed, by what tells one state of one file from any other.
_known: dict[tuple[object, ...], str] = {}
_KNOWN_FILES = 10_000


def of_snapshot(path: Path, earlier: Mapping[str, str]) -> dict[str, str]:
    """Shared files keep their earlier checksums, so that damage to them is never taken for their content."""
    names = [name for name in os.listdir(path) if name.endswith(SHARED) or name.startswith(_OTHERS)]
    return {name: (name.endswith(SHARED) and earlier.get(name)) or of_file(f"{path}/{name}") for name in names}


def fault(path: Path, checksums: Mapping[str, str], *, again: bool = False) -> str | None:
    """What is wrong with the files, if anything. A process reads each shared file only once, unless told `again`."""
    for name, checksum in checksums.items():
        try:
            state = os.stat(file := f"{path}/{name}")
        except FileNotFoundError:
            return f"{name} is missing"
        key = (name, state.st_dev, state.st_ino, state.st_size, state.st_mtime_ns)
        if again or _known.get(key) != checksum:
            if of_file(file) != checksum:
                return f"{name} has changed since it was written"
            if len(_known) > _KNOWN_FILES:
                _known.clear()
            if name.endswith(SHARED):
                _known[key] = checksum
    return None


def of_file(path: str | Path) -> str:
    digest = xxh3_64()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()
