"""Copying from Virtuoso.

Its blank nodes keep their labels from reply to reply, so they can be paged. It writes N-Triples seven times as fast as
JSON. In both it cuts floating-point numbers to six digits, and gives a duration as a bare number of months or seconds.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO

from pyoxigraph import Literal, NamedNode, RdfFormat, parse
lazy import numpy as np

from boxql.errors import SourceError
from boxql.sources.client import Cut, Refused, body
from boxql.sources.dataset import NAMED
from boxql.sources.solutions import Row, Selection, Solutions
from boxql.sources.sparql import NOT_IN_IRIS, Binding, Changed, Endpoint, term

XSD = "http://www.w3.org/2001/XMLSchema#"
FLOATS = (f"{XSD}double", f"{XSD}float")
DURATIONS = (f"{XSD}duration", f"{XSD}dayTimeDuration", f"{XSD}yearMonthDuration")
# How a line of N-Triples ends if its object came out wrong.
_GARBLED = tuple(f'"^^<{datatype}>'.encode() for datatype in FLOATS + DURATIONS)
# A graph of more triples is split by predicate, unless it has so many that their requests would cost more.
SPLIT_TRIPLES = 200_000
SPLIT_PREDICATES = 1000
# Parts differ in size, so on average one fills this share of a page.
FILLED = 0.9
# The graphs that Virtuoso and its packages keep for themselves.
_SYSTEM = re.compile(
    r"http://www\.openlinksw\.com/schemas/virtrdf#|http://www\.w3\.org/(ns/ldp|2002/07/owl)#"
    r"|http://(localhost(:\d+)?|localuriqaserver)/(sparql|DAV/?)|urn:(activitystreams-owl:map|core:services:sparql)"
    r"|b3sifp|b3sonto|facets|virtrdf-\w+"
)


def is_virtuoso(endpoint: Endpoint) -> bool:
    """Only Virtuoso has the functions of its SQL."""
    try:
        return any(row.get("n") for row in list(endpoint.select('SELECT (<bif:length>("abc") AS ?n) WHERE { }')))
    except Refused as error:
        if error.status in (400, 500):
            return False
        raise


class Virtuoso(Solutions):
    lasting_labels = True

    def copy_graphs(self, output: IO[bytes]) -> None:
        """Its default graph is only the union of the named ones."""
        sizes = self._sizes()

        def copy(sort: bool) -> None:
            output.seek(0)
            output.truncate()
            done = 0
            for graph, size in sizes.items():
                ending = f" <{graph}> .\n".encode()
                for page in chain.from_iterable(self._triples(*part, sort) for part in self._parts(graph, size)):
                    output.write(ending.join([*page, b""]))
                    done += len(page)
                    self.endpoint.progress(done, sum(sizes.values()))

        def checksums() -> list[int | None]:
            return [self.checksum(Selection(("?s", "?p", "?o"), _pattern(graph))) for graph in sizes]

        self.in_pages(copy, checksums)
        if self._sizes() != sizes:
            raise Changed

    def digest(self, variables: tuple[str, ...]) -> str:
        """From the terms' numbers inside Virtuoso, which is over twenty times as fast as the MD5 of their text."""
        product = "1"
        for place, variable in enumerate(variables, 1):
            factor = f"({place} + <bif:mod>(<LONG::bif:box_hash>({variable}), 1000003))"
            product = f"<bif:mod>({product} * {factor}, 1000000007)"
        return product

    def rows(self, selection: Selection, slice: str = "", sort: bool = False) -> Iterator[Row]:
        names = [variable[1:] for variable in selection.variables]
        columns = " ".join(f"?{name} (STR(?{name}) AS ?{name}__text)" for name in names)
        pattern = _sorted(selection) if sort else selection.pattern
        for row in self.endpoint.select(f"SELECT {columns} {selection.dataset} WHERE {{ {pattern} }} {slice}"):
            yield tuple([term(_mended(row[name], row.get(f"{name}__text"))) if name in row else "" for name in names])

    def _sizes(self) -> dict[str, int]:
        """The number of triples in each graph that is copied."""
        parameters = self.endpoint.client.address.parameters
        if chosen := parameters.get("default-graph-uri", []) + parameters.get("named-graph-uri", []):
            return {graph: self.endpoint.count(_pattern(graph)) for graph in chosen}
        return {graph: size for graph, size in self._counts("g", NAMED).items() if not _SYSTEM.fullmatch(graph)}

    def _counts(self, variable: str, pattern: str) -> dict[str, int]:
        """The number of solutions for each value of a variable."""
        counts = f"SELECT ?{variable} (COUNT(*) AS ?n) WHERE {{ {pattern} }} GROUP BY ?{variable} ORDER BY ?{variable}"

        def read(slice: str) -> list[tuple[str, int]]:
            rows = self.endpoint.select(f"SELECT ?{variable} ?n WHERE {{ {{ {counts} }} }} {slice}")
            return [(row[variable]["value"], int(row["n"]["value"])) for row in rows]

        return dict(chain.from_iterable(self.endpoint.pages(read, self.endpoint.count(f"{{ {counts} }}"))))

    def _parts(self, graph: str, size: int) -> Iterator[tuple[Selection, int]]:
        """A large graph is split by predicate and then by subject, until a part fits one reply.

        An OFFSET costs as many steps as it skips, and the pages of a large result overlap unless they are sorted.
        """
        whole = Selection(("?s", "?p", "?o"), _pattern(graph))
        if size <= SPLIT_TRIPLES:
            yield whole, size
            return
        sample = self.endpoint.select(f"SELECT (1 AS ?one) WHERE {{ {whole.pattern} }} LIMIT {self.endpoint.page_rows}")
        self.endpoint.page_rows = sum(1 for _ in sample) or 1
        sizes = self._counts("p", whole.pattern)
        if sum(sizes.values()) != size:
            raise Changed
        if len(sizes) > SPLIT_PREDICATES or any(map(NOT_IN_IRIS.search, sizes)):
            yield from self._by_subject(whole, size)
        else:
            for predicate, count in sorted(sizes.items()):
                yield from self._by_subject(whole.where(f"?p = <{predicate}>"), count)

    def _by_subject(self, selection: Selection, size: int) -> list[tuple[Selection, int]]:
        if size <= self.endpoint.page_rows:
            return [(selection, size)]
        # An odd number, since subjects are often numbered in even steps.
        parts = math.ceil(size / (FILLED * self.endpoint.page_rows)) | 1
        part = f"<bif:mod>(<LONG::bif:box_hash>(?s), {parts})"
        sizes = self._counts("part", f"{selection.pattern} BIND({part} AS ?part)")
        if sum(sizes.values()) != size:
            raise Changed
        return [(selection.where(f"{part} = {int(number)}"), count) for number, count in sizes.items()]

    def _triples(self, selection: Selection, size: int, sort: bool) -> Iterator[list[bytes]]:
        """Pages of N-Triples, less their dots. What that syntax garbles is asked for again in Turtle."""
        datatypes: set[str] = set()

        def read(slice: str) -> Sequence[bytes | None]:
            text = self._construct(selection, slice, sort, RdfFormat.N_TRIPLES)
            *lines, rest = text.split(b" .\n")
            if rest.strip() not in (b"", b"# Empty NT"):
                raise Cut("the reply is not whole N-Triples")
            if not any(ending in text for ending in _GARBLED):
                return lines
            datatypes.update(line[line.rindex(b"<") + 1 : -1].decode() for line in lines if line.endswith(_GARBLED))
            return [None if line.endswith(_GARBLED) else line for line in lines]

        for page in self.endpoint.pages(read, size):
            size -= len(page)
            yield page
        for datatype in sorted(datatypes):
            typed = selection.where(f"isLiteral(?o) && DATATYPE(?o) = <{datatype}>")
            for page in self.endpoint.pages(partial(self._typed, typed, datatype, sort), self.count(typed)):
                size -= len(page)
                yield page
        if size:
            raise Changed

    def _typed(self, selection: Selection, datatype: str, sort: bool, slice: str) -> list[bytes]:
        text = self._construct(selection, slice, sort, RdfFormat.TURTLE)
        lines = []
        try:
            for subject, predicate, found, _ in parse(text, RdfFormat.TURTLE, lenient=True):
                value = Literal(_shortest(found.value, datatype), datatype=NamedNode(datatype))
                lines.append(f"{subject} {predicate} {value}".encode())
        except SyntaxError:
            raise Cut("the reply is not whole Turtle") from None
        return lines

    def _construct(self, selection: Selection, slice: str, sort: bool, format: RdfFormat) -> bytes:
        query = f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ {_sorted(selection) if sort else selection.pattern} }} {slice}"
        with self.endpoint.ask(query, format.media_type) as response:
            return b"".join(body(response))


