"""Runs the application on granian until a signal stops it."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from granian.constants import HTTPModes, Interfaces, RuntimeModes
from granian.log import LogLevels
from granian.net import SocketHolder  # type: ignore[attr-defined]
from granian.server import MTServer

from boxql import limits
from boxql.endpoint.app import build_app
from boxql.endpoint.backend import Backend
from boxql.endpoint.replies import log
from boxql.endpoint.results import CutShort
from boxql.endpoint.settings import Settings
from boxql.errors import InvalidInput
from boxql.sources.refresh import Sources

# Time for the last replies to reach their clients, once the work on them has ended.
FAREWELL_SECONDS = 5.0


def announce(url: str) -> None:
    print(f"Serving {url}sparql. The workbench is at {url}", file=sys.stderr, flush=True)


def serve(settings: Settings, ready: Callable[[str], None] = announce, sources: Sources | None = None) -> None:
    """Blocks until SIGTERM or Ctrl-C, and then until the running requests are answered. `ready` hears the URL."""
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    with _listen(settings) as listener, closing(Backend(settings, sources)) as backend:
        app = build_app(backend)
        server = _Granian(listener, settings)
        host, port = listener.getsockname()[:2]
        server.on_startup(lambda: ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/"))
        server.serve(target_loader=lambda: app, wrap_loader=False)


def _listen(settings: Settings) -> socket.socket:
    """Granian's own socket would share its port with another server, and say nothing."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=limits.CONNECTIONS)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InvalidInput(f"Cannot listen on {settings.host}:{settings.port}: {cause}. See --host, --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Granian(MTServer):
    """Granian's threaded server, which keeps the front in this process: one process to signal, and one cache."""

    def __init__(self, listener: socket.socket, settings: Settings) -> None:
        super().__init__(
            "boxql",
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            runtime_mode=RuntimeModes.st,
            websockets=False,
            backpressure=limits.CONNECTIONS,
            # Enough threads that the queues' own limit is what refuses, and that /health answers meanwhile.
            blocking_threads=4 * limits.WAITING,
            log_level=LogLevels.error,
            log_dictconfig={"handlers": {}, "loggers": {}},
        )
        self._listener, self._settings = listener, settings
        self._survives_hangup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        # Granian would log the traceback of a reply that was cut on purpose.
        logging.getLogger("_granian.utils").addFilter(lambda record: CutShort.__name__ not in record.getMessage())

    def _check_gil(self) -> None:
        """Granian wants no GIL for threads as workers, so that they scale. There is only one here."""

    def _init_shared_socket(self) -> None:
        self._shd = SocketHolder(self._listener.detach(), False, limits.CONNECTIONS)  # type: ignore

    def signal_handler_reload(self, *arguments: Any) -> None:
        """There is nothing to reload. A hangup ends the server, unless it runs under nohup."""
        if not self._survives_hangup:
            self.signal_handler_interrupt()

    def signal_handler_interrupt(self, *arguments: Any) -> None:
        """A second signal ends the process at once, as does a client that never takes its reply."""
        grace = 0 if self.interrupt_signal else self._settings.timeout + FAREWELL_SECONDS
        last_resort = threading.Timer(grace, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        super().signal_handler_interrupt()  # type: ignore[no-untyped-call]
