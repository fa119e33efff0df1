"""A response, and the one place where errors become status codes."""

import errno
import logging
import zlib
from collections.abc import Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

from boxql.errors import BoxqlError, FolderError, Forbidden, NoModel, NotReady, ServiceFailed

Headers = list[tuple[str, str]]

STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
ERROR_STATUS = {Forbidden: 403, ServiceFailed: 502, NoModel: 503, FolderError: 507}
TEXT = ("Content-Type", "text/plain; charset=utf-8")
TOO_MANY_FILES = "The server has as many connections as `ulimit -n` allows."
# A smaller body fits one packet as it is.
COMPRESS_FROM = 1400
# Proxies commonly refuse a response with more than 4 KB of headers.
NOTICE_BYTES = 3000
PRINTABLE = "".join(map(chr, range(0x20, 0x7F)))

log = logging.getLogger("boxql")


class Reply(NamedTuple):
    """The body is bytes when it is whole, and an iterator when it is streamed."""

    status: int
    headers: Headers
    body: bytes | Iterator[bytes] = b""


class Refusal(BoxqlError):
    """An error that only HTTP knows, with its status and headers."""

    def __init__(self, status: int, message: str, *headers: tuple[str, str]) -> None:
        super().__init__(status, message, *headers)
        self.status, self.message, self.headers = status, message, list(headers)

    def __str__(self) -> str:
        return self.message


class CutShort(Exception):
    """Makes the WSGI server break the connection, so that a part of a reply never looks complete."""


def busy(message: str) -> Refusal:
    return Refusal(503, message, ("Retry-After", "1"))


def sized(reply: Reply, method: str = "GET") -> Reply:
    """The reply as it is sent: with the length of a whole body, and for HEAD without the body itself."""
    status, headers, body = reply
    if isinstance(body, bytes) and status != 204:
        headers = [*headers, ("Content-Length", str(len(body)))]
    return Reply(status, headers, b"" if method == "HEAD" else body)


def is_out_of_files(error: BaseException | None) -> bool:
    """Whether it comes of too many open files, as when clients hold that many connections."""
    while error and getattr(error, "errno", None) not in (errno.EMFILE, errno.ENFILE):
        error = error.__cause__
    return error is not None


def refuse(error: Exception) -> Reply:
    """Plain text that names the cause. A fault of the server goes only to the log, and one of the folder to both."""
    if is_out_of_files(error):
        error = busy(TOO_MANY_FILES)
    elif isinstance(error, NotReady):
        error = busy(str(error))
    elif not isinstance(error, BoxqlError):
        log.error("A request failed", exc_info=error)
        error = Refusal(500, "The server failed unexpectedly. Its log has the details.")
    elif isinstance(error, FolderError):
        log.error("%s", error)
    if not isinstance(error, Refusal):
        status = next((status for kind, status in ERROR_STATUS.items() if isinstance(error, kind)), 400)
        error = Refusal(status, str(error))
    return Reply(error.status, [TEXT, *error.headers], f"{error}\n".encode(errors="backslashreplace"))


def notice_headers(notices: Sequence[str]) -> Headers:
    """Notices quote the user's text, so all but printable ASCII is percent-encoded, and the total is bounded."""
    headers: Headers = []
    room = NOTICE_BYTES
    for shown, notice in enumerate(notices):
        if room <= 0:
            return [*headers, ("BoxQL-Notice", f"{len(notices) - shown} more notices: see /explain")]
        value = quote(notice, safe=PRINTABLE)[: NOTICE_BYTES // 4].strip()
        headers.append(("BoxQL-Notice", value))
        room -= len("BoxQL-Notice: ") + len(value)
    return headers


def compressed(reply: Reply) -> Reply:
    """The reply in gzip, at the level that keeps up with Oxigraph's serialisers."""
    status, headers, body = reply
    if isinstance(body, bytes) and len(body) < COMPRESS_FROM:
        return reply
    packed = b"".join(_gzip([body])) if isinstance(body, bytes) else _gzip(body)
    return Reply(status, [*headers, ("Content-Encoding", "gzip")], packed)


def _gzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS)
    yield from filter(None, map(packer.compress, chunks))
    yield packer.flush()
