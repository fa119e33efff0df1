"""Reads the axioms of a dataset, together with those of the standard vocabularies."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from pyoxigraph import BlankNode, NamedNode, Quad, Store

Stated = Callable[[Any, NamedNode | None, Any], Iterable[Quad]]
"""The quads of a dataset that have a subject, a predicate and an object. `None` matches any."""


@dataclass(frozen=True)
class Namespace:
    iri: str

    def __getattr__(self, name: str) -> NamedNode:
        return NamedNode(self.iri + name)


RDF = Namespace("http://www.w3.org/1999/02/22-rdf-syntax-ns#")
RDFS = Namespace("http://www.w3.org/2000/01/rdf-schema#")
OWL = Namespace("http://www.w3.org/2002/07/owl#")
SKOS = Namespace("http://www.w3.org/2004/02/skos/core#")
SH = Namespace("http://www.w3.org/ns/shacl#")


@dataclass(frozen=True)
class Axioms:
    stated: Stated

    def pairs(self, predicate: NamedNode) -> list[tuple[Any, Any]]:
        return list(dict.fromkeys((quad.subject, quad.object) for quad in self._quads(None, predicate, None)))

    def subjects(self, predicate: NamedNode, object_: Any) -> list[Any]:
        return list(dict.fromkeys(quad.subject for quad in self._quads(None, predicate, object_)))

    def objects(self, subject: Any, predicate: NamedNode) -> list[Any]:
        if not isinstance(subject, NamedNode | BlankNode):
            return []
        return list(dict.fromkeys(quad.object for quad in self._quads(subject, predicate, None)))

    def members(self, cell: Any) -> Iterator[Any]:
        """Of an RDF list. One that is broken or circular gives what it has."""
        seen = set()
        while cell is not None and cell not in seen:
            seen.add(cell)
            yield from self.objects(cell, RDF.first)
            cell = next(iter(self.objects(cell, RDF.rest)), None)

    def _quads(self, subject: Any, predicate: NamedNode, object_: Any) -> Iterable[Quad]:
        standard = _standard().quads_for_pattern(subject, predicate, object_)
        return chain(self.stated(subject, predicate, object_), standard)


@cache
def _standard() -> Store:
    store = Store()
    store.load(path=Path(__file__).with_name("standard.ttl"))
    return store
