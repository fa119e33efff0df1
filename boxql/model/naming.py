"""Short names for terms, for people to read."""

from collections.abc import Callable

from pyoxigraph import Literal, NamedNode

from boxql.model.vocabulary import Entity, GraphName
from boxql.store.names import LABELS, prefixed
from boxql.store.snapshot import Snapshot

TYPE = NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#type")
LONGEST_LABEL = 60


def name(snapshot: Snapshot, visible: Callable[[GraphName], bool], term: Entity) -> str:
    """Its label in a visible graph, English or untagged first; or else a prefixed name; or else the term in full."""
    for predicate in LABELS:
        labels = [
            ((quad.object.language or "en").partition("-")[0] != "en", " ".join(quad.object.value.split()))
            for quad in snapshot.store.quads_for_pattern(term, predicate, None, None)
            if isinstance(quad.object, Literal) and visible(quad.graph_name)
        ]
        if labels and (label := min(labels)[1]):
            return f"“{label[:LONGEST_LABEL]}{'…' * (len(label) > LONGEST_LABEL)}”"
    if term == TYPE:
        return "a"
    return prefixed(term, snapshot.prefixes) if isinstance(term, NamedNode) else str(term)
