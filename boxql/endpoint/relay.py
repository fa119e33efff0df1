"""Lets a command have a running server predict for it. Loading the model takes far longer than one prediction.

They meet at a Unix socket, in a folder that only their common user can enter. So a query goes to no stranger, and no
other user gets past the guards of the HTTP side.
"""

import hashlib
import os
import socket
import stat
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from boxql.answer.lists.listing import Listing
from boxql.endpoint.workers.channel import Channel
from boxql.endpoint.workers.jobs import Relayed
from boxql.errors import BoxqlError, InvalidInput, LimitExceeded, NotReady


def relay(folder: Path, job: Relayed | Listing) -> Any:
    """The server's answer, or None if no server runs, or it has none for a reason of its own, such as --timeout."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(_address(folder)))
            (channel := Channel(connection)).send(job)
            answer = channel.receive()
    except OSError, EOFError:
        return None
    if isinstance(answer, InvalidInput | LimitExceeded | NotReady):
        raise answer
    return None if isinstance(answer, Exception) else answer


class Relay:
    """The server's side. A server that cannot have the socket does without it."""

    def __init__(self, folder: Path, answer: Callable[[Relayed | Listing], object]) -> None:
        self._answer, self._listener = answer, socket.socket(socket.AF_UNIX)
        self._address: Path | None = None
        with suppress(OSError):
            address = _address(folder)
            address.unlink(missing_ok=True)  # This server holds the folder, so what is there was left by a dead one.
            self._listener.bind(str(address))
            self._address = address
            self._listener.listen()
            threading.Thread(target=self._accept, name="relay", daemon=True).start()

    def close(self) -> None:
        with self._listener, suppress(OSError):
            if self._address:
                self._address.unlink()
                self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with self._listener, suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[Channel(self._listener.accept()[0])], daemon=True).start()

    def _serve(self, channel: Channel) -> None:
        with suppress(OSError, EOFError):
            try:
                channel.send(self._answer(channel.receive()))
            except BoxqlError as error:
                channel.send(error)


def _address(folder: Path) -> Path:
    """It names the data folder and this very installation, so that both sides would give the same answer."""
    home = Path(tempfile.gettempdir(), f"boxql-{os.getuid()}")
    home.mkdir(0o700, exist_ok=True)
    found = home.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{home} is not this user's alone")
    place = folder.stat()
    identity = folder.resolve(), place.st_dev, place.st_ino, __file__, os.stat(__file__).st_mtime_ns
    return home / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
