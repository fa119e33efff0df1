"""OWL restrictions as links, and the other structures that are no links at all.

`?s rdfs:subClassOf [ owl:onProperty P ; owl:someValuesFrom ?o ]` is one link from ?s to ?o, with a predicate that is
derived from P. The nodes that spell out class expressions, axiom annotations, lists and shapes are *plumbing*.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

from pyoxigraph import BlankNode, NamedNode, Quad, Store

from boxql.model.schema.axioms import OWL, RDF, RDFS, SH

DERIVED = "urn:boxql:subClassOf-some:"
SUBCLASS, ON_PROPERTY, SOME_VALUES = RDFS.subClassOf, OWL.onProperty, OWL.someValuesFrom

# The subject of one of these predicates is plumbing.
_ALWAYS = (
    *(ON_PROPERTY, OWL.annotatedSource, OWL.sourceIndividual, OWL.members, OWL.distinctMembers),
    *(RDF.first, RDF.rest, SH.path, SH.inversePath),
    *(SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf),
)
# So is the subject of one of these, unless it has an IRI: then it is a class or a property like any other.
_IF_BLANK = (OWL.unionOf, OWL.intersectionOf, OWL.complementOf, OWL.oneOf, OWL.onDatatype, OWL.inverseOf, SH.property)
_MARKERS = frozenset((*_ALWAYS, *_IF_BLANK))


def derived(predicate: NamedNode) -> NamedNode:
    """The predicate of the links that stand for restrictions on a property."""
    return NamedNode(DERIVED + quote(predicate.value, safe=":/#"))


def restricted(predicate: object) -> NamedNode | None:
    """The property that a predicate was derived from, if it was."""
    if isinstance(predicate, NamedNode) and predicate.value.startswith(DERIVED):
        with suppress(ValueError):
            return NamedNode(unquote(predicate.value.removeprefix(DERIVED)))
    return None


def plumbing_in(store: Store) -> Set[Any]:
    return {quad.subject for marker in _MARKERS for quad in _having(store, marker) if _marks(quad)}


def simplified(store: Store, plumbing: Set[Any]) -> Iterable[Quad]:
    """The store's quads without plumbing, and with a link for each restriction. If it has none, the store itself."""
    return _simplified(store, plumbing) if plumbing else store


def touches_plumbing(store: Store, changed: Iterable[Quad]) -> bool:
    """If not, `simplified` has changed by just these quads. The store is the one after the change."""
    markers = [marker for marker in _MARKERS if any(_having(store, marker))]

    @cache
    def is_plumbing(node: object) -> bool:
        return isinstance(node, NamedNode | BlankNode) and any(
            _marks(quad) for marker in markers for quad in store.quads_for_pattern(node, marker, None)
        )

    return any(
        _marks(quad) or _is_shacl(quad) or (markers and (is_plumbing(quad.subject) or is_plumbing(quad.object)))
        for quad in changed
    )


def _simplified(store: Store, plumbing: Set[Any]) -> Iterator[Quad]:
    """The parts of a restriction must be in one graph, so that no link shows what another graph holds."""
    properties, fillers, subclasses = defaultdict(list), defaultdict(list), []
    for quad in store:
        if (subject := quad.subject) in plumbing:
            if (predicate := quad.predicate) == ON_PROPERTY and isinstance(quad.object, NamedNode):
                properties[subject, quad.graph_name].append(quad.object)
            elif predicate == SOME_VALUES and quad.object not in plumbing:
                fillers[subject, quad.graph_name].append(quad.object)
        elif quad.object in plumbing:
            if quad.predicate == SUBCLASS:
                subclasses.append((subject, quad.object, quad.graph_name))
        elif not _is_shacl(quad):
            yield quad
    link = cache(derived)
    for subject, node, graph in subclasses:
        for property_ in properties.get((node, graph), ()):
            yield from (Quad(subject, link(property_), filler, graph) for filler in fillers.get((node, graph), ()))


def _having(store: Store, predicate: NamedNode) -> Iterator[Quad]:
    return store.quads_for_pattern(None, predicate, None)


def _marks(quad: Quad) -> bool:
    """Whether it makes its subject plumbing."""
    return quad.predicate in _MARKERS and (isinstance(quad.subject, BlankNode) or quad.predicate in _ALWAYS)


def _is_shacl(quad: Quad) -> bool:
    return quad.predicate.value.startswith(SH.iri)
