"""Turns a store's terms into integer ids and back. Ids are only ever added, so terms keep their boxes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple, parse

from boxql import limits

Entity = NamedNode | BlankNode | Literal
"""A literal is an entity only as the value of a category."""
GraphName = NamedNode | BlankNode | DefaultGraph
KINDS = ("entity", "predicate", "graph", "category", "name")


class Numbering[Term]:
    def __init__(self, terms: Iterable[Term] = ()) -> None:
        self.terms = list(terms)
        self.ids = {term: number for number, term in enumerate(self.terms)}

    def __len__(self) -> int:
        return len(self.terms)

    def add(self, term: Term) -> int:
        number = self.ids.setdefault(term, len(self.terms))
        if number == len(self.terms):
            self.terms.append(term)
        return number


@dataclass(frozen=True)
class Vocabulary:
    entities: Numbering[Entity] = field(default_factory=Numbering)
    predicates: Numbering[NamedNode] = field(default_factory=Numbering)
    graphs: Numbering[GraphName] = field(default_factory=lambda: Numbering([DefaultGraph()]))
    categories: Numbering[NamedNode] = field(default_factory=Numbering)  # predicates whose literals are entities
    names: Numbering[NamedNode] = field(default_factory=Numbering)  # predicates whose literals name their subject

    def triple(self, subject: int, predicate: int, object_: int) -> Triple:
        entities: list[Any] = self.entities.terms
        return Triple(entities[subject], self.predicates.terms[predicate], entities[object_])

    def are_literals(self) -> NDArray[np.bool_]:
        """[entities] Each term is looked at only once."""
        flags = self._are_literals
        flags.extend(isinstance(term, Literal) for term in self.entities.terms[len(flags) :])
        return np.array(flags, np.uint8).view(bool)

    @cached_property
    def _are_literals(self) -> bytearray:
        return bytearray()

    def to_bytes(self) -> bytes:
        """N-Triples, one line for each term in the order of the ids."""
        lists: Sequence[Sequence[Any]] = (
            self.entities.terms,
            self.predicates.terms,
            self.graphs.terms[1:],
            self.categories.terms,
            self.names.terms,
        )
        pairs = zip(KINDS, lists, strict=True)
        return "".join(f"_:a <urn:boxql:{kind}> {term} .\n" for kind, terms in pairs for term in terms).encode()

    @classmethod
    def from_bytes(cls, text: bytes) -> Self:
        try:
            return cls._of(parse(text, RdfFormat.N_TRIPLES, lenient=True))
        except MemoryError:
            return cls._of(map(_long_quad, text.splitlines()))

    @classmethod
    def _of(cls, quads: Iterable[Quad]) -> Self:
        lists: dict[NamedNode, list[Any]] = {NamedNode(f"urn:boxql:{kind}"): [] for kind in KINDS}
        lists[NamedNode("urn:boxql:graph")].append(DefaultGraph())
        for quad in quads:
            lists[quad.predicate].append(quad.object)
        return cls(*map(Numbering, lists.values()))


def _long_quad(line: bytes) -> Quad:
    """A folder of the first release may hold an IRI that is too long for the parser."""
    if len(line) <= limits.TRIPLE_BYTES:
        quad: Quad = next(parse(line, RdfFormat.N_TRIPLES, lenient=True))
        return quad
    _, kind, iri, _ = line.decode().split(" ")
    return Quad(BlankNode(), NamedNode(kind[1:-1]), NamedNode(iri[1:-1]))
