"""Where the names that people read come from: labels, and the prefixes of the loaded files."""

from collections.abc import Mapping

from pyoxigraph import NamedNode

# The first of these that an entity has gives its label.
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


def prefixed(term: NamedNode, prefixes: Mapping[str, str]) -> str:
    """The shortest prefixed name, or else the IRI in full."""
    names = (f"{name}:{term.value.removeprefix(iri)}" for name, iri in prefixes.items() if term.value.startswith(iri))
    return min(names, key=len, default=str(term))
