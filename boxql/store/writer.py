"""The one writer of a data folder.

It changes a scratch copy of the store. A commit writes that copy out as a snapshot, and then names it in
`store/current` by an atomic rename. A failure or a crash before the rename leaves nothing to repair: the scratch copy
is thrown away, and the next one is cloned from the current snapshot.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from boxql.errors import BoxqlError, FolderError
from boxql.store import checksums
from boxql.store.commit import RECORD
from boxql.store.folder import FORMAT, check, create, disk_errors, lock, write_atomically
from boxql.store.forms import wide_predicates
from boxql.store.snapshot import Snapshot, newest, remove_unless_read
from boxql.store.transaction import Transaction

# RocksDB's manifest grows with each commit and is copied by each. Opening the store again starts a new one.
COMMITS_PER_OPENING = 200


class Writer:
    """Makes the folder if there is none, and holds it until `close`. Threads take turns."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._directory = folder / "store"
        self._turn = threading.Lock()
        self._work: Transaction | None = None
        self._commits = 0
        with disk_errors(folder):
            create(folder)
            self._lock = lock(folder, "writer", "Stop it first, or send the change to it if it is a writable server.")
            try:
                if check(folder) != FORMAT:
                    write_atomically(folder / "format", FORMAT + "\n")
                self._directory.mkdir(exist_ok=True)
                self.snapshot: Snapshot = self._first_snapshot()
                self._sweep()
            except BaseException:
                self._lock.close()
                raise

    @property
    def version(self) -> str:
        return self.snapshot.version

    @property
    def triples(self) -> int:
        return self.snapshot.triples

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """All or nothing. When the block has ended, its changes are on the disk and in the newest snapshot."""
        with self._turn, disk_errors(self.folder):
            if self._lock.closed:
                raise ValueError("The writer is closed.")
            try:
                work = self._work = self._work or Transaction(self._directory, self.snapshot)
                yield work
                if self._uncommitted():
                    self.snapshot = self._commit(work)
                elif self._redescribed():
                    write_atomically(self.snapshot.path / RECORD, work.record.to_json())
                    self.snapshot.commit = work.record
            finally:
                if self._uncommitted() or self._redescribed() or self._commits >= COMMITS_PER_OPENING:
                    self._discard()
                    self.snapshot = newest(self.folder, self.snapshot)
                self._sweep()

    def commit_together[T](self, jobs: Sequence[Callable[[Transaction], T]]) -> list[T | BoxqlError]:
        """Runs jobs in order, each all or nothing, for the price of one commit. If one fails, the others run again."""
        before = self.version
        try:
            with self.transaction() as transaction:
                return [job(transaction) for job in jobs]
        except BoxqlError as error:
            if self.version != before:  # The fault came after the rename, so a second run would apply them twice.
                return [FolderError(f"{error}. This write was applied, but a power cut may undo it.")] * len(jobs)
            if len(jobs) == 1:
                return [error]
        return [outcome for job in jobs for outcome in self.commit_together([job])]

    def close(self) -> None:
        with self._turn, closing(self._lock):
            if self._work:
                self._discard()
                self._sweep()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _first_snapshot(self) -> Snapshot:
        # With data but no pointer to it, the folder is damaged, not new: `newest` says so, and nothing is swept.
        first_attempts = ("0-", "work-", ".")
        if any(not path.name.startswith(first_attempts) for path in self._directory.iterdir()):
            return self._upgraded(newest(self.folder))
        self._work = Transaction(self._directory, None)
        return self._commit(self._work)

    def _upgraded(self, snapshot: Snapshot) -> Snapshot:
        """A snapshot of the format `boxql 1` gets what its record lacks, once it has been read through."""
        if not snapshot.commit.checksums:
            snapshot.verify()
            sums, wide = checksums.of_snapshot(snapshot.path, {}), wide_predicates(snapshot.store)
            snapshot.commit = replace(snapshot.commit, checksums=sums, wide=wide)
            write_atomically(snapshot.path / RECORD, snapshot.commit.to_json())
        return snapshot

    def _commit(self, work: Transaction) -> Snapshot:
        snapshot = work.snapshot()
        write_atomically(self._directory / "current", snapshot.version)
        self._commits += 1
        return snapshot

    def _uncommitted(self) -> bool:
        return self._work is not None and (self._work.dirty or self._work.record.version != self.version)

    def _redescribed(self) -> bool:
        """Whether the same triples now come from other files. The version stays, and with it every cached answer."""
        old, new = self.snapshot.commit, self._work.record if self._work else self.snapshot.commit
        return (new.files, new.edited, new.reduced) != (old.files, old.edited, old.reduced)

    def _discard(self) -> None:
        if self._work:
            self._work.close()
        self._work, self._commits = None, 0

    def _sweep(self) -> None:
        """What cannot be removed now is left for the next time. That fails no write."""
        for path in self._directory.iterdir():
            with suppress(OSError):
                if path.is_dir() and path != self.snapshot.path and not (self._work and path == self._work.path):
                    remove_unless_read(path)
