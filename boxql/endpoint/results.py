"""From a reader's messages to an HTTP reply."""

from collections.abc import Iterator
from typing import Any
from wsgiref.types import WSGIEnvironment

from boxql.endpoint.negotiation import content_type, takes_gzip
from boxql.endpoint.replies import Reply, compressed, notice_headers
from boxql.endpoint.workers.jobs import Result

VARY = ("Vary", "Accept, Accept-Encoding")


def wants_gzip(environ: WSGIEnvironment) -> bool:
    return takes_gzip(environ.get("HTTP_ACCEPT_ENCODING", ""))


def result_reply(result: Result, rest: Iterator[Any], gzip: bool) -> Reply:
    headers = [("Content-Type", content_type(result.media_type)), VARY, *notice_headers(result.notices)]
    if result.model:
        headers.append(("BoxQL-Model", result.model))
    reply = Reply(200, headers, result.body if result.whole else _stream(result.body, rest))
    return compressed(reply) if gzip else reply


def _stream(first: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    """An error in here makes the WSGI server break the connection, so a cut reply never looks complete."""
    yield first
    yield from filter(None, rest)
