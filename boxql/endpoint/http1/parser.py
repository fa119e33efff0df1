"""From the bytes of one connection to its requests."""

from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from queue import SimpleQueue
from urllib.parse import quote, unquote, urlsplit
from wsgiref.types import WSGIEnvironment

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from boxql import limits
from boxql.endpoint.replies import Refusal

# A body up to this size is waited for. The application decides whether it wants a larger one.
AWAITED_BYTES = 64 * 1024
ASCII = bytes(range(128))
FRAMING = {"Content-Length": "CONTENT_LENGTH", "Transfer-Encoding": "HTTP_TRANSFER_ENCODING"}


@dataclass(slots=True)
class Request:
    """`body` gets the pieces as they arrive, and at last an empty one, or None if it broke off."""

    environ: WSGIEnvironment
    keeps_alive: bool
    is_ready: bool
    is_whole: bool = False
    body: SimpleQueue[bytes | None] = field(default_factory=SimpleQueue)


class Parser:
    """A request joins `requests` once its headers are read, and is `arriving` until its body is."""

    def __init__(self, environ: WSGIEnvironment) -> None:
        self.requests: deque[Request] = deque()
        self.arriving: Request | None = None
        self._common, self._environ, self._target = environ, environ.copy(), b""
        self._head_bytes = 0
        self._llhttp = HttpRequestParser(self)

    def feed(self, data: bytes) -> None:
        """After a `Refusal`, nothing more can be read."""
        self._head_bytes += len(data)
        if not (self.arriving or data.isascii()):  # curl sends a URL as it was typed, and llhttp takes only ASCII.
            line, end, rest = data.partition(b"\n")
            data = quote(line, safe=ASCII).encode() + end + rest
        while data:
            try:
                self._llhttp.feed_data(data)
                break
            except HttpParserUpgrade as offer:
                data = self._decline_upgrade() + data[offer.args[0] :]
            except HttpParserError as error:
                raise Refusal(400, f"The request is not valid HTTP: {error.__context__ or error}.") from None
        if self._head_bytes > limits.HEAD_BYTES:
            status = 414 if 2 * len(self._target) > self._head_bytes else 431
            raise Refusal(status, f"The URL and headers are past the limit of {limits.HEAD_BYTES >> 10} KB. Use POST.")

    def break_off(self) -> None:
        if request := self.arriving:
            request.body.put(None)
            request.is_ready, self.arriving = True, None

    def on_url(self, piece: bytes) -> None:
        if not self.arriving:
            self._target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.arriving:  # A trailer must not pass for a header.
            key, text = _key(name), value.decode("latin-1").rstrip(" \t")
            self._environ[key] = f"{self._environ[key]},{text}" if key in self._environ else text

    def on_headers_complete(self) -> None:
        if self.arriving:
            return
        environ, target = self._environ, self._target.decode("latin-1")
        self._environ, self._target, self._head_bytes = self._common.copy(), b"", 0
        path, _, environ["QUERY_STRING"] = target.partition("#")[0].partition("?")
        environ["RAW_URI"] = path = path if path.startswith("/") else urlsplit(path).path
        environ["PATH_INFO"] = unquote(path, "latin-1")
        environ["REQUEST_METHOD"] = self._llhttp.get_method().decode()
        environ["SERVER_PROTOCOL"] = f"HTTP/{self._llhttp.get_http_version()}"
        is_large = "HTTP_TRANSFER_ENCODING" in environ or int(environ.get("CONTENT_LENGTH", 0)) > AWAITED_BYTES
        self.arriving = Request(environ, self._llhttp.should_keep_alive(), is_large or "HTTP_EXPECT" in environ)
        self.requests.append(self.arriving)

    def on_body(self, piece: bytes) -> None:
        self._head_bytes = 0
        if piece and self.arriving:
            self.arriving.body.put(piece)

    def on_message_complete(self) -> None:
        if (request := self.arriving) and not self._llhttp.should_upgrade():
            request.body.put(b"")
            request.is_ready = request.is_whole = True
            self.arriving = None

    def _decline_upgrade(self) -> bytes:
        """Java's client offers HTTP/2 with each request, and llhttp then skips the body. This head has it read."""
        assert self.arriving
        environ, self._llhttp = self.arriving.environ, HttpRequestParser(self)
        framing = "".join(f"{name}: {environ[key]}\r\n" for name, key in FRAMING.items() if key in environ)
        return f"POST / HTTP/1.1\r\n{framing}\r\n".encode("latin-1")


@lru_cache(maxsize=256)
def _key(name: bytes) -> str:
    """The name of a header in WSGI. `Transfer_Encoding`, which a proxy passes on, is not `Transfer-Encoding`."""
    upper = name.decode("latin-1").upper()
    return ("" if upper in ("CONTENT-TYPE", "CONTENT-LENGTH") else "HTTP_") + upper.translate(str.maketrans("-_", "_-"))
