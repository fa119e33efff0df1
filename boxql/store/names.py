"""Short ways to write an IRI."""

import re
from collections.abc import Iterable, Mapping

from pyoxigraph import BlankNode, NamedNode

_SEPARATOR = re.compile("[/#:]")
COMMON = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "dcterms": "http://purl.org/dc/terms/",
}


def with_common(prefixes: Mapping[str, str]) -> dict[str, str]:
    """The prefixes of the loaded files, and the common ones that they left free."""
    return {name: iri for name, iri in COMMON.items() if iri not in prefixes.values()} | dict(prefixes)


def prefixed(term: NamedNode, prefixes: Mapping[str, str]) -> str:
    """The shortest prefixed name, or else the IRI in full."""
    names = (f"{name}:{term.value.removeprefix(iri)}" for name, iri in prefixes.items() if term.value.startswith(iri))
    return min(names, key=len, default=str(term))


def local_name(iri: str) -> str:
    return _SEPARATOR.split(iri.rstrip("/#:"))[-1]


def distinction(term: NamedNode | BlankNode, others: Iterable[NamedNode | BlankNode]) -> str:
    """What tells an entity from others of the same label: its local name if that is enough, or else all of it."""
    if isinstance(term, BlankNode):
        return f"_:{term.value[:6]}"
    name = local_name(term.value)
    return term.value if any(local_name(other.value).lower() == name.lower() for other in others) else name
