"""Hands each request to the application: on the event loop if it can answer there, and else in a thread."""

import asyncio
import io
import socket
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Protocol
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from boxql import limits
from boxql.endpoint.http1.connection import Connection
from boxql.endpoint.http1.parser import Request
from boxql.endpoint.protocol import BROKEN_OFF
from boxql.endpoint.replies import CutShort, Headers, Reply, busy, log, refuse, sized
from boxql.errors import InvalidInput
from boxql.store.source import stream

# How often idle and stalled connections are looked for, and whether a stopping server has finished.
SWEEP_SECONDS = 1.0
FINISH_SECONDS = 0.01
# A connection waits so long for a file to come free, among so many others.
RETRY_SECONDS = 0.05
BACKLOG = 1024


class Application(Protocol):
    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]: ...

    def hurry(self, environ: WSGIEnvironment, respond: Callable[[Reply | None], None]) -> None:
        """Never waits. Sooner or later it responds with a whole reply, or with None to be called in a thread."""


class Gateway:
    def __init__(self, application: Application, patience: float) -> None:
        """A client may stall for `patience` seconds while it sends a body or takes a reply."""
        self._application, self._patience = application, patience
        self._loop = asyncio.get_running_loop()
        self._connections: set[Connection] = set()
        self._threads = ThreadPoolExecutor(limits.REQUESTS, "request")
        self._in_threads = 0

    def listen(self, listener: socket.socket) -> None:
        listener.listen(BACKLOG)
        listener.setblocking(False)
        self._accepting = self._loop.create_task(self._accept(listener))
        self._sweep()

    async def finish(self) -> None:
        """Takes no more requests, and waits until those in hand are answered."""
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        while self._connections or self._in_threads:
            for connection in self._connections:
                connection.take_no_more()
            await asyncio.sleep(FINISH_SECONDS)

    async def _accept(self, listener: socket.socket) -> None:
        """With no file left, asyncio's own server sets a timer for each place in the backlog, and never cancels one."""
        with listener:
            async with asyncio.TaskGroup() as opening:
                while True:
                    try:
                        client, _ = await self._loop.sock_accept(listener)
                    except OSError:
                        await asyncio.sleep(RETRY_SECONDS)
                    else:
                        opening.create_task(self._open(client))

    async def _open(self, client: socket.socket) -> None:
        with suppress(OSError):
            await self._loop.connect_accepted_socket(partial(Connection, self._answer, self._connections), client)

    def _sweep(self) -> None:
        for connection in self._connections:
            connection.close_if_idle(limits.IDLE_SECONDS)
            connection.reset_if_stalled(self._patience)
        self._loop.call_later(SWEEP_SECONDS, self._sweep)

    def _answer(self, connection: Connection, request: Request) -> None:
        environ = request.environ

        def respond(reply: Reply | None) -> None:
            if reply:
                connection.reply(reply)
            else:
                self._in_threads += 1
                self._threads.submit(self._work, connection, environ)

        if self._in_threads >= limits.REQUESTS:
            refusal = refuse(busy(f"The limit of {limits.REQUESTS} requests in hand is reached."))
            respond(sized(refusal, environ["REQUEST_METHOD"]))
        elif request.is_whole:
            environ["wsgi.input"] = io.BytesIO(b"".join(filter(None, iter(request.body.get, b""))))
            self._application.hurry(environ, respond)
        else:
            environ["wsgi.input"] = io.BufferedReader(stream(self._arrivals(connection, request)))
            respond(None)

    def _arrivals(self, connection: Connection, request: Request) -> Iterator[bytes]:
        while True:
            if request.body.empty():
                self._loop.call_soon_threadsafe(connection.ask_for_body, request)
            if (piece := request.body.get()) is None:
                raise InvalidInput(BROKEN_OFF)
            if not piece:
                return
            yield piece

    def _work(self, connection: Connection, environ: WSGIEnvironment) -> None:
        last_step: Callable[[], None] = partial(connection.end, is_whole=False)
        try:
            last_step = self._call(connection, environ)
        except CutShort:
            pass
        except Exception:
            log.exception("A reply failed")
        finally:
            environ.clear()  # Flask leaves a cycle in it, which would keep the request's body until a collection.
            self._loop.call_soon_threadsafe(self._leave, last_step)

    def _call(self, connection: Connection, environ: WSGIEnvironment) -> Callable[[], None]:
        """Sends all but the end of the reply, and returns the step that sends that."""
        heads: list[tuple[int, Headers]] = []

        def start(status: str, headers: Headers, exc_info: Any = None) -> Any:
            heads.append((int(status[:3]), headers))

        body = ClosingIterator(self._application(environ, start))
        try:
            status, headers = heads[-1]
            is_sized = any(name == "Content-Length" for name, _ in headers)
            if is_sized or status in (204, 304) or environ["REQUEST_METHOD"] == "HEAD":
                return partial(connection.reply, Reply(status, headers, b"".join(body)))
            self._loop.call_soon_threadsafe(connection.begin, status, headers)
            sent = (asyncio.run_coroutine_threadsafe(connection.send(piece), self._loop) for piece in body if piece)
            return partial(connection.end, is_whole=all(each.result() for each in sent))
        finally:
            body.close()

    def _leave(self, last_step: Callable[[], None]) -> None:
        self._in_threads -= 1
        last_step()
