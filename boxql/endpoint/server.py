"""Serves the application until a signal stops it. The process that the user started is the front."""

import asyncio
import logging
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from boxql import limits
from boxql.endpoint.app import create_app
from boxql.endpoint.backend import Backend
from boxql.endpoint.front import Front
from boxql.endpoint.http1.gateway import Gateway
from boxql.endpoint.replies import log
from boxql.endpoint.settings import Settings
from boxql.errors import InvalidInput
from boxql.memory import keep_freed_memory
from boxql.sources.refresh import Sources

# Time for the last replies to reach their clients, once the work on them has ended.
FAREWELL_SECONDS = 5.0
# Systems that state no limit on open files still refuse to be asked for more than about this.
OPEN_FILES = 10_240


def announce(url: str) -> None:
    print(f"Serving {url}sparql. The workbench is at {url}", file=sys.stderr, flush=True)


def serve(settings: Settings, ready: Callable[[str], None] = announce, sources: Sources | None = None) -> None:
    """Blocks until SIGTERM or Ctrl-C, and then until the running requests are answered. `ready` hears the URL."""
    _allow_more_files()
    keep_freed_memory()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    with _listen(settings) as listener:
        app = create_app(replace(settings, port=listener.getsockname()[1]), sources)
        assert isinstance(app.wsgi_app, Front)
        asyncio.run(_serve(app.wsgi_app, app.extensions["boxql"], listener, ready))


async def _serve(front: Front, backend: Backend, listener: socket.socket, ready: Callable[[str], None]) -> None:
    stopping = _take_signals(backend.settings.timeout + FAREWELL_SECONDS)
    gateway = Gateway(front, backend.settings.timeout + limits.IDLE_SECONDS)
    gateway.listen(listener)
    host, port, *_ = listener.getsockname()
    ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
    await stopping.wait()
    await gateway.finish()
    await asyncio.to_thread(backend.close)


def _allow_more_files() -> None:
    """Each connection is an open file, and a process may raise its own limit up to the system's."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES if hard < 0 else hard), hard))


def _listen(settings: Settings) -> socket.socket:
    # asyncio turns off Nagle's algorithm only on sockets that name their protocol.
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    try:
        listener.bind((settings.host, settings.port))
        listener.listen()
    except OSError as error:
        listener.close()
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InvalidInput(f"Cannot listen on {settings.host}:{settings.port}: {cause}. See --host, --port.") from None
    return listener


def _take_signals(grace: float) -> asyncio.Event:
    """A second signal ends the server at once, as does a client that has not taken its reply within the grace.

    There is nothing to reload, so a hangup ends it too, unless it runs under nohup.
    """
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()

    def stop() -> None:
        loop.call_later(0 if stopping.is_set() else grace, os._exit, 1)
        stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            loop.add_signal_handler(number, stop)
    return stopping
