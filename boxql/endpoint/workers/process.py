"""One worker process, as the front sees it."""

import os
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from boxql.endpoint.replies import Refusal
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.channel import BUFFER_BYTES, Channel
from boxql.endpoint.workers.jobs import Allowance, unpacked

# Readers run side by side, one to a core. Threads within each would only take turns.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
# A query makes and frees many small objects. It takes a tenth less if glibc keeps more than 7 of each size at hand.
ALLOCATION = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=500"}


def _python() -> str:
    """In a server that embeds Python, such as uWSGI, `sys.executable` is that server."""
    if Path(sys.executable).name.lower().startswith("python"):
        return sys.executable
    return str(Path(sys.exec_prefix, "bin", f"python{sysconfig.get_python_version()}"))


class Worker:
    """Runs the module of this package that has the role's name. It dies with the thread that made it."""

    def __init__(self, role: str, settings: Settings, environment: Mapping[str, str] = ONE_THREAD) -> None:
        self.role = role
        self.job: object = None
        self.began = 0.0
        self.deadline: float | None = None
        self.fate: str | None = None
        self._timeout, self._megabytes = settings.timeout, 0.0
        ours, theirs = socket.socketpair()
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        with theirs:
            self._process = subprocess.Popen(
                [_python(), "-P", "-m", f"{__package__}.{role}", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=ALLOCATION | os.environ | {**environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                process_group=0,  # Ctrl-C is for the front alone.
            )
        self.channel = Channel(ours)
        self.send = self.channel.send
        self.send(settings)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def assign(self, job: object) -> None:
        """Starts the clock for a job."""
        self.job, self.began = job, time.monotonic()
        self.deadline = self.began + self._timeout

    def receive(self) -> tuple[bool, Any]:
        """Whether more messages follow, and this one. The end of the process is a last message too."""
        try:
            more, value = unpacked(self.channel.receive())
            while isinstance(value, Allowance):
                self.deadline = time.monotonic() + value.seconds
                more, value = unpacked(self.channel.receive())
        except EOFError:
            return False, Refusal(503, self.kill())
        return more, value

    def megabytes(self) -> float:
        """Resident memory, less the mapped files where the system tells them apart."""
        # It may just have ended, or the front may have no file left to read this with.
        with suppress(psutil.Error, OSError):
            memory = psutil.Process(self._process.pid).memory_info()
            self._megabytes = (memory.rss - getattr(memory, "shared", 0)) / 2**20
        return self._megabytes

    def kill(self, fate: str | None = None) -> str:
        """The fate is what the request in hand is told. The first one stands."""
        self.fate = self.fate or fate or f"The {self.role} process ended unexpectedly. It is being replaced."
        self._process.kill()
        return self.fate

    def reap(self) -> None:
        self._process.communicate()
