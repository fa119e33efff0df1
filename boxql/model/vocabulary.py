"""Turns the links of a store into integer ids and back. Ids are only ever added, so terms keep their boxes."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Generic, Self, TypeVar

import numpy as np
from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad, RdfFormat, parse

from boxql.embed.graph import Ids

Entity = NamedNode | BlankNode
GraphName = NamedNode | BlankNode | DefaultGraph
Term = TypeVar("Term")
KINDS = ("entity", "predicate", "graph")


class Numbering(Generic[Term]):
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

    def links(self, quads: Iterable[Quad], excluded: Set[GraphName]) -> Ids:
        """[n, 4] ids of the quads whose object is an entity. New terms get new ids."""
        entity, predicate, graph = self.entities.add, self.predicates.add, self.graphs.add
        rows = (
            (entity(quad.subject), predicate(quad.predicate), entity(object_), graph(name))  # type: ignore[arg-type]
            for quad in quads
            if isinstance(object_ := quad.object, Entity) and (name := quad.graph_name) not in excluded
        )
        return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 4)

    def to_bytes(self) -> bytes:
        """N-Triples, one line for each term in the order of the ids."""
        lists: Sequence[Sequence[Any]] = self.entities.terms, self.predicates.terms, self.graphs.terms[1:]
        lines = (
            f'{term} <urn:boxql:is> "{kind}" .\n' for kind, terms in zip(KINDS, lists, strict=True) for term in terms
        )
        return "".join(lines).encode()

    @classmethod
    def from_bytes(cls, text: bytes) -> Self:
        lists: dict[str, list[Any]] = {"entity": [], "predicate": [], "graph": [DefaultGraph()]}
        for quad in parse(text, RdfFormat.N_TRIPLES, lenient=True):
            lists[quad.object.value].append(quad.subject)
        return cls(*map(Numbering, lists.values()))
