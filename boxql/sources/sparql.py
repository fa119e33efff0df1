"""Asking a SPARQL endpoint: for rows, for counts, and for a long result page by page."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import urlencode, urlsplit

import ijson
import requests

from boxql.errors import SourceError
from boxql.sources.client import Client, Cut, Refused, body, media_type
from boxql.store.source import stream

# A row of SPARQL's JSON results, and one term in it.
Binding = dict[str, Any]
# Told how many rows or bytes have come, and of how many, if that is known.
Progress = Callable[[int, int | None], None]

# Oxigraph's reader of XML results trims the white space around literals, and XML cannot hold every character.
RESULTS = "application/sparql-results+json"
# Servers and proxies take URLs of this length. A longer query goes in the body of a POST.
LONGEST_URL = 2000
# Rows in a page, until the source shows that it gives fewer. A page is held in memory.
PAGE_ROWS = 50_000
# A source that cannot finish a page of this size is not just slow.
SMALLEST_PAGE = 50
NOT_IN_IRIS = re.compile(r'[\x00-\x20<>"{}|^`\\]')


class Changed(SourceError):
    def __init__(self) -> None:
        super().__init__("it changed while it was being copied, or gives other triples than it counts")


class Overlap(SourceError):
    def __init__(self) -> None:
        super().__init__("its pages overlap, even when they are sorted")


class Endpoint:
    def __init__(self, client: Client, progress: Progress) -> None:
        self.client, self.progress = client, progress
        self.page_rows = PAGE_ROWS

    def ask(self, query: str, accept: str) -> AbstractContextManager[requests.Response]:
        parts = urlsplit(self.client.address.url)
        url = parts._replace(query="&".join(filter(None, [parts.query, urlencode({"query": query})]))).geturl()
        if len(url) <= LONGEST_URL:
            return self.client.request(url, accept)
        return self.client.request(self.client.address.url, accept, form={"query": query})

    def select(self, query: str) -> Iterator[Binding]:
        with self.ask(query, RESULTS) as response:
            if "json" not in media_type(response):
                raise SourceError("it does not answer a query with SPARQL results in JSON")
            try:
                yield from ijson.items(stream(body(response)), "results.bindings.item")
            except ijson.JSONError:
                # QLever, Fuseki and Blazegraph add their complaint to what they have sent.
                raise Cut("the reply ends in the middle, as at a time limit") from None

    def total(self, aggregate: str, pattern: str, dataset: str = "") -> int:
        rows = list(self.select(f"SELECT ({aggregate} AS ?total) {dataset} WHERE {{ {pattern} }}"))
        try:
            # Some stores give no row where the standard has one with 0.
            return int(rows[0]["total"]["value"]) if rows else 0
        except KeyError, TypeError, ValueError:
            raise SourceError(f"it gives no number for {aggregate.partition('(')[0]}") from None

    def count(self, pattern: str, dataset: str = "") -> int:
        return self.total("COUNT(*)", pattern, dataset)

    def pages[T](self, read: Callable[[str], Sequence[T | None]], total: int) -> Iterator[list[T]]:
        """All of `total` rows, each once. `read` takes LIMIT and OFFSET, and gives None for a row to leave out."""
        seen: set[int] = set()
        done = 0
        while done < total:
            wanted = min(self.page_rows, total - done)
            try:
                page = read(f"LIMIT {wanted} OFFSET {done}")
            except (Cut, Refused) as error:
                if wanted <= SMALLEST_PAGE or (isinstance(error, Refused) and not error.overworked):
                    raise
                self.page_rows = max(wanted // 4, SMALLEST_PAGE)
                continue
            if not page or len(page) > wanted:
                raise Changed
            if len(page) < wanted:
                # A row limit. The page is asked for again, since nothing says which rows a cut one holds.
                self.page_rows = len(page)
                continue
            rows = [row for row in page if row is not None]
            if not seen.isdisjoint(map(hash, rows)):
                raise Overlap
            seen.update(map(hash, rows))
            done += wanted
            yield rows


def term(found: Binding) -> str:
    """In N-Triples. A faulty IRI stays faulty, for the loader to refuse or mend."""
    try:
        return _term(found)
    except AttributeError, KeyError, TypeError:
        raise SourceError("its results hold something that is no RDF term") from None


def _term(found: Binding) -> str:
    kind, value = found["type"], found["value"]
    if kind == "uri":
        return iri(value)
    if kind == "bnode":
        return f"_:b{value.encode().hex()}"
    if kind == "triple":
        return f"<<( {term(value['subject'])} {term(value['predicate'])} {term(value['object'])} )>>"
    if kind not in ("literal", "typed-literal"):
        raise KeyError(kind)
    text = json.dumps(value, ensure_ascii=False)
    if language := "--".join(filter(None, [found.get("xml:lang"), found.get("its:dir")])):
        return f"{text}@{NOT_IN_IRIS.sub('_', language)}"
    return f"{text}^^{iri(found['datatype'])}" if "datatype" in found else text


def iri(value: str) -> str:
    return "<" + NOT_IN_IRIS.sub(lambda found: f"\\u{ord(found[0]):04X}", value) + ">"
