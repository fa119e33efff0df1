"""A verdict on a link that stands for an OWL restriction goes back into the data as that restriction."""

from collections.abc import Iterator, Set
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad, Store, Triple

from boxql.model.schema.axioms import OWL
from boxql.model.schema.restrictions import ON_PROPERTY, SOME_VALUES, SUBCLASS, restricted


def graphs_with(store: Store, link: Triple, aside: Set[NamedNode]) -> Iterator[Any]:
    """Those that state the restriction."""
    if not (property_ := restricted(link.predicate)):
        return
    for quad in store.quads_for_pattern(link.subject, SUBCLASS, None):
        node, graph = quad.object, quad.graph_name
        if isinstance(node, NamedNode | BlankNode) and graph not in aside:
            parts = (ON_PROPERTY, property_), (SOME_VALUES, link.object)
            if all(Quad(node, predicate, object_, graph) in store for predicate, object_ in parts):
                yield graph


def operation(verb: str, link: Quad) -> str:
    """It changes nothing when it is run again. A node that has a name, or another use, is only unlinked."""
    unlink = f"{link.subject} {SUBCLASS} ?node ."
    parts = f"{ON_PROPERTY} {restricted(link.predicate)} ; {SOME_VALUES} {link.object}"
    stated = f"{unlink} ?node {parts} ."
    within = "" if isinstance(link.graph_name, DefaultGraph) else f"WITH {link.graph_name}\n"
    if verb == "INSERT":
        new = f"{link.subject} {SUBCLASS} [ a {OWL.Restriction} ; {parts} ] ."
        return f"{within}INSERT {{ {new} }}\nWHERE {{ FILTER NOT EXISTS {{ {stated} }} }}"
    is_used = f"EXISTS {{ ?user ?use ?node FILTER(?user != {link.subject} || ?use != {SUBCLASS}) }}"
    return (
        f"{within}DELETE {{ {unlink} ?unused ?p ?o }}\nWHERE {{ {stated} ?node ?p ?o .\n"
        f"  BIND(IF(isBlank(?node) && !{is_used}, ?node, ?unbound) AS ?unused) }}"
    )