def _pattern(graph: str) -> str:
    """A name that could end its brackets is refused: Virtuoso would run an update that followed it."""
    if NOT_IN_IRIS.search(graph):
        raise SourceError(f"the name of its graph {graph!r} is no IRI. Choose other graphs with --construct")
    return f"GRAPH <{graph}> {{ ?s ?p ?o }}"


def _sorted(selection: Selection) -> str:
    """ORDER BY beside an OFFSET past 10,000 is error SR353. In a subquery it passes."""
    columns = " ".join(selection.variables)
    return f"{{ SELECT {columns} WHERE {{ {selection.pattern} }} ORDER BY {columns} }}"


def _mended(found: Binding, text: Binding | None) -> Binding:
    """A term of a SELECT, with the digits that only STR gives."""
    datatype = found.get("datatype")
    if text and datatype in FLOATS:
        return found | {"value": _shortest(text["value"], datatype)}
    if text and datatype in DURATIONS and "P" not in found["value"]:
        sign, amount = "-" * text["value"].startswith("-"), text["value"].lstrip("-")
        return found | {"value": f"{sign}P{amount}M" if found["value"].lstrip("-").isdigit() else f"{sign}PT{amount}S"}
    if datatype == f"{XSD}boolean":
        return found | {"value": {"0": "false", "1": "true"}.get(found["value"], found["value"])}
    return found


def _shortest(value: str, datatype: str) -> str:
    """The fewest digits that give the same floating-point number, which is most often what was loaded."""
    if datatype not in FLOATS or not re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", value):
        return value
    return str(np.float64(value) if datatype == FLOATS[0] else np.float32(value))
