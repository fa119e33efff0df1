"""The SPARQL 1.1 Protocol: from an HTTP request to the operation that it carries."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qs
from wsgiref.types import WSGIEnvironment

from werkzeug.http import parse_options_header

from boxql import limits
from boxql.answer.query import Query
from boxql.endpoint.replies import Refusal
from boxql.endpoint.workers.jobs import BASE
from boxql.errors import InvalidInput
from boxql.store.transaction import RDFLIB_DEFAULT

FORM = "application/x-www-form-urlencoded"
DIRECT = {"application/sparql-query": "query", "application/sparql-update": "update"}
DATASET = {"query": ("default-graph-uri", "named-graph-uri"), "update": ("using-graph-uri", "using-named-graph-uri")}
METHODS = ("GET", "HEAD", "POST")
BROKEN_OFF = "The request ended before its body did."
# Decoding costs as much as the rest of a cache hit, so that of short requests is remembered.
REMEMBERED_BYTES = 4096


class Operation(NamedTuple):
    kind: str
    query: Query


def read_operation(environ: WSGIEnvironment, may_write: Callable[[WSGIEnvironment], bool]) -> Operation | None:
    """The query or update in a request, or None for a bare GET."""
    method, parameters = environ["REQUEST_METHOD"], environ.get("QUERY_STRING", "")
    if method not in METHODS:
        allow = ("Allow", ", ".join(METHODS))
        raise Refusal(405, f"Send a query by GET or POST, and an update by POST, not by {method}.", allow)
    content_type, body = None, b""
    if method == "POST":
        content_type, body = environ.get("CONTENT_TYPE", ""), read_body(environ, limits.REQUEST_BYTES, may_write)
    decode = _remembered if len(parameters) + len(body) < REMEMBERED_BYTES else _decode
    return decode(parameters, content_type, body)


def read_body(environ: WSGIEnvironment, limit: int, may_write: Callable[[WSGIEnvironment], bool]) -> bytes:
    """The whole body. One that is too large is refused before it is read, if it states its length."""
    if environ.get("HTTP_CONTENT_ENCODING", "identity") != "identity":
        raise Refusal(415, "Send the request body uncompressed.", ("Accept-Encoding", "identity"))
    source, declared = environ["wsgi.input"], int(environ.get("CONTENT_LENGTH") or 0)
    chunked = "HTTP_TRANSFER_ENCODING" in environ
    if not chunked:
        body: bytes = source.read(declared) if 0 < declared <= limit else b""
    else:
        # Some WSGI servers hide from a bounded read that chunks broke off, and give an unbounded one nothing.
        # Half a write must never be applied, so a writer is trusted not to send without end.
        body = source.read() if may_write(environ) else source.read(limit + 1)
    if max(declared, len(body)) > limit:
        raise Refusal(413, f"The request is past the size limit of {limit >> 20} MB. `boxql load` takes any size.")
    if len(body) < declared or (chunked and not body):
        raise InvalidInput(BROKEN_OFF)
    return body


def decode_parameters(encoded: bytes) -> dict[str, list[str]]:
    try:
        return parse_qs(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=limits.PARAMETERS)
    except UnicodeDecodeError:
        raise InvalidInput("The request's parameters are not UTF-8.") from None
    except ValueError:
        raise InvalidInput(f"The request is past the limit of {limits.PARAMETERS:,} parameters.") from None


def _decode(query_string: str, content_type: str | None, body: bytes) -> Operation | None:
    media_type, options = _parsed_type((content_type or "").lower())
    if content_type is not None and media_type != FORM and media_type not in DIRECT:
        raise Refusal(415, f"A POST needs the Content-Type {', '.join(DIRECT)} or {FORM}.")
    # WSGI hands over the bytes of the URL as Latin-1.
    form = body if media_type == FORM else b""
    parameters = decode_parameters(query_string.encode("latin-1") + b"&" + form) if query_string or form else {}
    if media_type in DIRECT:
        parameters.setdefault(DIRECT[media_type], []).append(_text(body, options.get("charset", "utf-8")))
    given = [(kind, text) for kind in DATASET for text in parameters.get(kind, ())]
    if not given and content_type is None:
        return None
    if len(given) != 1:
        raise InvalidInput(f"A request carries exactly one query or update, and this has {len(given)}.")
    kind, text = given[0]
    if kind == "update" and content_type is None:
        raise Refusal(405, "Send an update by POST.", ("Allow", "POST"))
    # An HTML form sends its empty fields too.
    default_graphs, named_graphs = (tuple(filter(None, parameters.get(name, ()))) for name in DATASET[kind])
    if default_graphs == (RDFLIB_DEFAULT.value,) and not named_graphs:
        default_graphs = ()
    return Operation(kind, Query(text, default_graphs, named_graphs, BASE))


_remembered = lru_cache(maxsize=1024)(_decode)
_parsed_type = lru_cache(maxsize=64)(parse_options_header)


def _text(body: bytes, charset: str) -> str:
    if charset not in ("utf-8", "utf8", "us-ascii"):
        raise Refusal(415, f"SPARQL is sent as UTF-8, not as {charset}.")
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"The request body is not UTF-8, at byte {error.start}.") from None
