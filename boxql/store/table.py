"""A table of texts by key, in sorted files that never change, so that snapshots share them.

Each commit that changes the table adds a file, and merges into it those that are not much larger. So there are few
files, and a lookup is a binary search in each, the newest first. Only a long run of lookups reads them into memory.
"""

import mmap
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from boxql.store.folder import sync

SUFFIX = ".table"
# A line is a newline, the hash of the key, and the text.
_HASH = 32
# Below this many bytes, a scan is quicker than halving again.
_SCANNED = 512
# One search takes as long as reading so many bytes into a dict, which takes three times their room.
_BYTES_PER_SEARCH = 500
_MOST_READ = 64 << 20


class Table:
    """A key that is absent has the empty text. `changed` holds what was set since the last `save`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._files = {path: _mapped(path) for path in sorted(directory.glob(f"*{SUFFIX}"))}
        self.changed: dict[str, str] = {}
        self._searches = 0
        self._whole: dict[bytes, bytes] | None = None

    def __bool__(self) -> bool:
        return bool(self._files or self.changed)

    def __getitem__(self, key: str) -> str:
        if (text := self.changed.get(key)) is not None or not self._files:
            return text or ""
        hashed = _hashed(key)
        if self._whole is not None:
            return self._whole.get(hashed, b"").decode()
        self._searches += 1
        if sum(map(len, self._files.values())) < min(self._searches * _BYTES_PER_SEARCH, _MOST_READ):
            self._whole = _entries(*self._files.values())
        for content in reversed(self._files.values()):
            if (found := _search(content, hashed)) is not None:
                return found.decode()
        return ""

    def save(self) -> list[Path]:
        """Writes the changes to the disk, and returns the files that make up the table."""
        self._searches, self._whole = 0, None
        if self.changed:
            number = max((int(path.stem) for path in self._files), default=0) + 1
            entries = {_hashed(key): text.encode() for key, text in self.changed.items()}
            while self._files and next(reversed(self._files.values())).size() < 2 * _size(entries):
                merged, content = self._files.popitem()
                entries = _entries(content) | entries
                merged.unlink()
            # An empty text is kept only while it may hide an entry of an older file.
            lines = sorted(key + text for key, text in entries.items() if text or self._files)
            path = self._directory / f"{number:012}{SUFFIX}"
            path.write_bytes(b"\n".join([b"", *lines, b""]))
            sync(path)
            self._files[path], self.changed = _mapped(path), {}
        return list(self._files)


def _hashed(key: str) -> bytes:
    return xxh3_128_hexdigest(key.encode()).encode()


def _entries(*files: mmap.mmap) -> dict[bytes, bytes]:
    return {line[:_HASH]: line[_HASH:] for content in files for line in content[:].split(b"\n") if line}


def _size(entries: dict[bytes, bytes]) -> int:
    return len(entries) * (_HASH + 1) + sum(map(len, entries.values()))


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _search(content: mmap.mmap, key: bytes) -> bytes | None:
    low, high = 0, len(content) - 1
    while high - low > _SCANNED:
        middle = (low + high) // 2
        start = content.find(b"\n", middle) + 1
        if start > high or content[start : start + _HASH] > key:
            high = middle
        else:
            low = start - 1
    start = content.find(b"\n" + key, low, high + _HASH + 1)
    return None if start < 0 else content[start + 1 + _HASH : content.find(b"\n", start + 1)]
