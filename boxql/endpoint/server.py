"""Runs the application on granian until a signal stops it.

Granian serves from a child process, the front. The process that the user started only watches over it.
"""

import logging
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from types import FrameType
from wsgiref.types import WSGIApplication

from granian import Granian
from granian.constants import HTTPModes, Interfaces, RuntimeModes
from granian.log import LogLevels

from boxql import limits
from boxql.endpoint.replies import CutShort, log
from boxql.endpoint.settings import Settings
from boxql.errors import BoxqlError, InvalidInput
from boxql.memory import keep_freed_memory
from boxql.sources.refresh import Sources

# Time for the last replies to reach their clients, once the work on them has ended.
FAREWELL_SECONDS = 5.0
# Granian logs the traceback of a reply that was cut on purpose, and each connection that has to wait for a file.
NOISE = (CutShort.__name__, "TooManyOpenFiles")
# Systems that state no limit on open files still refuse to be asked for more than about this.
OPEN_FILES = 10_240


def announce(url: str) -> None:
    print(f"Serving {url}sparql. The workbench is at {url}", file=sys.stderr, flush=True)


def serve(settings: Settings, ready: Callable[[str], None] = announce, sources: Sources | None = None) -> None:
    """Blocks until SIGTERM or Ctrl-C, and then until the running requests are answered. `ready` hears the URL."""
    _allow_more_files()
    reserved = _reserve(settings)
    host, port = reserved.getsockname()[:2]
    server = Granian(
        "boxql",
        host,
        port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        runtime_mode=RuntimeModes.st,
        websockets=False,
        backpressure=limits.REQUESTS,
        # Enough threads that the queues' own limit is what refuses, and that /health answers meanwhile.
        blocking_threads=4 * limits.WAITING,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {}},
    )
    logging.basicConfig(handlers=[logging.NullHandler()])  # Here granian only says that the front ended, as we do.
    news, teller = multiprocessing.Pipe(duplex=False)
    failures: list[BoxqlError] = []
    stopping = threading.Event()

    def await_front() -> None:
        with reserved:
            if failure := news.recv():
                failures.append(failure)
                return
        while not _listens(host, port, reserved.family):
            time.sleep(0.005)
        ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/")

    waiting = threading.Thread(target=await_front, daemon=True)
    server.on_startup(partial(_take_signals, settings, stopping, signal.getsignal(signal.SIGHUP) is signal.SIG_IGN))
    server.on_startup(waiting.start)
    try:
        server.serve(target_loader=partial(_front, replace(settings, port=port), sources, teller), wrap_loader=False)
    except SystemExit:
        if stopping.is_set():  # A terminal's signal can end the front before this process has asked it to.
            return
        waiting.join(1)
        raise failures[0] if failures else BoxqlError("The server's front process ended unexpectedly.") from None


def _allow_more_files() -> None:
    """Each connection is an open file, and a process may raise its own limit up to the system's."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES if hard < 0 else hard), hard))


def _reserve(settings: Settings) -> socket.socket:
    """Holds the port for granian, whose own socket would share it with another server, and say nothing."""
    reserved = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    try:
        reserved.bind((settings.host, settings.port))
    except OSError as error:
        reserved.close()
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InvalidInput(f"Cannot listen on {settings.host}:{settings.port}: {cause}. See --host, --port.") from None
    # From here on, only a socket that asks to share the port can bind it.
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, False)
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
    return reserved


def _listens(host: str, port: int, family: socket.AddressFamily) -> bool:
    with socket.socket(family) as probe:
        return probe.connect_ex((host, port)) == 0


def _take_signals(settings: Settings, stopping: threading.Event, survives_hangup: bool) -> None:
    """A second signal ends the server at once, as does a client that never takes its reply.

    There is nothing to reload, so a hangup ends it too, unless it runs under nohup.
    """
    stop_gently, graces = signal.getsignal(signal.SIGTERM), iter([settings.timeout + FAREWELL_SECONDS])

    def stop(number: int, frame: FrameType | None) -> None:
        stopping.set()
        last_resort = threading.Timer(next(graces, 0), os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        assert callable(stop_gently)
        stop_gently(number, frame)

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGHUP, signal.SIG_IGN if survives_hangup else stop)


def _front(settings: Settings, sources: Sources | None, teller: Connection) -> WSGIApplication:
    """Runs in the front, and tells its parent whether the application could be made."""
    for number in (signal.SIGINT, signal.SIGHUP):  # A terminal sends these to both processes.
        signal.signal(number, signal.SIG_IGN)
    # granian gives SIGINT a handler again, and then Ctrl-C and the parent's SIGTERM would race to stop the front.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    threading.Thread(target=_end_with_parent, daemon=True).start()
    keep_freed_memory()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    logging.root.handlers[0].addFilter(lambda record: not any(noise in record.getMessage() for noise in NOISE))
    from boxql.endpoint.app import create_app

    try:
        app = create_app(settings, sources)
    except BoxqlError as error:
        teller.send(error)
        sys.exit(1)
    teller.send(None)
    return app


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
