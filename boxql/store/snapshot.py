"""Snapshots: states of the store that never change, and that any process can read beside the writer."""

import fcntl
import os
import shutil
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pyoxigraph import Quad, Store

from boxql.errors import FolderError
from boxql.store import changes, checksums, forms
from boxql.store.changes import Change
from boxql.store.commit import RECORD, Commit
from boxql.store.folder import check, disk_errors, try_lock
from boxql.store.table import Table


class Snapshot:
    """Its files stay on the disk for as long as this object lives, so keep it while you read results from it."""

    def __init__(self, path: Path) -> None:
        pin = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, pin)
        fcntl.flock(pin, fcntl.LOCK_SH)
        self.path = path
        try:
            self.commit = Commit.read(path)
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(path, error) from error

    @property
    def folder(self) -> Path:
        """The data folder."""
        return self.path.parents[1]

    @property
    def version(self) -> str:
        return self.commit.version

    @property
    def triples(self) -> int:
        return self.commit.triples

    @property
    def prefixes(self) -> dict[str, str]:
        """Those that the loaded files declared."""
        return self.commit.prefixes

    @cached_property
    def store(self) -> Store:
        """Queries read this. Its numbers and dates are in canonical form."""
        self._check_files()
        try:
            return Store.read_only(str(self.path))
        except (OSError, RuntimeError) as error:
            raise _damaged(self.path, error) from error

    @property
    def has_forms(self) -> bool:
        """Whether any literal may be stored in another form than it was written."""
        return bool(self._forms)

    def as_written(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        """Quads of `store`, with their literals as they came in. One that came as `1` and as `01` gives both."""
        return forms.as_written(self._forms, quads)

    def written_text(self, text: bytes) -> bytes:
        """The same for N-Quads."""
        return forms.written_text(self._forms, text)

    def verify(self) -> None:
        """Reads all of the snapshot anew, and raises if it is not what was committed."""
        self._check_files(again=True)
        if not self.commit.checksums:
            try:
                found = sum(1 for _ in self.store)
            except (OSError, RuntimeError) as error:
                raise _damaged(self.path, error) from error
            if found != self.triples:
                raise _damaged(self.path, f"it holds {found:,} triples, not {self.triples:,}")

    def writable_copy(self, target: Path) -> Store:
        """It shares the snapshot's tables, which never change, so it takes the same time at any size."""
        self._check_files()
        target.mkdir()
        # Without this file, Oxigraph would open the copy as a new, empty store.
        if not (self.path / "CURRENT").exists():
            raise _damaged(self.path, "CURRENT is missing")
        for file in self.path.iterdir():
            (os.link if file.suffix in checksums.SHARED else shutil.copyfile)(file, target / file.name)
        try:
            return Store(target)
        except RuntimeError as error:
            raise _damaged(self.path, error) from error

    def changes_since(self, version: str) -> Sequence[Change] | None:
        """What changed after a version, in order. `None` if the log cannot tell, as after a large load."""
        if version == self.version:
            return ()
        return changes.read(self.path / changes.LOG, self.commit.log_size, version)

    @cached_property
    def _forms(self) -> Table:
        self._check_files()
        return Table(self.path)

    def _check_files(self, *, again: bool = False) -> None:
        if fault := checksums.fault(self.path, self.commit.checksums, again=again):
            raise _damaged(self.path, fault)


class Uncommitted(Snapshot):
    """A store that is still being written, for one read between two changes. No log leads to its version."""

    def __init__(self, store: Store, written: Table, commit: Commit) -> None:
        self.store, self._forms, self.commit = store, written, commit

    def changes_since(self, version: str) -> None:
        return None


def current_version(folder: Path) -> str:
    """The version of the newest snapshot. It is cheap enough to ask before every query."""
    try:
        with open(f"{folder}/store/current", "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError as error:
        with disk_errors(folder):
            check(folder)
        raise FolderError(f"Cannot read the store in {folder}: {error.strerror}. Run `boxql load FILE`.") from error


def newest(folder: Path, known: Snapshot | None = None) -> Snapshot:
    """The newest snapshot of a folder. That is `known` itself, if nothing was committed since."""
    version = current_version(folder)
    if known and known.version == version:
        return known
    with disk_errors(folder):
        check(folder)
        while True:
            try:
                return Snapshot(folder / "store" / version)
            except FileNotFoundError as error:
                # The writer may have replaced and swept it since its version was read.
                missing, version = version, current_version(folder)
                if version == missing:
                    raise _damaged(folder, error) from error


def remove_unless_read(path: Path) -> None:
    """Removes a snapshot, or the remains of one, unless some process is reading it."""
    pin = os.open(path, os.O_RDONLY)
    try:
        if try_lock(pin, fcntl.LOCK_EX):
            # The record goes first: if this is cut short, no reader takes what is left for a snapshot.
            (path / RECORD).unlink(missing_ok=True)
            shutil.rmtree(path, ignore_errors=True)
    finally:
        os.close(pin)


def _damaged(path: Path, cause: object) -> FolderError:
    return FolderError(f"{path} is damaged ({cause}). Restore a backup, or load the files into a new folder.")
