"""One client's connection. Its requests are answered in order, and neither side outruns the other."""

import asyncio
import socket
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import formatdate
from functools import lru_cache
from typing import cast

from boxql.endpoint.http1.parser import Parser, Request
from boxql.endpoint.replies import STATUS_LINES, Headers, Refusal, Reply, refuse, sized

# Pieces of a body that may wait for the application before the client has to. Each has up to 256 KB.
WAITING_PIECES = 8
# A larger body is not copied for the sake of sending it with its head.
JOINED_BYTES = 64 * 1024
WSGI = {
    "SCRIPT_NAME": "",
    "wsgi.version": (1, 0),
    "wsgi.url_scheme": "http",
    "wsgi.errors": sys.stderr,
    "wsgi.multithread": True,
    "wsgi.multiprocess": False,
    "wsgi.run_once": False,
}


class Connection(asyncio.Protocol):
    """`answer` gets one request at a time, and owes it either `reply`, or `begin`, `send` and `end`.

    All of it runs on the event loop. It is one of `everyone` while it is open.
    """

    def __init__(self, answer: Callable[[Connection, Request], None], everyone: set[Connection]) -> None:
        self._answer, self._everyone = answer, everyone
        self._in_hand: Request | None = None
        self._idle_since = self._moved_at = time.monotonic()
        self._traffic = self._moved = 0  # Bytes in and out: all of them, and those that had passed at `_moved_at`.
        self._writable = asyncio.Event()
        self._writable.set()
        self._is_paused = self._is_deaf = self._is_last = self._is_chunked = self._has_left = False
        self._refusal: Refusal | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._everyone.add(self)
        host, port, *_ = transport.get_extra_info("sockname")
        client, *_ = transport.get_extra_info("peername") or [""]
        self._parser = Parser(WSGI | {"SERVER_NAME": host, "SERVER_PORT": str(port), "REMOTE_ADDR": client})

    def data_received(self, data: bytes) -> None:
        if not self._is_deaf:
            self._traffic += len(data)
            try:
                self._parser.feed(data)
            except Refusal as refusal:
                self._refusal = refusal
                self._stop_listening()
            self._proceed()

    def eof_received(self) -> bool:
        """A client that has finished sending may still wait for its replies."""
        self._has_left = True
        self._stop_listening()
        self._proceed()
        return True

    def connection_lost(self, error: Exception | None) -> None:
        self._everyone.discard(self)
        self._stop_listening()
        self._writable.set()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()
        asyncio.get_running_loop().call_soon(self._proceed)

    def close_if_idle(self, seconds: float) -> None:
        """What was written is still sent."""
        if not self._in_hand and time.monotonic() - self._idle_since >= seconds:
            self._transport.close()

    def reset_if_stalled(self, seconds: float) -> None:
        """A client that vanished within a request or a reply would hold a thread, or the reply, for ever."""
        unsent = self._transport.get_write_buffer_size()
        is_awaited = unsent or (self._in_hand and not self._in_hand.is_whole)
        if not is_awaited or self._traffic - unsent != self._moved:
            self._moved, self._moved_at = self._traffic - unsent, time.monotonic()
        elif time.monotonic() - self._moved_at >= seconds:
            self._reset()

    def take_no_more(self) -> None:
        self._is_last = True
        if not self._parser.requests:
            self.close_if_idle(0)

    def ask_for_body(self, request: Request) -> None:
        if not request.is_whole and request.environ.pop("HTTP_EXPECT", "").lower() == "100-continue":
            self._write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self._proceed()

    def reply(self, reply: Reply) -> None:
        """Its headers state the length of its body, if it can have one."""
        status, headers, body = reply
        assert isinstance(body, bytes)
        if len(body) < JOINED_BYTES:
            self._write(self._head(status, headers) + body)
        else:
            self._write(self._head(status, headers))
            self._write(memoryview(body))
        self._finish()

    def begin(self, status: int, headers: Headers) -> None:
        """HTTP/1.0 has no chunks: there a body of unknown length ends with the connection."""
        assert self._in_hand
        self._is_chunked = self._in_hand.environ["SERVER_PROTOCOL"] == "HTTP/1.1"
        self._is_last |= not self._is_chunked
        self._write(self._head(status, headers + [("Transfer-Encoding", "chunked")] * self._is_chunked))

    async def send(self, piece: bytes) -> bool:
        """Says whether the client is still there."""
        await self._writable.wait()
        self._write(b"%x\r\n%b\r\n" % (len(piece), piece) if self._is_chunked else piece)
        return not self._transport.is_closing()

    def end(self, is_whole: bool) -> None:
        """A part of a reply never looks complete: it lacks its last chunk, or else the connection is reset."""
        if is_whole:
            self._write(b"0\r\n\r\n" * self._is_chunked)
            self._finish()
        elif self._is_chunked or self._transport.is_closing():
            self._transport.close()
        else:
            self._reset()

    def _reset(self) -> None:
        linger = struct.pack("ii", True, 0)
        self._transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self._transport.abort()

    def _proceed(self) -> None:
        requests, arriving = self._parser.requests, self._parser.arriving
        if not self._in_hand and self._writable.is_set() and not self._transport.is_closing():
            if requests and requests[0].is_ready:
                self._in_hand = request = requests.popleft()
                self._answer(self, request)
            elif self._refusal:
                self._is_last = True
                self.reply(sized(refuse(self._refusal)))
            elif self._has_left:
                self._transport.close()
        is_ahead = len(requests) > 1 or bool(arriving and arriving.is_ready and arriving.body.qsize() > WAITING_PIECES)
        if self._is_paused != (is_ahead and not self._is_deaf):
            self._is_paused = not self._is_paused
            (self._transport.pause_reading if self._is_paused else self._transport.resume_reading)()

    def _head(self, status: int, headers: Headers) -> bytes:
        request = self._in_hand
        self._is_last |= not (request and request.keeps_alive and request.is_whole)
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
        ending = "close" if self._is_last else "keep-alive"
        head = f"HTTP/1.1 {STATUS_LINES[status]}\r\n{lines}Date: {_date(int(time.time()))}\r\nConnection: {ending}"
        return f"{head}\r\n\r\n".encode("latin-1")

    def _finish(self) -> None:
        request, self._in_hand, self._idle_since = self._in_hand, None, time.monotonic()
        if self._is_last:
            self._hang_up(is_sending=not (self._has_left or (request and request.is_whole)))
        elif self._parser.requests or self._is_deaf:
            asyncio.get_running_loop().call_soon(self._proceed)

    def _hang_up(self, is_sending: bool) -> None:
        """Closing on a client that is still sending would reset the connection, and it might never see the reply."""
        self._stop_listening()
        self._parser.requests.clear()
        self._refusal = None
        if is_sending:
            with suppress(OSError):
                self._transport.write_eof()
            self._proceed()
        else:
            self._transport.close()

    def _stop_listening(self) -> None:
        self._is_deaf = True
        self._parser.break_off()

    def _write(self, data: bytes | memoryview) -> None:
        if not self._transport.is_closing():
            self._traffic += len(data)
            self._transport.write(data)


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)
