"""The document of a SPARQL LOAD. It is read as a file is, and no address but an allowed one is asked."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from boxql import limits
from boxql.errors import InvalidInput, LimitExceeded
from boxql.store.source import Source, extension, is_generic, rdf_format

ACCEPT = "application/trig, application/n-quads, text/turtle, application/n-triples, application/rdf+xml, */*;q=0.1"
# Servers disagree on whether a .gz file is compressed for the transfer, so only its content tells.
MAGIC = {b"\x1f\x8b": ".gz", b"BZh": ".bz2", b"\xfd7zXZ": ".xz"}


class _AllowedRedirects(HTTPRedirectHandler):
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed

    def redirect_request(self, *arguments: Any) -> Request | None:
        if (target := arguments[-1]) not in self._allowed:
            raise InvalidInput(f"it redirects to another address, which needs --allow-service {target}")
        return super().redirect_request(*arguments)


@contextmanager
def downloaded(address: str, allowed: Collection[str]) -> Iterator[Source]:
    if urlsplit(address).scheme not in ("http", "https"):
        raise InvalidInput("only http and https addresses are fetched")
    opener = build_opener(ProxyHandler({}), _AllowedRedirects(allowed))
    request = Request(quote(address, safe="!#$%&'()*+,/:;=?@[]"), headers={"Accept": ACCEPT})
    try:
        with opener.open(request, timeout=limits.SECONDS) as response:
            content = response.read(limits.UPLOAD_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        raise InvalidInput(str(error)) from None
    if len(content) > limits.UPLOAD_BYTES:
        raise LimitExceeded(f"it is larger than the limit of {limits.UPLOAD_BYTES >> 20} MB. Use `boxql load`")
    if response.length or response.status != 200:
        raise InvalidInput("the reply is not the whole document")
    compression = next((suffix for magic, suffix in MAGIC.items() if content.startswith(magic)), "")
    with tempfile.NamedTemporaryFile(suffix=f".{_extension(response)}{compression}") as file:
        file.write(content)
        file.flush()
        yield replace(Source.from_file(Path(file.name), base=response.url), name="the document")


def _extension(response: HTTPResponse) -> str:
    """The type decides, unless it is one that servers give to any file."""
    kind, written = response.headers.get_content_type(), extension(Path("/", urlsplit(response.url).path))
    format, is_vague = rdf_format(kind), kind == "text/plain" or is_generic(kind)
    if rdf_format(written) and "html" not in kind and (not format or is_vague or written == "owl"):
        return written
    if not format:
        raise InvalidInput(f"its type, {kind}, is not an RDF syntax")
    return kind.partition("/")[2] if is_generic(kind) else format.file_extension
