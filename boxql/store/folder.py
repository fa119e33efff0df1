"""The data folder: its format, its locks, and writes to it that survive a crash.

format         the version of this layout
*.lock         held by the one writer and the one trainer
store/current  the version of the newest snapshot. Replacing this file is what commits
store/VERSION  a snapshot: Oxigraph's files, the literals as written, the commit's record and the change log
store/work-*   the writer's scratch copy, never read after a crash
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from boxql.errors import FolderError

FORMAT = "boxql 2"
# These are read as they are, and the first writer brings them up to date.
EARLIER_FORMATS = ("boxql 1",)
# How long a lock is waited for. Its holder may be the child of a server that was killed a moment ago.
LOCK_SECONDS = 1.0


def check(folder: Path) -> str:
    """The folder's format. Raises unless this is a data folder that this release can read."""
    if not (folder / "format").is_file():
        raise FolderError(f"There is no boxql data in {folder}. Run `boxql load FILE` first, or name it with --data.")
    found = (folder / "format").read_text(errors="replace").strip()
    if found not in (FORMAT, *EARLIER_FORMATS):
        raise FolderError(
            f"{folder} has the format {found!r}, and this release reads {FORMAT!r}. "
            "Export it with the release that wrote it, and load that into a new folder."
        )
    return found


def is_data_folder(path: Path) -> bool:
    """Of any release."""
    try:
        with (path / "format").open("rb") as file:
            return file.read(6) == b"boxql "
    except OSError:
        return False


def is_empty(folder: Path) -> bool:
    """Hidden files do not count, nor what a new volume has."""
    return all(entry.name.startswith((".", "lost+found")) for entry in folder.iterdir())


def create(folder: Path) -> None:
    """Makes a data folder, unless it is one. A folder with other files in it is not taken over."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "format").exists():
        if not is_empty(folder):
            raise FolderError(f"{folder} holds other files. Name a new or empty folder with --data.")
        write_atomically(folder / "format", FORMAT + "\n")
        sync(folder.parent)
    check(folder)


def lock(folder: Path, role: str, advice: str) -> IO[bytes]:
    """Takes a role that one process has at a time, until the returned file is closed or the process ends."""
    path = folder / f"{role}.lock"
    path.touch()
    with ExitStack() as on_failure:
        file = on_failure.enter_context(path.open("r+b", buffering=0))
        deadline = time.monotonic() + LOCK_SECONDS
        while not try_lock(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                holder = file.read().decode(errors="replace").strip()
                raise FolderError(f"{folder} is in use by another {role} (process {holder}). {advice}")
            time.sleep(0.01)
        # Written in place, which works on a full disk too.
        file.write(b"%10d" % os.getpid())
        on_failure.pop_all()
    return file


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def training_lock(folder: Path) -> IO[bytes]:
    return lock(folder, "trainer", "Wait until it has finished: `boxql status` shows its model.")


def is_training(folder: Path) -> bool:
    if not (folder / "trainer.lock").exists():
        return False
    with (folder / "trainer.lock").open("rb") as file:
        return not try_lock(file.fileno(), fcntl.LOCK_SH)


def write_atomically(path: Path, text: str) -> None:
    """After a crash, the file has either its old text or the new one."""
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    """Waits until a file's content, or a directory's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def disk_errors(folder: Path) -> Iterator[None]:
    """Turns a full disk, a missing permission or a damaged file into a message."""
    try:
        yield
    except OSError as error:
        raise FolderError(f"Cannot use {folder}: {error}") from error
