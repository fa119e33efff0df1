"""From a reader's messages to an HTTP reply."""

from collections.abc import Iterator
from typing import Any
from wsgiref.types import WSGIEnvironment

from boxql.endpoint.negotiation import content_type, takes_gzip
from boxql.endpoint.replies import CutShort, Reply, compressed, log, notice_headers
from boxql.endpoint.workers.jobs import Result
from boxql.errors import BoxqlError

VARY = ("Vary", "Accept, Accept-Encoding")


def wants_gzip(environ: WSGIEnvironment) -> bool:
    return takes_gzip(environ.get("HTTP_ACCEPT_ENCODING", ""))


def result_reply(result: Result, rest: Iterator[Any], gzip: bool) -> Reply:
    headers = [("Content-Type", content_type(result.media_type)), VARY, *notice_headers(result.notices)]
    if result.model:
        headers.append(("BoxQL-Model", result.model))
    if result.trace:
        headers.append(("BoxQL-Trace", result.trace))
    reply = Reply(200, headers, result.body if result.whole else _stream(result.body, rest))
    return compressed(reply) if gzip else reply


def _stream(first: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    yield first
    try:
        yield from filter(None, rest)
    except BoxqlError as error:
        log.warning("A reply was cut short. %s", error)
        raise CutShort from None
