"""A blank node has no name in SPARQL, so a patch finds it again by the facts around it."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain, islice
from typing import Any

from pyoxigraph import BlankNode, NamedNode, Quad, Store, Triple

# How far a description reaches through other blank nodes, and how many facts it takes in each direction from one.
STEPS, FACTS_PER_NODE = 4, 8
# Matching a longer description could take very long.
LONGEST = 60


def blank_nodes(terms: Iterable[Any]) -> list[BlankNode]:
    """Those of a quad or a triple, also inside a triple term."""
    nested = (blank_nodes(term) if isinstance(term, Triple) else [term] for term in terms)
    return [term for term in chain.from_iterable(nested) if isinstance(term, BlankNode)]


def pattern(fact: Triple, variables: Mapping[Any, str]) -> str:
    """The fact in SPARQL, with variables in place of blank nodes."""
    terms = (variables.get(term) or (f"<<( {term} )>>" if isinstance(term, Triple) else str(term)) for term in fact)
    return f"{' '.join(terms)} ."


def description(store: Store, quad: Quad, unusable: Set[Quad], aside: Set[NamedNode]) -> list[Quad] | None:
    """Stored facts that only the blank nodes of this quad match, or None if there are none.

    `unusable` are the quads that the patch deletes: of those, only this one may be relied on.
    """
    if _hides_blank_node(quad):
        return None
    wanted = blank_nodes(quad.triple)
    facts = dict.fromkeys([quad] if quad in unusable else [])
    reached, frontier = set(wanted), wanted
    for _ in range(STEPS):
        for node in frontier:
            for near in (store.quads_for_pattern(None, None, node), store.quads_for_pattern(node, None, None)):
                usable = (
                    q for q in near if q.graph_name not in aside and q not in unusable and not _hides_blank_node(q)
                )
                facts |= dict.fromkeys(islice(usable, FACTS_PER_NODE))
        described = [*dict.fromkeys(node for fact in facts for node in blank_nodes(fact.triple))]
        if len(facts) > LONGEST or not set(wanted) <= set(described):
            return None
        if not wanted or _matches_once(store, facts, described, wanted):
            return [*facts]
        frontier = [node for node in described if node not in reached]
        reached.update(frontier)
    return None


def _hides_blank_node(quad: Quad) -> bool:
    return isinstance(quad.object, Triple) and bool(blank_nodes(quad.object))


def _matches_once(store: Store, facts: Iterable[Quad], nodes: list[BlankNode], wanted: list[BlankNode]) -> bool:
    """Asked of all graphs at once, with the accepted facts, so that it still holds part of the way through a patch."""
    names: dict[Any, str] = {node: f"?{number}" for number, node in enumerate(nodes)}
    triples = " ".join(pattern(fact.triple, names) for fact in facts)
    blank = " && ".join(f"isBlank({name})" for name in names.values())
    query = f"SELECT DISTINCT {' '.join({names[node] for node in wanted})} {{ {triples} FILTER({blank}) }} LIMIT 2"
    return len([*store.query(query, use_default_graph_as_union=True)]) == 1  # type: ignore[misc]
