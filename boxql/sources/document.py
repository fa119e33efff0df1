"""Downloading an RDF document, unless it is unchanged."""

from collections.abc import Mapping
from datetime import timedelta
from email.utils import parsedate_to_datetime
from pathlib import Path

import requests

from boxql.errors import SourceError
from boxql.sources.address import bare
from boxql.sources.client import Client, Cut, body, media_type
from boxql.sources.copies import Download
from boxql.sources.sparql import Progress
from boxql.store.served import ACCEPT, compression_suffix, served_extension


class NotRdf(SourceError):
    """The address gives something else, as most endpoints do when they are asked no query."""


def download(
    client: Client, target: Path, syntax: str | None, earlier: Download | None, progress: Progress
) -> Download | None:
    """None if it is as `earlier` found it."""
    conditions = {earlier.base: earlier.conditions} if earlier else {}
    with client.request(client.address.url, ACCEPT, conditions=conditions) as response:
        if earlier and response.status_code == 304:
            return None
        if response.status_code != 200 or "X-SPARQL-MaxRows" in response.headers:
            raise Cut(f"the reply, of status {response.status_code}, is not the whole document")
        suffix = _extension(response, client.address.url, syntax)
        length = response.headers.get("Content-Length", "")
        with target.open("w+b") as file:
            for chunk in body(response):
                file.write(chunk)
                progress(response.raw.tell() or file.tell(), int(length) if length.isdigit() else None)
            file.seek(0)
            head = file.read(8)
    return Download(f".{suffix}{compression_suffix(head)}", bare(response.url), _conditions(response.headers))


def _extension(response: requests.Response, named: str, syntax: str | None) -> str:
    kind = media_type(response)
    if "html" in kind:
        raise NotRdf("it gives a web page, which is neither RDF nor a SPARQL endpoint")
    if found := served_extension(kind, response.url, named, syntax=syntax):
        return found
    raise NotRdf(
        f"it is no SPARQL endpoint, and its type, {kind or 'none'}, names no RDF syntax. Give one with --syntax"
    )


def _conditions(headers: Mapping[str, str]) -> dict[str, str]:
    if "ETag" in headers:
        return {"If-None-Match": headers["ETag"]}
    try:
        age = parsedate_to_datetime(headers["Date"]) - parsedate_to_datetime(headers["Last-Modified"])
    except KeyError, TypeError, ValueError:
        return {}
    # Dates have whole seconds, so one from the second of the reply would hide another edit in that second.
    return {"If-Modified-Since": headers["Last-Modified"]} if age >= timedelta(seconds=1) else {}
