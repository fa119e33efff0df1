"""The query DAG: the part of a block that can be predicted."""

from dataclasses import dataclass

from pyoxigraph import Literal, NamedNode, Variable

Slot = NamedNode | Literal | Variable
"""A literal stands only as an object, and is the value of a category."""


@dataclass(frozen=True)
class Edge:
    """A triple pattern. Blank nodes and the inner steps of paths have become variables."""

    subject: Slot
    predicate: Slot
    object: Slot


@dataclass(frozen=True)
class Restriction(Edge):
    """`subject rdfs:subClassOf [ owl:onProperty predicate ; owl:someValuesFrom object ]`."""


Branch = tuple[Edge, ...]
"""Edges that must all hold. A DAG with unions is several branches, of which any may hold."""
