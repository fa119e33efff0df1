"""The main loop of every worker process."""

import ctypes
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from boxql.endpoint.replies import Refusal
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.channel import Channel
from boxql.endpoint.workers.jobs import Late, Reroute, packed, unqueued
from boxql.errors import BoxqlError
from boxql.memory import keep_freed_memory

Emit = Callable[[object], None]

PR_SET_PDEATHSIG = 1


class Role(Protocol):
    def start(self) -> object:
        """Gets ready for jobs, and returns what the front is told about that."""

    def handle(self, job: Any) -> object:
        """Does one job and returns its last message. Earlier ones go through the `emit` that the role was made with."""


def work(make_role: Callable[[Settings, Emit], Role]) -> None:
    _end_with_parent()
    keep_freed_memory()
    channel = Channel(socket.socket(fileno=int(sys.argv[1])))

    def emit(value: object) -> None:
        channel.send((True, value))

    with suppress(EOFError, ConnectionError):
        role = make_role(channel.receive(), emit)
        channel.send(packed(_outcome(role.start)))
        while True:
            jobs, latest = unqueued(channel.receive())
            for job in jobs:
                channel.send(packed(_outcome(role.handle, job) if time.monotonic() < latest else Late))


def _outcome(step: Callable[..., object], *arguments: object) -> object:
    try:
        return step(*arguments)
    except (BoxqlError, Reroute) as error:
        return error
    except Exception as error:
        traceback.print_exc()
        return Refusal(500, f"A worker failed unexpectedly ({type(error).__name__}). The server's log has the details.")


def _end_with_parent() -> None:
    """A service manager signals every process at once, but it is for the front to end us, after its last request."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_await_end_of_input, daemon=True).start()
    if sys.platform == "linux":  # This works even while native code holds the interpreter's lock.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def _await_end_of_input() -> None:
    os.read(0, 1)
    os._exit(1)
