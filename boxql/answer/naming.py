"""Short names for terms, for people to read."""

from collections.abc import Callable

from pyoxigraph import Literal, NamedNode

from boxql.answer.question import Entity
from boxql.answer.vocabulary import GraphName
from boxql.store.snapshot import Snapshot

LABELS = [
    NamedNode(iri)
    for iri in (
        "http://www.w3.org/2004/02/skos/core#prefLabel",
        "http://www.w3.org/2000/01/rdf-schema#label",
        "http://xmlns.com/foaf/0.1/name",
        "http://schema.org/name",
        "https://schema.org/name",
        "http://purl.org/dc/terms/title",
        "http://purl.org/dc/elements/1.1/title",
    )
]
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
    short = [
        f"{prefix}:{term.value[len(iri) :]}" for prefix, iri in snapshot.prefixes.items() if term.value.startswith(iri)
    ]
    return min(short, key=len, default=str(term))
