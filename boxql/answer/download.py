"""The document of a SPARQL LOAD. It is read as a file is, and no address but an allowed one is asked."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from boxql import limits
from boxql.errors import InvalidInput, LimitExceeded
from boxql.store.served import ACCEPT, compression_suffix, served_extension
from boxql.store.source import Source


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
    kind = response.headers.get_content_type()
    if "html" in kind or not (extension := served_extension(kind, response.url, address)):
        raise InvalidInput(f"its type, {kind}, is not an RDF syntax")
    with tempfile.NamedTemporaryFile(suffix=f".{extension}{compression_suffix(content)}") as file:
        file.write(content)
        file.flush()
        yield replace(Source.from_file(Path(file.name), base=response.url), name="the document")
