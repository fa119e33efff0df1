"""Whole replies, kept under a key that holds all that decides them, so that nothing needs invalidating."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from boxql import limits
from boxql.endpoint.replies import Headers

Entry = tuple[Headers, bytes]

# About what the headers, the key and the bookkeeping of one entry take.
OVERHEAD_BYTES = 1024


class MemoryCache:
    """The in-process tier. The entry that was used longest ago leaves first."""

    def __init__(self, capacity: int = limits.CACHE_BYTES) -> None:
        self._entries: OrderedDict[Hashable, tuple[Entry, int]] = OrderedDict()
        self._capacity = capacity
        self._lock = threading.Lock()
        self.size = 0

    def get(self, key: Hashable) -> Entry | None:
        with self._lock:
            found = self._entries.get(key)
            if found is None:
                return None
            self._entries.move_to_end(key)
            return found[0]

    def put(self, key: Hashable, key_size: int, entry: Entry) -> None:
        size = OVERHEAD_BYTES + key_size + len(entry[1])
        with self._lock:
            if key not in self._entries:
                self._entries[key] = entry, size
                self.size += size
            while self.size > self._capacity:
                self.size -= self._entries.popitem(last=False)[1][1]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.size = 0
